/* SPDX-License-Identifier: GPL-2.0 */
/* Loop devices, through which image files become volumes. */
#ifndef ODESS_LOOP_H
#define ODESS_LOOP_H

#include <sys/stat.h>

#include "platform.h"

/* Whether both are one file, or nodes of one block device. */
bool is_same_file(const struct stat *a, const struct stat *b);

/* The device goes away by itself once this process and any table on it are gone. */
dev_t loop_attach(int fd, const char *path, bool read_only);
bool loop_is_over(dev_t device, const struct stat *file);
/* Any loop device over @file, or 0. */
dev_t loop_find(const struct stat *file);
/* If @device is a loop device, lets it see that its file has grown. */
void loop_follow_file(dev_t device);

#endif
