/* SPDX-License-Identifier: GPL-2.0 */
/* The two superblocks. Buffers are ODESS_SUPER_MAX_BYTES long. */
#ifndef ODESS_SUPER_H
#define ODESS_SUPER_H

#include "store/format.h"

#define ODESS_ALL_SUPERS ((1U << ODESS_NR_SUPERS) - 1)

/* Masks with a bit for each copy. */
struct odess_copies {
	unsigned int good;
	/* Good, and the same as the newest. */
	unsigned int newest;
};

/* Reads the newest good copy and validates what it says of itself and the device. */
int odess_super_read(struct odess_device *device, struct odess_disk_super *super,
		     struct odess_copies *copies, const char **why);
int odess_super_validate(struct odess_device *device, const struct odess_disk_super *super,
			 const char **why);
void odess_super_seal(struct odess_disk_super *super);
/* What is written of a sealed superblock: whole blocks. */
u32 odess_super_bytes(const struct odess_disk_super *super);

void odess_super_to_info(const struct odess_disk_super *super, struct odess_info *info);
/* Clears the superblock, and fills in what @info knows. */
void odess_super_from_info(struct odess_disk_super *super, const struct odess_info *info);

u32 odess_default_segment_bytes(u64 device_bytes);
/* How many segments a device holds, up to the limit of the format. */
u32 odess_count_segments(u64 device_bytes, u32 segment_bytes);
int odess_check_logical_size(u64 bytes, const char **why);

static inline int odess_refuse(const char **why, int error, const char *cause)
{
	*why = cause;
	return error;
}

#endif
