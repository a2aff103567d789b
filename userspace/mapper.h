/* SPDX-License-Identifier: GPL-2.0 */
/* Device-mapper, through libdevmapper. What returns no error dies with the kernel's reason. */
#ifndef ODESS_MAPPER_H
#define ODESS_MAPPER_H

#include "store/odess.h"
#include "text.h"

struct table {
	u64 bytes;
	/* A path or major:minor. */
	struct string device;
	struct odess_options options;
	bool read_only;
};

/* What follows the target's name in a table line. */
struct string table_parameters(const struct table *table);

bool mapper_has_name(const char *name);
void mapper_create(const char *name, const char *uuid, const struct table *table);
/* False if the device is in use. */
bool mapper_remove(const char *name);
void mapper_get_table(const char *name, struct table *table);
void mapper_reload(const char *name, const struct table *table);

/* Sends @message once the device is not suspended. Returns 0 or a negative errno. */
int mapper_message(const char *name, const char *message, struct string *reply);
/* After an error: "cannot <action> <name>: ...", with all that is known of the cause. */
struct string mapper_complaint(const char *action, const char *name);
_Noreturn void die_of_mapper(const char *action, const char *name);

#endif
