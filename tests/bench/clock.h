/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ODESS_BENCH_CLOCK_H
#define ODESS_BENCH_CLOCK_H

#include <time.h>

static inline double seconds_on(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

/* The processor time of this thread, which other load on the machine disturbs least. */
static inline double cpu_seconds(void)
{
	return seconds_on(CLOCK_THREAD_CPUTIME_ID);
}

#endif
