// SPDX-License-Identifier: GPL-2.0
/* odess: makes, runs, watches and rescues volumes of the odess device-mapper target. */
#include "commands.h"
#include "text.h"

/* In the order of the help text. */
static const struct command *const commands[] = {
	&estimate_command, &format_command, &start_command,  &stop_command,
	&table_command,	   &list_command,   &info_command,   &stats_command,
	&set_command,	   &resize_command, &clone_command,  &compact_command,
	&scrub_command,	   &check_command,  &repair_command, &export_command,
};

static void print_overview(FILE *out)
{
	fputs("Usage: odess COMMAND [OPTION]... [ARGUMENT]...\n\n"
	      "Manages odess volumes: block devices that store their data deduplicated,\n"
	      "delta-encoded and compressed.\n\nCommands:\n",
	      out);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(out, "  %-10s%s\n", commands[i]->name, commands[i]->summary);
	fputs("\nExample:\n"
	      "  odess format --label vms /dev/sdb && odess start /dev/sdb && odess stats vms\n\n"
	      "See 'odess COMMAND --help' and odess(8).\n",
	      out);
}

static const struct command *find_command(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (!strcmp(commands[i]->name, name))
			return commands[i];
	}
	die_of_usage("there is no command '%s'", name);
}

int main(int argc, char **argv)
{
	text_init();
	if (argc < 2) {
		print_overview(stderr);
		return STATUS_USAGE;
	}
	if (!strcmp(argv[1], "--version") || !strcmp(argv[1], "-V"))
		puts("odess " TOOL_VERSION);
	else if (strcmp(argv[1], "--help") && strcmp(argv[1], "-h") && strcmp(argv[1], "help"))
		return run_command(find_command(argv[1]), argc - 1, argv + 1);
	else if (argc > 2)
		print_command_help(find_command(argv[2]));
	else
		print_overview(stdout);
	return STATUS_OK;
}
