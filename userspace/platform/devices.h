/* SPDX-License-Identifier: GPL-2.0 */
/* Devices for the engine to run on in userspace. */
#ifndef ODESS_DEVICES_H
#define ODESS_DEVICES_H

#include "platform.h"

/* Over a regular file or a block device; @fd stays the caller's. NULL and errno on failure. */
struct odess_device *odess_file_device(int fd);

/* Starts as zeros and takes memory only for what is written. A discard zeroes. */
struct odess_device *odess_memory_device(u64 bytes);

/* Lengthens a device in memory or over a regular file. */
int odess_file_device_grow(struct odess_device *device, u64 bytes);

void odess_device_close(struct odess_device *device);

#endif
