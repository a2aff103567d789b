// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <linux/dm-ioctl.h>
#include <strings.h>
#include <uuid/uuid.h>

#include "names.h"

#define NAME_PREFIX "odess-"

/* The rest of @text, or NULL if it does not start so. */
static const char *after(const char *prefix, const char *text)
{
	return strncasecmp(text, prefix, strlen(prefix)) ? NULL : text + strlen(prefix);
}

static bool is_uuid(const char *text)
{
	uuid_t uuid;

	return !uuid_parse(text, uuid);
}

bool is_tag(const char *text)
{
	return after("UUID=", text) || after("LABEL=", text) || is_uuid(text);
}

bool tag_matches(const char *text, const struct odess_info *info)
{
	const char *label = after("LABEL=", text);

	if (label)
		return *label && !strcmp(label, info->label);
	return !strcasecmp(after("UUID=", text) ?: text, uuid_text(info->uuid).text);
}

bool tag_matches_dm_uuid(const char *text, const char *dm_uuid)
{
	const char *uuid = after(DM_UUID_PREFIX, dm_uuid);

	return uuid && !strcasecmp(after("UUID=", text) ?: text, uuid);
}

bool is_safe_name(const char *text)
{
	if (!isalnum((u8)*text) || strlen(text) >= DM_NAME_LEN || !strcmp(text, DM_CONTROL_NODE))
		return false;
	while (isalnum((u8)*text) || (*text && strchr("-_.+", *text)))
		text++;
	return !*text;
}

bool label_is_name(const char *label)
{
	return is_safe_name(label) && !is_uuid(after(NAME_PREFIX, label) ?: label);
}

struct string name_from_uuid(const u8 *uuid)
{
	return string_of(NAME_PREFIX "%s", uuid_text(uuid).text);
}
