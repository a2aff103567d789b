// SPDX-License-Identifier: GPL-2.0
/* Discard and clone: changes to the map alone. */
#include "store/volume.h"

/* The blocks from @block to the end of its window, or to @end. */
static u32 window_blocks(u64 block, u64 end)
{
	return min(end, round_up(block + 1, ODESS_BATCH_BLOCKS)) - block;
}

static int unmap(struct odess_worker *w, u64 block, u64 end)
{
	struct odess_batch *batch = &w->batch;
	u64 resume;
	int r;

	while (!(r = odess_map_next(w, &block, end, false, &resume))) {
		unsigned int i;

		odess_batch_begin(w, block, window_blocks(block, end));
		for (i = 0; i < batch->count; i++)
			batch->slots[i].record.id = ODESS_UNMAPPED;
		r = odess_batch_apply(w);
		if (r)
			return r;
		block += batch->count;
		odess_pause(w->vol);
	}
	return r == -ENOENT ? 0 : r;
}

static void copy_zeros(void *context, u64 offset, void *buffer, size_t bytes)
{
	memset(buffer, 0, bytes);
}

static int zero_part_of_block(struct odess_worker *w, u64 offset, u64 end)
{
	struct odess_request window = {
		.offset = offset,
		.bytes = end - offset,
		.copy = copy_zeros,
		.flags = ODESS_WRITE_VITAL,
	};
	u64 id;
	int r;

	if (offset >= end)
		return 0;
	r = odess_retry(odess_map_get(w, offset / ODESS_BLOCK_SIZE, &id));
	return r || id < ODESS_LOST ? r : odess_write_window(w, &window);
}

static int discard(struct odess_worker *w, u64 offset, u64 end)
{
	u64 first = round_up(offset, ODESS_BLOCK_SIZE), last;
	int r;

	/* The last block may reach past the end of the volume, where it holds zeros. */
	if (end == w->vol->logical_bytes)
		end = round_up(end, ODESS_BLOCK_SIZE);
	first = min(first, end);
	last = max(round_down(end, ODESS_BLOCK_SIZE), first);

	/* Whole blocks first, as the rest may need the space that they give. */
	r = unmap(w, DIV_ROUND_UP(first, ODESS_BLOCK_SIZE), last / ODESS_BLOCK_SIZE);
	r = r ?: zero_part_of_block(w, offset, first);
	return r ?: zero_part_of_block(w, last, end);
}

int odess_discard(struct odess_volume *vol, u64 offset, u64 bytes)
{
	int r = odess_check_range(vol, offset, bytes);
	struct odess_worker *w;

	if (r || !bytes)
		return r;
	odess_count(vol, discarded_bytes, bytes);

	odess_lock(&vol->lock);
	w = odess_worker_get(vol);
	r = odess_check_writable(vol) ?: discard(w, offset, offset + bytes);
	odess_worker_put(w);
	odess_unlock(&vol->lock);
	return odess_public_error(r);
}

static int share_window(struct odess_worker *w, u64 from, u64 to, u32 count)
{
	unsigned int i;
	int r = 0;

	odess_batch_begin(w, to, count);
	for (i = 0; !r && i < count; i++)
		r = odess_retry(odess_map_get(w, from + i, &w->batch.slots[i].record.id));
	return r ?: odess_batch_apply(w);
}

/* For chunks that went away meanwhile, or that are shared as often as can be counted. */
static int copy_window(struct odess_worker *w, u64 from, u64 to, u32 count)
{
	int r;

	do {
		odess_batch_begin(w, from, count);
		r = odess_batch_load(w, odess_first_bits(count));
		if (r)
			return r;
		odess_batch_begin(w, to, count);
		r = odess_batch_store(w);
	} while (r == -EIDRM);
	return r;
}

static int clone_blocks(struct odess_worker *w, u64 from, u64 to, u64 end)
{
	while (from < end) {
		u64 next = from, resume;
		int r = odess_map_next(w, &next, end, false, &resume);
		u32 count;

		if (r == -ENOENT)
			return unmap(w, to, to + (end - from));
		r = r ?: unmap(w, to, to + (next - from));
		if (r)
			return r;

		to += next - from;
		count = window_blocks(to, to + (end - next));
		r = share_window(w, next, to, count);
		if (r == -EIDRM)
			r = copy_window(w, next, to, count);
		if (r)
			return r;
		from = next + count;
		to += count;
		odess_pause(w->vol);
	}
	return 0;
}

int odess_clone(struct odess_volume *vol, u64 from, u64 to, u64 bytes)
{
	struct odess_worker *w;
	int r;

	if (odess_check_range(vol, from, bytes) || odess_check_range(vol, to, bytes) ||
	    (from | to | bytes) % ODESS_BLOCK_SIZE || max(from, to) - min(from, to) < bytes)
		return -EINVAL;

	odess_lock(&vol->lock);
	w = odess_worker_get(vol);
	r = odess_check_writable(vol);
	if (!r)
		r = clone_blocks(w, from / ODESS_BLOCK_SIZE, to / ODESS_BLOCK_SIZE,
				 (from + bytes) / ODESS_BLOCK_SIZE);
	odess_worker_put(w);
	odess_unlock(&vol->lock);
	return odess_public_error(r);
}
