/* SPDX-License-Identifier: GPL-2.0 */
/* Building JSON output with json-c. */
#ifndef ODESS_JSON_H
#define ODESS_JSON_H

#include <json-c/json.h>

#include "platform.h"

/* NULL gives null. */
void json_add_text(struct json_object *object, const char *key, const char *text);
void json_add_number(struct json_object *object, const char *key, u64 number);
/* Prints and releases @object. */
void json_print(struct json_object *object, bool on_one_line);

#endif
