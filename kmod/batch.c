// SPDX-License-Identifier: GPL-2.0
/* Cuts and merges bios into the engine's windows, and copies their data. */
#include <linux/device-mapper.h>
#include <linux/highmem.h>

#include "batch.h"

static struct bio_progress *progress_of(struct bio *bio)
{
	return dm_per_bio_data(bio, sizeof(struct bio_progress));
}

void bio_batch_prepare(struct bio *bio)
{
	atomic_set(&progress_of(bio)->pending, 1);
}

static unsigned int write_flags(const struct bio *bio)
{
	return bio->bi_opf & (REQ_META | REQ_SWAP) ? ODESS_WRITE_VITAL : 0;
}

static bool continues(const struct bio_batch *batch, const struct bio *bio)
{
	const struct bio_part *first = batch->parts;

	return bio && batch->nr_parts < ARRAY_SIZE(batch->parts) &&
	       iter_offset(&bio->bi_iter) == iter_offset(&first->iter) + batch->bytes &&
	       bio_op(bio) == bio_op(first->bio) && write_flags(bio) == write_flags(first->bio);
}

/* A bio that is longer than @room stays at the front, with its iterator moved on. */
static void take_part(struct bio_batch *batch, struct bio_list *bios, unsigned int room)
{
	struct bio_part *part = &batch->parts[batch->nr_parts++];
	struct bio *bio = bio_list_peek(bios);

	part->bio = bio;
	part->iter = bio->bi_iter;
	if (part->iter.bi_size > room) {
		part->iter.bi_size = room;
		bio_advance_iter(bio, &bio->bi_iter, room);
		atomic_inc(&progress_of(bio)->pending);
	} else {
		bio_list_pop(bios);
	}
	batch->bytes += part->iter.bi_size;
}

static bool overlaps(const struct bvec_iter *iter, u64 offset, unsigned int bytes)
{
	return offset < iter_offset(iter) + iter->bi_size && iter_offset(iter) < offset + bytes;
}

static bool is_whole_blocks(const struct bvec_iter *iter)
{
	return IS_ALIGNED(iter_offset(iter) | iter->bi_size, ODESS_BLOCK_SIZE);
}

/* Copies find their part by its offset, so no two may overlap. */
static bool can_join(const struct bio_batch *batch, const struct bio *bio, unsigned int share)
{
	const struct bio_part *part;

	if (!bio || bio_op(bio) != REQ_OP_READ || !is_whole_blocks(&bio->bi_iter) ||
	    batch->bytes + (u64)bio->bi_iter.bi_size > share)
		return false;
	for (part = batch->parts; part < batch->parts + batch->nr_parts; part++)
		if (!is_whole_blocks(&part->iter) ||
		    overlaps(&part->iter, iter_offset(&bio->bi_iter), bio->bi_iter.bi_size))
			return false;
	return true;
}

void bio_batch_take(struct bio_batch *batch, struct bio_list *bios, unsigned int share)
{
	u64 offset = iter_offset(&bio_list_peek(bios)->bi_iter);
	unsigned int room = ODESS_BATCH_BYTES - offset % ODESS_BATCH_BYTES;

	batch->nr_parts = 0;
	batch->bytes = 0;
	do
		take_part(batch, bios, room - batch->bytes);
	while (batch->bytes < room && continues(batch, bio_list_peek(bios)));

	batch->scattered = false;
	while (can_join(batch, bio_list_peek(bios), share)) {
		take_part(batch, bios, ODESS_BATCH_BYTES);
		batch->scattered = true;
	}
}

static void seek(struct bio_batch *batch, u64 offset)
{
	struct bio_part *part = batch->parts;

	while (!overlaps(&part->iter, offset, 1))
		part++;
	batch->cursor_part = part;
	batch->cursor = part->iter;
	bio_advance_iter(part->bio, &batch->cursor, offset - iter_offset(&part->iter));
}

/* Copies at the cursor, up to the end of a page or of the part. Returns the length. */
static size_t copy_at_cursor(struct bio_batch *batch, void *buffer, size_t bytes)
{
	struct bio *bio = batch->cursor_part->bio;
	struct bio_vec vec = bio_iter_iovec(bio, batch->cursor);

	vec.bv_len = min_t(size_t, vec.bv_len, bytes);
	if (bio_op(bio) == REQ_OP_READ)
		memcpy_to_bvec(&vec, buffer);
	else
		memcpy_from_bvec(buffer, &vec);
	bio_advance_iter_single(bio, &batch->cursor, vec.bv_len);
	return vec.bv_len;
}

static void copy(void *context, u64 offset, void *buffer, size_t bytes)
{
	struct bio_batch *batch = context;
	size_t done;

	if (iter_offset(&batch->cursor) != offset)
		batch->cursor.bi_size = 0;
	for (done = 0; done < bytes; done += copy_at_cursor(batch, buffer + done, bytes - done))
		if (!batch->cursor.bi_size)
			seek(batch, offset + done);
}

static int call_engine(struct bio_batch *batch, struct odess_volume *vol,
		       const struct bio_part *first, unsigned int bytes)
{
	u64 offset = iter_offset(&first->iter);

	batch->cursor.bi_size = 0;
	switch (bio_op(first->bio)) {
	case REQ_OP_READ:
		return odess_read(vol, offset, bytes, copy, batch);
	case REQ_OP_WRITE:
		return odess_write(vol, offset, bytes, copy, batch, write_flags(first->bio));
	default:
		return odess_discard(vol, offset, bytes);
	}
}

static int read_scattered(struct bio_batch *batch, struct odess_volume *vol)
{
	const struct bio_part *part;
	unsigned int count = 0, done;

	for (part = batch->parts; part < batch->parts + batch->nr_parts; part++)
		for (done = 0; done < part->iter.bi_size; done += ODESS_BLOCK_SIZE)
			batch->blocks[count++] = (iter_offset(&part->iter) + done) /
						 ODESS_BLOCK_SIZE;
	batch->cursor.bi_size = 0;
	return odess_read_scattered(vol, batch->blocks, count, copy, batch);
}

blk_status_t odess_blk_status(int error)
{
	if (!error)
		return BLK_STS_OK;
	return error == -ENOSPC ? BLK_STS_NOSPC : BLK_STS_IOERR;
}

void bio_batch_run(struct bio_batch *batch, struct odess_volume *vol, struct bio_list *finished)
{
	int error = batch->scattered ? read_scattered(batch, vol) :
				       call_engine(batch, vol, batch->parts, batch->bytes);
	/* A bio must not fail for its neighbour's sake. */
	bool one_by_one = error && batch->nr_parts > 1;
	struct bio_part *part;

	for (part = batch->parts; part < batch->parts + batch->nr_parts; part++) {
		if (one_by_one)
			error = call_engine(batch, vol, part, part->iter.bi_size);
		if (error)
			WRITE_ONCE(part->bio->bi_status, odess_blk_status(error));
		if (atomic_dec_and_test(&progress_of(part->bio)->pending))
			bio_list_add(finished, part->bio);
	}
}
