/* SPDX-License-Identifier: GPL-2.0 */
/* What sysfs says about block devices. None of it needs privileges. */
#ifndef ODESS_SYSFS_H
#define ODESS_SYSFS_H

#include <sys/types.h>

#include "text.h"

struct devices {
	dev_t *numbers;
	size_t count;
};

#define for_each_device(number, devices) \
	for (size_t at_ = 0; at_ < (devices).count && ((number) = (devices).numbers[at_]); at_++)

/* The caller frees @numbers. */
struct devices all_block_devices(void);
/* @relation is "holders" or "slaves". */
struct devices related_devices(dev_t device, const char *relation);
/* 0 if there is none. */
dev_t first_related_device(dev_t device, const char *relation);

/* The file's text without its newline; empty if it cannot be read. */
struct string sysfs_text(dev_t device, const char *file);
/* 0 if it cannot be read. */
u64 sysfs_number(dev_t device, const char *file);

/* As in /dev/sdb or /dev/dm-3. */
struct string device_node(dev_t device);
/* What the user knows it as: /dev/mapper/NAME, or a loop device's file. */
struct string device_title(dev_t device);

#endif
