/* SPDX-License-Identifier: GPL-2.0 */
/* The device below, defined here to keep the names of the block layer away from the engine. */
#ifndef ODESS_DM_DEVICE_H
#define ODESS_DM_DEVICE_H

#include <linux/bio.h>

struct odess_device {
	/* Its user keeps it open. */
	struct block_device *bdev;
	struct bio_set bios;
};

int odess_device_init(struct odess_device *device, struct block_device *bdev);
void odess_device_exit(struct odess_device *device);

#endif
