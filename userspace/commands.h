/* SPDX-License-Identifier: GPL-2.0 */
/* Each is defined in the file of its name, or with those that it belongs with. */
#ifndef ODESS_COMMANDS_H
#define ODESS_COMMANDS_H

#include "cli.h"

extern const struct command format_command;
extern const struct command table_command, start_command;
extern const struct command stop_command;
extern const struct command list_command;
extern const struct command info_command;
extern const struct command stats_command;
extern const struct command set_command;
extern const struct command resize_command;
extern const struct command scrub_command, compact_command;
extern const struct command clone_command;
extern const struct command check_command, repair_command;
extern const struct command export_command;
extern const struct command estimate_command;

#endif
