/* SPDX-License-Identifier: GPL-2.0 */
/* Counted I/O to the device below. None of it is called with the volume's lock held. */
#ifndef ODESS_IO_H
#define ODESS_IO_H

#include "store/format.h"

#define ODESS_READ_ATTEMPTS 3

/* The buffer that odess_read_range() and odess_read_item() need for this length. */
#define ODESS_ITEM_BUFFER_BYTES(bytes) (round_up(bytes, ODESS_BLOCK_SIZE) + ODESS_BLOCK_SIZE)

/* One request, with no volume around it. */
int odess_device_io(struct odess_device *device, enum odess_io_op op, u64 offset, void *buffer,
		    size_t bytes);

void odess_submit(struct odess_volume *vol, struct odess_io *io, enum odess_io_op op, u64 offset,
		  void *buffer, size_t bytes);
/* A failed write or flush fails the volume. Returns 0 or -EIO. */
int odess_complete(struct odess_volume *vol, struct odess_io *io, enum odess_io_op op);
/* Both steps. A read that fails is tried again. */
int odess_transfer(struct odess_volume *vol, enum odess_io_op op, u64 offset, void *buffer,
		   size_t bytes);

/* Reads what can be read, with zeros for the rest. Returns -EIO if there was any such rest. */
int odess_salvage(struct odess_volume *vol, u64 offset, u8 *buffer, size_t bytes);

/* Tells an outage from bad sectors: returns -EIO if no superblock can be read into @block. */
int odess_ping(struct odess_volume *vol, u8 *block);

/* Reads bytes of any alignment, which then lie at @data. */
int odess_read_range(struct odess_volume *vol, u64 address, u32 bytes, u8 *buffer, const u8 **data);
/* Reads and verifies one item. Returns -EUCLEAN if it, or its address, is bad. */
int odess_read_item(struct odess_volume *vol, u64 address, u32 bytes, u8 *buffer, const u8 **item);

#endif
