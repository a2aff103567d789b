// SPDX-License-Identifier: GPL-2.0
/* Command lines, help and error messages. */
#include <getopt.h>
#include <stdarg.h>
#include <unistd.h>

#include "cli.h"
#include "progress.h"
#include "text.h"

/* getopt_long() returns this plus a flag's index. */
#define FIRST_FLAG 256

static const struct command *running;

__printf(1, 0) static void say(const char *format, va_list values)
{
	char *message, *rest;

	if (vasprintf(&message, format, values) < 0)
		return;
	fflush(stdout);
	progress_erase();
	rest = message;
	fprintf(stderr, "odess: %s\n", printable(strsep(&rest, "\n")).text);
	while (rest)
		fprintf(stderr, "       %s\n", printable(strsep(&rest, "\n")).text);
	free(message);
}

static _Noreturn void leave(enum status status)
{
	exit(running && running->exit_code ? running->exit_code(status) : (int)status);
}

void note(const char *format, ...)
{
	va_list values;

	va_start(values, format);
	say(format, values);
	va_end(values);
}

void die(enum status status, const char *format, ...)
{
	va_list values;

	va_start(values, format);
	say(format, values);
	va_end(values);
	leave(status);
}

void die_of_usage(const char *format, ...)
{
	va_list values;

	va_start(values, format);
	say(format, values);
	va_end(values);
	fprintf(stderr, "       See 'odess %s%s--help'.\n", running ? running->name : "",
		running ? " " : "");
	leave(STATUS_USAGE);
}

u64 machine_memory(void)
{
	return (u64)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
}

void *must(void *memory)
{
	if (!memory)
		die(STATUS_FAILED, "out of memory");
	return memory;
}

u64 parse_size(const char *what, const char *text)
{
	const char *why;
	u64 bytes;

	if (odess_parse_size(text, &bytes, &why))
		die_of_usage("bad %s '%s': %s", what, text, why);
	return bytes;
}

u64 parse_aligned_size(const char *what, const char *text, unsigned int alignment)
{
	u64 bytes = parse_size(what, text);

	if (bytes % alignment)
		die_of_usage("bad %s '%s': it must be a multiple of %u bytes", what, text,
			     alignment);
	return bytes;
}

u64 parse_logical_size(const char *text, u64 current)
{
	u64 base = *text == '+' ? current : 0;
	u64 bytes = parse_size("size", text + (*text == '+'));

	if (!bytes || bytes > ODESS_MAX_LOGICAL_BYTES - base)
		die_of_usage("bad size '%s': a volume takes more than 0 and at most %s", text,
			     size_text(ODESS_MAX_LOGICAL_BYTES).text);
	return round_up(base + bytes, ODESS_BLOCK_SIZE);
}

unsigned int parse_number(const char *what, const char *text, unsigned int low, unsigned int high)
{
	char *end;
	long long value = strtoll(text, &end, 10);

	if (end == text || *end || value < low || value > high)
		die_of_usage("bad %s '%s': it must be a whole number from %u to %u", what, text,
			     low, high);
	return value;
}

void parse_option(struct odess_options *options, const char *pair)
{
	const char *equals = strchr(pair, '='), *why;

	if (!equals)
		die_of_usage("bad option '%s': write KEY=VALUE, as in compression=lz4", pair);
	if (odess_options_parse(options, strndupa(pair, equals - pair), equals + 1, &why))
		die_of_usage("bad option '%s': %s", pair, why);
}

static int count_flags(const struct command *command)
{
	int count = 0;

	while (count < MAX_FLAGS && command->flags[count].name)
		count++;
	return count;
}

const char *flag(const struct arguments *args, const char *name)
{
	for (int i = 0; i < count_flags(args->command); i++) {
		if (!strcmp(args->command->flags[i].name, name))
			return args->flags[i];
	}
	odess_report_bug(__FILE__, __LINE__, name);
	return NULL;
}

void exclude_flags(const struct arguments *args, const char *one, const char *other)
{
	if (flag(args, one) && flag(args, other))
		die_of_usage("--%s and --%s cannot be combined", one, other);
}

static void print_flag(const struct flag *flag)
{
	char left[64];

	snprintf(left, sizeof(left), "%c%c%c --%s %s", flag->letter ? '-' : ' ',
		 flag->letter ?: ' ', flag->letter ? ',' : ' ', flag->name, flag->value ?: "");
	printf("  %-24s%s\n", left, flag->help);
}

void print_command_help(const struct command *command)
{
	printf("Usage: odess %s%s%s%s\n\n%s\n\nOptions:\n", command->name,
	       count_flags(command) ? " [OPTION]..." : "", *command->words ? " " : "",
	       command->words, command->description);
	for (int i = 0; i < count_flags(command); i++)
		print_flag(&command->flags[i]);
	print_flag(&(struct flag){ "help", 'h', NULL, "show this text" });
	printf("\nExample:\n  %s\n", command->example);
}

static void take_flag(struct arguments *args, int found, const char *word)
{
	const struct command *command = args->command;

	if (found == 'h') {
		print_command_help(command);
		exit(STATUS_OK);
	}
	if (found == ':')
		die_of_usage("%s needs a value", word);
	for (int i = 0; i < count_flags(command); i++) {
		if (found != FIRST_FLAG + i && found != command->flags[i].letter)
			continue;
		args->flags[i] = command->flags[i].value ? optarg : "";
		if (!strcmp(command->flags[i].name, "option"))
			parse_option(&args->options, optarg);
		return;
	}
	if (optopt >= FIRST_FLAG)
		die_of_usage("--%s takes no value", command->flags[optopt - FIRST_FLAG].name);
	if (optopt)
		die_of_usage("%s has no option -%c", command->name, optopt);
	die_of_usage("%s has no option %s", command->name, word);
}

static void parse_flags(struct arguments *args, int argc, char **argv)
{
	struct option longs[MAX_FLAGS + 2] = { { "help", no_argument, NULL, 'h' } };
	char letters[2 * MAX_FLAGS + 3] = ":h", *end = letters + 2;
	int found;

	for (int i = 0; i < count_flags(args->command); i++) {
		const struct flag *flag = &args->command->flags[i];

		longs[i + 1] = (struct option){ flag->name, !!flag->value, NULL, FIRST_FLAG + i };
		if (flag->letter)
			end += sprintf(end, "%c%s", flag->letter, flag->value ? ":" : "");
	}
	while ((found = getopt_long(argc, argv, letters, longs, NULL)) >= 0)
		take_flag(args, found, argv[optind - 1]);
}

int run_command(const struct command *command, int argc, char **argv)
{
	struct arguments args = { .command = command };
	int status;

	running = command;
	parse_flags(&args, argc, argv);
	args.words = argv + optind;
	args.nr_words = argc - optind;
	if (args.nr_words < command->min_words)
		die_of_usage("%s needs %s", command->name, command->words);
	if (args.nr_words > command->max_words)
		die_of_usage("'%s' is one argument too many", args.words[command->max_words]);
	status = command->run(&args);
	if (fflush(stdout) || ferror(stdout))
		die(STATUS_FAILED, "cannot write to standard output: %m");
	return status;
}
