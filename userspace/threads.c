// SPDX-License-Identifier: GPL-2.0
#include "cli.h"
#include "threads.h"

void run_threads(unsigned int count, void *(*work)(void *context), void *context)
{
	pthread_t *threads = must(calloc(count, sizeof(*threads)));
	unsigned int started = 0;

	/* With fewer threads the work is only slower. */
	while (started < count - 1 && !pthread_create(&threads[started], NULL, work, context))
		started++;
	work(context);
	while (started)
		pthread_join(threads[--started], NULL);
	free(threads);
}
