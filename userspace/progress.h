/* SPDX-License-Identifier: GPL-2.0 */
/* Long work: a progress line if standard error is a terminal, and stopping on request. */
#ifndef ODESS_PROGRESS_H
#define ODESS_PROGRESS_H

#include "platform.h"

/* One thread at a time. A @total of 0 is unknown. */
void progress_start(const char *title);
void progress_show(u64 done, u64 total);
void progress_show_bytes(u64 done, u64 total);
/* Clears the line, so that something else can be printed. */
void progress_erase(void);

/* From now on, SIGINT, SIGTERM and SIGHUP only make interrupted() true. */
void catch_interrupts(void);
bool interrupted(void);
/* Says what state things are left in, then ends by the signal that was caught. */
_Noreturn void die_of_interrupt(const char *state);

#endif
