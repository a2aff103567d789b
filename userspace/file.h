/* SPDX-License-Identifier: GPL-2.0 */
/* Opening a block device or an image file, and making sure that nothing else is using it. */
#ifndef ODESS_FILE_H
#define ODESS_FILE_H

#include <sys/stat.h>

#include "devices.h"
#include "text.h"

enum access {
	/* To read, whoever else is using it. */
	ACCESS_PEEK,
	/* These two refuse what is in use, and keep others out until it is closed. */
	ACCESS_READ,
	ACCESS_WRITE,
};

struct file {
	struct string path;
	int fd;
	struct stat status;
	struct odess_device *device;
};

/* Dies, with the cause, unless it succeeds. */
void file_open(struct file *file, const char *path, enum access access);
/* As ACCESS_PEEK, but returns false if it fails. */
bool file_try_peek(struct file *file, const char *path);
void file_close(struct file *file);

/* Whether a block device is mounted or built on, rather than just open for a moment. */
bool has_lasting_use(dev_t device);
/* What is keeping a block device busy, and on a second line what to do about it. */
struct string describe_use(dev_t device);

static inline bool file_is_block(const struct file *file)
{
	return S_ISBLK(file->status.st_mode);
}

#endif
