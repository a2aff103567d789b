/* SPDX-License-Identifier: GPL-2.0 */
/* Volumes as they lie on their devices, whether or not the kernel is running them. */
#ifndef ODESS_STORED_H
#define ODESS_STORED_H

#include "file.h"
#include "store/odess.h"

/*
 * The path of the device or image that the user means by @text: a path, a UUID, UUID=...,
 * LABEL=..., or an active volume's name. Dies unless there is exactly one.
 */
struct string stored_path(const char *text);

/* These die, with the cause and the next step, unless they succeed. */
void stored_probe(const struct file *file, struct odess_info *info);
struct odess_volume *stored_open(const struct file *file, const struct odess_options *options);
/* Also refuses a leftover superblock on a device that has since been given to something else. */
void stored_probe_for_writing(const struct file *file, struct odess_info *info);
/* For an error of odess_probe() or odess_open(). */
_Noreturn void die_of_volume(const struct file *file, int error, const char *why);

/* For work that writes no data, perhaps on a smaller machine than the volume's own. */
struct odess_options frugal_options(void);

/* Quietly false if @device cannot be read or holds no sound volume. */
bool stored_peek(dev_t device, struct odess_info *info);

struct stored {
	dev_t device;
	struct odess_info info;
};

/* Looks at every block device that may be read. The caller frees the result. */
struct stored *stored_scan(size_t *count);

/* The type of what libblkid finds on @file; empty if nothing. */
struct string foreign_signature(const struct file *file);
void wipe_foreign_signatures(const struct file *file);

#endif
