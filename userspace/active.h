/* SPDX-License-Identifier: GPL-2.0 */
/* Volumes that the kernel is running, seen through sysfs, so that any user can watch them. */
#ifndef ODESS_ACTIVE_H
#define ODESS_ACTIVE_H

#include <linux/dm-ioctl.h>
#include <sys/types.h>

#include "store/odess.h"
#include "text.h"

struct active {
	dev_t device;
	dev_t below;
	char name[DM_NAME_LEN];
	/* Empty for a volume made with dmsetup, unless its superblock may be read. */
	struct word uuid;
	/* As device_title() gives it. */
	struct string below_title;
	/* These two are as of the last active_refresh(). */
	struct word mode;
	u64 counters[ODESS_NR_COUNTERS];
};

#define counter(volume, name) ((volume)->counters[ODESS_COUNTER_##name])

bool is_active_volume(dev_t device);
/* Ordered by name. The caller frees the result. */
struct active *active_list(size_t *count);

/* @text is a name, a UUID, a tag, or a path of the volume or of the device or image below. */
bool active_try_find(struct active *volume, const char *text);
/* Dies if there is none. */
void active_find(struct active *volume, const char *text);

/* False if the volume has gone. */
bool active_refresh(struct active *volume);

#endif
