// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

#include "detectors.h"
#include "parts.h"

static const char usage[] =
	"Usage: detectors [--no-avx512] [--part PART]... [[--set NAME] FILE...]...\n"
	"\n"
	"Compares resemblance detectors on files or block devices, and prints Markdown tables.\n"
	"The files of one set are stored together, in order. That takes as much memory as they\n"
	"hold after dedup. Without --part, all but the last part run.\n"
	"\n"
	"  speed     the time to compute a chunk's keys\n"
	"  accuracy  the error of estimated similarity, on edited chunks\n"
	"  system    space and throughput of a dedup and delta pipeline, verified by a restore\n"
	"  headroom  the chosen bases against the best that a search of all chunks finds\n"
	"  variants  what each of the default's choices is worth\n"
	"\n"
	"Example: detectors --part system --set backups monday.tar tuesday.tar\n";

static struct part {
	const char *name;
	void (*report)(const struct input *inputs, int count);
	bool standard, chosen;
} parts[] = {
	{ .name = "speed", .report = report_speed, .standard = true },
	{ .name = "accuracy", .report = report_accuracy, .standard = true },
	{ .name = "system", .report = report_system, .standard = true },
	{ .name = "headroom", .report = report_headroom, .standard = true },
	{ .name = "variants", .report = report_variants },
};

void start_table(const char *title, int labels, const char *columns)
{
	printf("### %s\n\n| %s |\n|", title, columns);
	for (const char *column = columns; column; column = strchr(column + 1, '|'))
		fputs(labels-- > 0 ? "---|" : "--:|", stdout);
	putchar('\n');
}

void start_table_of_sets(const char *title, const char *label, const struct input *inputs,
			 int count)
{
	printf("### %s\n\n| %s |", title, label);
	for (int i = 0; i < count; i++)
		printf(" %s |", inputs[i].name);
	fputs("\n|---|", stdout);
	for (int i = 0; i < count; i++)
		fputs("--:|", stdout);
	putchar('\n');
}

void sample_inputs(const struct input *inputs, int count, u8 *buffer, size_t bytes, size_t chunks)
{
	for (int i = 0; i < count; i++) {
		size_t first = chunks * i / count, end = chunks * (i + 1) / count;

		input_sample(&inputs[i], buffer + first * bytes, bytes, end - first);
	}
}

static void choose_part(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		if (!strcmp(parts[i].name, name)) {
			parts[i].chosen = true;
			return;
		}
	}
	errx(2, "there is no part '%s'; --help lists them", name);
}

/* Returns the number of data sets. */
static int parse_arguments(int argc, char **argv, struct input *inputs, bool *standard_parts)
{
	static const struct option options[] = {
		{ "part", required_argument, NULL, 'p' },
		{ "set", required_argument, NULL, 's' },
		{ "no-avx512", no_argument, NULL, '2' },
		{ "help", no_argument, NULL, 'h' },
		{},
	};
	int option, count = 0;

	while ((option = getopt_long(argc, argv, "-h", options, NULL)) != -1) {
		if (option == 'p') {
			choose_part(optarg);
			*standard_parts = false;
		} else if (option == '2') {
			odess_overrides.no_avx512 = true;
		} else if (option == 's') {
			inputs[count++].name = optarg;
		} else if (option == 1) {
			if (!count)
				inputs[count++].name = "files";
			input_add_file(&inputs[count - 1], optarg);
		} else {
			fputs(usage, option == 'h' ? stdout : stderr);
			exit(option == 'h' ? 0 : 2);
		}
	}
	if (!count || optind < argc)
		errx(2, "name some files, without --; see --help");
	return count;
}

int main(int argc, char **argv)
{
	struct input *inputs = reserve(argc * sizeof(*inputs));
	bool standard_parts = true;
	int count = parse_arguments(argc, argv, inputs, &standard_parts);

	for (int i = 0; i < count; i++)
		if (!inputs[i].bytes)
			errx(1, "the set '%s' is empty or all zeros", inputs[i].name);

	setlinebuf(stdout);
	detectors_init();
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (standard_parts ? parts[i].standard : parts[i].chosen)
			parts[i].report(inputs, count);
	return 0;
}
