/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ODESS_THREADS_H
#define ODESS_THREADS_H

/* Runs @work on @count threads at once, and waits for them. */
void run_threads(unsigned int count, void *(*work)(void *context), void *context);

#endif
