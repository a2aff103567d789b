// SPDX-License-Identifier: GPL-2.0
#include "store/io.h"
#include "store/item.h"
#include "store/volume.h"

int odess_device_io(struct odess_device *device, enum odess_io_op op, u64 offset, void *buffer,
		    size_t bytes)
{
	struct odess_io io;

	odess_io_start(&io, device, op, offset, buffer, bytes);
	return odess_io_wait(&io) ? -EIO : 0;
}

void odess_submit(struct odess_volume *vol, struct odess_io *io, enum odess_io_op op, u64 offset,
		  void *buffer, size_t bytes)
{
	switch (op) {
	case ODESS_IO_READ:
		odess_count(vol, device_reads, 1);
		odess_count(vol, device_read_bytes, bytes);
		break;
	case ODESS_IO_WRITE:
		odess_count(vol, device_writes, 1);
		odess_count(vol, device_written_bytes, bytes);
		break;
	case ODESS_IO_FLUSH:
		odess_count(vol, device_flushes, 1);
		break;
	case ODESS_IO_DISCARD:
		odess_count(vol, device_discarded_bytes, bytes);
		break;
	}
	odess_io_start(io, vol->device, op, offset, buffer, bytes);
}

int odess_complete(struct odess_volume *vol, struct odess_io *io, enum odess_io_op op)
{
	if (!odess_io_wait(io))
		return 0;

	if (op == ODESS_IO_READ) {
		odess_count(vol, read_errors, 1);
	} else if (op != ODESS_IO_DISCARD) {
		odess_count(vol, write_errors, 1);
		odess_lock(&vol->lock);
		odess_fail(vol, op == ODESS_IO_FLUSH ? "flush-error" : "write-error");
		odess_unlock(&vol->lock);
	}
	return -EIO;
}

int odess_transfer(struct odess_volume *vol, enum odess_io_op op, u64 offset, void *buffer,
		   size_t bytes)
{
	unsigned int attempts = op == ODESS_IO_READ ? ODESS_READ_ATTEMPTS : 1;
	struct odess_io io;
	int r;

	do {
		odess_submit(vol, &io, op, offset, buffer, bytes);
		r = odess_complete(vol, &io, op);
	} while (r && --attempts);
	return r;
}

int odess_salvage(struct odess_volume *vol, u64 offset, u8 *buffer, size_t bytes)
{
	size_t done;
	int r = 0;

	if (!odess_transfer(vol, ODESS_IO_READ, offset, buffer, bytes))
		return 0;

	for (done = 0; done < bytes; done += ODESS_BLOCK_SIZE) {
		if (odess_transfer(vol, ODESS_IO_READ, offset + done, buffer + done,
				   ODESS_BLOCK_SIZE)) {
			memset(buffer + done, 0, ODESS_BLOCK_SIZE);
			r = -EIO;
		}
	}
	return r;
}

int odess_ping(struct odess_volume *vol, u8 *block)
{
	unsigned int copy;

	for (copy = 0; copy < ODESS_NR_SUPERS; copy++)
		if (!odess_transfer(vol, ODESS_IO_READ, ODESS_SUPER_OFFSET(copy), block,
				    ODESS_BLOCK_SIZE))
			return 0;
	return -EIO;
}

int odess_read_range(struct odess_volume *vol, u64 address, u32 bytes, u8 *buffer, const u8 **data)
{
	u64 start = round_down(address, vol->alignment);

	*data = buffer + (address - start);
	return odess_transfer(vol, ODESS_IO_READ, start, buffer,
			      round_up(address + bytes, vol->alignment) - start);
}

int odess_read_item(struct odess_volume *vol, u64 address, u32 bytes, u8 *buffer, const u8 **item)
{
	int r;

	if (!odess_extent_is_valid(vol, address, bytes))
		return odess_damage(vol);
	r = odess_read_range(vol, address, bytes, buffer, item);
	if (r)
		return r;
	return odess_item_is_valid(*item, bytes, address, vol->salt) ? 0 : odess_damage(vol);
}
