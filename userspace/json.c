// SPDX-License-Identifier: GPL-2.0
#include "cli.h"
#include "json.h"
#include "text.h"

void json_add_text(struct json_object *object, const char *key, const char *text)
{
	json_object_object_add(object, key,
			       text ? must(json_object_new_string(valid_utf8(text).text)) : NULL);
}

void json_add_number(struct json_object *object, const char *key, u64 number)
{
	json_object_object_add(object, key, must(json_object_new_uint64(number)));
}

void json_print(struct json_object *object, bool on_one_line)
{
	int style = on_one_line ? 0 : JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED;

	puts(json_object_to_json_string_ext(object, style | JSON_C_TO_STRING_NOSLASHESCAPE));
	json_object_put(object);
}
