/* SPDX-License-Identifier: GPL-2.0 */
/* What volumes are called. A label is data from a disk, and becomes a name only if it is safe. */
#ifndef ODESS_NAMES_H
#define ODESS_NAMES_H

#include "store/odess.h"
#include "text.h"

/* Device-mapper's UUID for a volume is this and then the volume's own. */
#define DM_UUID_PREFIX "ODESS-"

/* Whether @text is a UUID, UUID=... or LABEL=... */
bool is_tag(const char *text);
bool tag_matches(const char *text, const struct odess_info *info);
bool tag_matches_dm_uuid(const char *text, const char *dm_uuid);

/* Needs no quoting in a shell, a udev rule or a path, and cannot be taken for an option. */
bool is_safe_name(const char *text);
/* Safe, and also cannot pass for another volume's UUID or for the name made from it. */
bool label_is_name(const char *label);
struct string name_from_uuid(const u8 *uuid);

#endif
