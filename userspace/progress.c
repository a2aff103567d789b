// SPDX-License-Identifier: GPL-2.0
#include <signal.h>
#include <unistd.h>

#include "cli.h"
#include "progress.h"
#include "text.h"

#define REDRAW_MS 200
#define BAR_WIDTH 20

static struct {
	/* NULL without a terminal. */
	const char *title;
	u64 started_ms;
	u64 drawn_ms;
	bool visible;
} line;

static int caught_signal;

void progress_start(const char *title)
{
	line.title = isatty(STDERR_FILENO) ? title : NULL;
	line.started_ms = odess_now_ms();
	line.drawn_ms = line.started_ms;
}

void progress_erase(void)
{
	if (line.visible)
		fputs("\r\033[K", stderr);
	line.visible = false;
}

static void draw(u64 done, u64 total, bool in_bytes)
{
	u64 now = odess_now_ms();
	double seconds = (now - line.started_ms) / 1000.0;

	if (!line.title || now - line.drawn_ms < REDRAW_MS)
		return;
	line.drawn_ms = now;
	line.visible = true;
	fprintf(stderr, "\r%s", line.title);
	if (total)
		fprintf(stderr, " %s %3.0f%%", bar_text(done, total, BAR_WIDTH).text,
			percent(min(done, total), total));
	if (in_bytes)
		fprintf(stderr, "  %s, %s/s", size_text(done).text, size_text(done / seconds).text);
	/* Other measures of progress are too uneven to tell the time by. */
	if (in_bytes && done && done < total) {
		u64 left = seconds * (total - done) / done;

		fprintf(stderr, "  %llu:%02llu left", left / 60, left % 60);
	}
	fputs("\033[K", stderr);
}

void progress_show(u64 done, u64 total)
{
	draw(done, total, false);
}

void progress_show_bytes(u64 done, u64 total)
{
	draw(done, total, true);
}

static void remember_signal(int number)
{
	WRITE_ONCE(caught_signal, number);
}

void catch_interrupts(void)
{
	static const int signals[] = { SIGINT, SIGTERM, SIGHUP };
	/* A second signal ends the process at once. */
	struct sigaction action = { .sa_handler = remember_signal, .sa_flags = SA_RESETHAND };
	struct sigaction before;

	for (size_t i = 0; i < ARRAY_SIZE(signals); i++) {
		/* What nohup has turned off stays off. */
		if (!sigaction(signals[i], NULL, &before) && before.sa_handler != SIG_IGN)
			sigaction(signals[i], &action, NULL);
	}
}

bool interrupted(void)
{
	return READ_ONCE(caught_signal);
}

void die_of_interrupt(const char *state)
{
	note("interrupted: %s", state);
	raise(caught_signal);
	_exit(128 + caught_signal);
}
