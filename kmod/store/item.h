/* SPDX-License-Identifier: GPL-2.0 */
/* The header and checksum that frames, table pages and commits have in common. */
#ifndef ODESS_ITEM_H
#define ODESS_ITEM_H

#include "store/format.h"

/* Fills in the header of a finished item and returns its checksum, which lacks an address. */
u32 odess_item_seal(void *item, u32 bytes, enum odess_item_type type, u8 codec, u64 salt);

/*
 * Folds an address into the checksum or, applied again, out of it. This is cheap enough to do
 * under a lock, and makes an item valid nowhere else, not even inside a user's copy of it.
 */
void odess_item_bind(void *item, u64 address);

/* True if a whole, undamaged item that belongs at @address lies in the next @room bytes. */
bool odess_item_is_valid(const void *item, size_t room, u64 address, u64 salt);

/* The checksum of a bound item, without its address. */
u32 odess_item_checksum(const void *item, u64 address);

static inline u32 odess_item_bytes(const void *item)
{
	return le16_to_cpu(((const struct odess_disk_item *)item)->bytes);
}

/* A walk over the valid items in a piece of the device, stepping over padding and damage. */
struct odess_scan {
	u8 *at;
	u8 *end;
	u64 address;
	u64 salt;
};

struct odess_disk_item *odess_scan_next(struct odess_scan *scan, u64 *address);

#endif
