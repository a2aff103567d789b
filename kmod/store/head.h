/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A place where the holder of the role appends items, outside the journal. What is written here
 * counts only once a checkpoint refers to it. Called without the volume's lock.
 */
#ifndef ODESS_HEAD_H
#define ODESS_HEAD_H

#include "store/format.h"

#define ODESS_HEAD_BUFFER_BYTES (256U << 10)

struct odess_head {
	/* Where the buffer goes, or 0 between segments. Changed under the volume's lock. */
	u64 address;
	u8 *buffer;
	u32 fill;
};

/* Copies a sealed item and binds the copy to the @address that it gets. */
int odess_head_append(struct odess_volume *vol, struct odess_head *head, const void *item,
		      u64 *address);
/* Writes out all that was appended. The next item starts on a fresh block. */
int odess_head_sync(struct odess_volume *vol, struct odess_head *head);

/* With the lock or the role. */
u32 odess_head_rest(const struct odess_volume *vol, const struct odess_head *head);

#endif
