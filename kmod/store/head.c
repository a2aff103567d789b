// SPDX-License-Identifier: GPL-2.0
#include "store/io.h"
#include "store/item.h"
#include "store/volume.h"

u32 odess_head_rest(const struct odess_volume *vol, const struct odess_head *head)
{
	return head->address ? odess_segment_rest(vol, head->address) : 0;
}

static int write_blocks(struct odess_volume *vol, struct odess_head *head, u32 bytes)
{
	bool ends_segment = bytes == odess_head_rest(vol, head);
	int r;

	if (!bytes)
		return 0;
	r = odess_transfer(vol, ODESS_IO_WRITE, head->address, head->buffer, bytes);
	head->fill -= bytes;
	memmove(head->buffer, head->buffer + bytes, head->fill);

	odess_lock(&vol->lock);
	head->address = ends_segment ? 0 : head->address + bytes;
	odess_unlock(&vol->lock);
	return r;
}

int odess_head_sync(struct odess_volume *vol, struct odess_head *head)
{
	u32 padded = round_up(head->fill, ODESS_BLOCK_SIZE);

	memset(head->buffer + head->fill, 0, padded - head->fill);
	head->fill = padded;
	return write_blocks(vol, head, padded);
}

static int open_segment(struct odess_volume *vol, struct odess_head *head)
{
	int r = odess_head_sync(vol, head);
	u32 segment;

	if (r)
		return r;
	odess_lock(&vol->lock);
	/* Side by side, one stretch of damage would take both copies of the top of the map. */
	if (head == &vol->heads[ODESS_HEAD_MIRROR] || head == &vol->heads[ODESS_HEAD_HUB_MIRROR])
		odess_stock_turn(&vol->space);
	segment = odess_segment_take(vol, &vol->ledger);
	head->address = segment == ODESS_NO_SEGMENT ? 0 : odess_segment_start(vol, segment);
	odess_unlock(&vol->lock);
	return head->address ? 0 : -EIO;
}

int odess_head_append(struct odess_volume *vol, struct odess_head *head, const void *item,
		      u64 *address)
{
	u32 bytes = odess_item_bytes(item);
	int r = 0;

	if (head->fill + bytes > odess_head_rest(vol, head))
		r = open_segment(vol, head);
	else if (head->fill + bytes > ODESS_HEAD_BUFFER_BYTES)
		r = write_blocks(vol, head, round_down(head->fill, ODESS_BLOCK_SIZE));
	if (r)
		return r;

	*address = head->address + head->fill;
	memcpy(head->buffer + head->fill, item, bytes);
	odess_item_bind(head->buffer + head->fill, *address);
	head->fill += bytes;
	return 0;
}
