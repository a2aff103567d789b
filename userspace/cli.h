/* SPDX-License-Identifier: GPL-2.0 */
/* What every command shares: its description, its arguments, and how it fails. */
#ifndef ODESS_CLI_H
#define ODESS_CLI_H

#include "store/odess.h"

/* As documented in odess(8). */
enum status {
	STATUS_OK,
	STATUS_FAILED,
	STATUS_USAGE,
	/* In use, or it would overwrite something. */
	STATUS_REFUSED,
	/* No such device or active volume, or no odess signature. */
	STATUS_NOT_FOUND,
	STATUS_DAMAGED,
};

struct flag {
	const char *name;
	char letter;
	/* What to call its value; NULL if it takes none. */
	const char *value;
	const char *help;
};

/* The one flag that may be repeated; its pairs are collected in struct arguments. */
#define OPTION_FLAG(help)                        \
	{                                        \
		"option", 'o', "KEY=VALUE", help \
	}

#define MAX_FLAGS 8
#define ANY_NUMBER INT_MAX

struct arguments {
	const struct command *command;
	/* Those that are not flags, ending with NULL. */
	char **words;
	int nr_words;
	const char *flags[MAX_FLAGS];
	struct odess_options options;
};

struct command {
	const char *name;
	const char *words;
	int min_words;
	int max_words;
	const char *summary;
	const char *description;
	const char *example;
	struct flag flags[MAX_FLAGS];
	/* Returns the exit status. */
	int (*run)(const struct arguments *args);
	/* If set, turns the status given to die() into this command's own exit code. */
	int (*exit_code)(enum status status);
};

/* Parses @argv, which starts with the command's name, and runs it. */
int run_command(const struct command *command, int argc, char **argv);
void print_command_help(const struct command *command);

/* NULL if the flag was not given, and "" if it takes no value. */
const char *flag(const struct arguments *args, const char *name);
/* Refuses a command line that has both flags. */
void exclude_flags(const struct arguments *args, const char *one, const char *other);

/* These die of bad input, naming it as @what. */
u64 parse_size(const char *what, const char *text);
u64 parse_aligned_size(const char *what, const char *text, unsigned int alignment);
unsigned int parse_number(const char *what, const char *text, unsigned int low, unsigned int high);
/* With a leading +, adds to @current. Rounds up to whole blocks. */
u64 parse_logical_size(const char *text, u64 current);
void parse_option(struct odess_options *options, const char *pair);

/* To standard error. A first line names the cause, a second the next step; %m is errno. */
__printf(1, 2) void note(const char *format, ...);
__printf(2, 3) _Noreturn void die(enum status status, const char *format, ...);
__printf(1, 2) _Noreturn void die_of_usage(const char *format, ...);

u64 machine_memory(void);
/* Returns @memory, or dies if it is NULL. */
void *must(void *memory);

#endif
