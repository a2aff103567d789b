// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>

#include "commands.h"
#include "report.h"

#define LINES_PER_HEADING 20
#define MAX_INTERVAL (24 * 60 * 60)

struct selection {
	struct active *volumes;
	size_t count;
	/* The user named one, so JSON is an object rather than an array. */
	bool named;
};

static void print_json(const struct selection *selection, bool on_one_line)
{
	struct json_object *all;

	if (selection->named) {
		json_print(volume_json(selection->volumes), on_one_line);
		return;
	}
	all = must(json_object_new_array());
	for (size_t i = 0; i < selection->count; i++)
		json_object_array_add(all, volume_json(&selection->volumes[i]));
	json_print(all, on_one_line);
}

static void print_summaries(const struct selection *selection)
{
	if (!selection->count)
		puts("No odess volume is active.");
	for (size_t i = 0; i < selection->count; i++) {
		if (i)
			putchar('\n');
		print_summary(&selection->volumes[i]);
	}
}

/* Counters start again when a volume does. */
static u64 rate(const struct active *old, const struct active *new, enum odess_counter counter,
		u64 elapsed_ms)
{
	u64 before = old->counters[counter], after = new->counters[counter];

	return (after >= before ? after - before : after) * 1000.0 / elapsed_ms + 0.5;
}

static void print_rates(const struct active *old, const struct active *new, u64 elapsed_ms,
			int width)
{
	static const enum odess_counter columns[] = {
		ODESS_COUNTER_read_bytes,	    ODESS_COUNTER_written_bytes,
		ODESS_COUNTER_discarded_bytes,	    ODESS_COUNTER_device_read_bytes,
		ODESS_COUNTER_device_written_bytes,
	};

	printf("%-*s", width, printable(new->name).text);
	for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
		printf(" %9s", size_text(rate(old, new, columns[i], elapsed_ms)).text);
	printf(" %7llu %5.1f%% %7s\n", rate(old, new, ODESS_COUNTER_flushes, elapsed_ms),
	       percent_full(new), ratio_text(new).text);
}

static void watch(const struct arguments *args, const struct selection *selection)
{
	unsigned int interval = parse_number("--interval", flag(args, "interval") ?: "1", 1,
					     MAX_INTERVAL);
	const char *count = flag(args, "count");
	u64 rounds = count ? parse_number("--count", count, 1, U32_MAX) : U64_MAX;
	u64 then = odess_now_ms(), elapsed;
	int width = strlen("NAME");

	if (!selection->count)
		die(STATUS_NOT_FOUND, "no odess volume is active\nodess start starts one.");
	for (size_t i = 0; i < selection->count; i++)
		width = max_t(int, width, strlen(selection->volumes[i].name));
	for (u64 round = 0; round < rounds; round++, then += elapsed) {
		if (!flag(args, "json") &&
		    round % DIV_ROUND_UP(LINES_PER_HEADING, selection->count) == 0)
			printf("%-*s    READ/s   WRITE/s    TRIM/s  DEV-RD/s  DEV-WR/s FLUSH/s   FULL   RATIO\n",
			       width, "NAME");
		fflush(stdout);
		sleep(interval);
		elapsed = max(odess_now_ms() - then, 1ULL);
		for (size_t i = 0; i < selection->count; i++) {
			struct active *volume = &selection->volumes[i], old = *volume;

			if (!active_refresh(volume))
				die(STATUS_NOT_FOUND, "%s has been stopped", volume->name);
			if (!flag(args, "json"))
				print_rates(&old, volume, elapsed, width);
		}
		if (flag(args, "json"))
			print_json(selection, true);
	}
}

static int stats(const struct arguments *args)
{
	static const char *const watch_flags[] = { "watch", "interval", "count" };
	struct selection selection = { .count = 1, .named = args->nr_words };
	bool watching = false;

	exclude_flags(args, "json", "prometheus");
	for (size_t i = 0; i < ARRAY_SIZE(watch_flags); i++) {
		exclude_flags(args, watch_flags[i], "prometheus");
		watching |= !!flag(args, watch_flags[i]);
	}
	if (selection.named) {
		selection.volumes = must(malloc(sizeof(struct active)));
		active_find(selection.volumes, args->words[0]);
	} else {
		selection.volumes = active_list(&selection.count);
	}
	if (watching)
		watch(args, &selection);
	else if (flag(args, "prometheus"))
		print_metrics(selection.volumes, selection.count);
	else if (flag(args, "json"))
		print_json(&selection, false);
	else
		print_summaries(&selection);
	free(selection.volumes);
	return STATUS_OK;
}

const struct command stats_command = {
	.name = "stats",
	.words = "[NAME]",
	.max_words = 1,
	.summary = "show how full volumes are, and what each stage saved",
	.description = "Shows how full an active volume is and what each stage saved; without NAME, all\n"
		       "of them. It needs no privileges.",
	.example = "odess stats --watch vms",
	.flags = {
		{ "json", 'j', NULL, "print every counter as JSON" },
		{ "prometheus", 'p', NULL, "print every counter in Prometheus's text format" },
		{ "watch", 'w', NULL, "print rates until interrupted" },
		{ "interval", 'i', "SECONDS", "watch at this interval (default: 1)" },
		{ "count", 'c', "N", "watch for N intervals" },
	},
	.run = stats,
};
