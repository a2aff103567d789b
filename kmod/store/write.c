// SPDX-License-Identifier: GPL-2.0
/* The stages of a write: zero, duplicate, similar, compress; then apply.c. */
#include "reduce/content.h"
#include "store/item.h"
#include "store/volume.h"

/* After this many attempts, a batch stops relying on chunks that keep going away. */
#define SHARING_ATTEMPTS 3

static_assert(ODESS_BATCH_BLOCKS * (ODESS_BLOCK_SIZE + ODESS_RECORD_OVERHEAD) <= ODESS_STAGE_BYTES);

void odess_batch_begin(struct odess_worker *w, u64 block, u32 count)
{
	struct odess_volume *vol = w->vol;
	struct odess_batch *batch = &w->batch;

	batch->block = block;
	batch->count = count;
	batch->written = odess_first_bits(count);
	batch->fresh = 0;
	batch->twins = 0;
	batch->guarded = 0;
	batch->keyed = false;
	batch->nr_frames = 0;
	batch->frame_bytes = 0;
	batch->vital = false;
	batch->unpinning = false;
	batch->detect_zero = odess_option(vol, ODESS_OPT_ZERO);
	batch->dedup = odess_option(vol, ODESS_OPT_DEDUP);
	batch->delta = odess_option(vol, ODESS_OPT_DELTA);
	batch->codec = odess_codec_for_option(odess_option(vol, ODESS_OPT_COMPRESSION));
}

static bool find_twin(struct odess_worker *w, unsigned int i)
{
	struct odess_batch *batch = &w->batch;
	unsigned int earlier;

	odess_for_each_slot(earlier, batch->fresh) {
		if (batch->slots[earlier].record.fingerprint ==
			    batch->slots[i].record.fingerprint &&
		    odess_is_equal(odess_slot_data(w, earlier), odess_slot_data(w, i),
				   ODESS_BLOCK_SIZE)) {
			batch->slots[i].twin = earlier;
			return true;
		}
	}
	return false;
}

static void classify(struct odess_worker *w)
{
	struct odess_batch *batch = &w->batch;
	unsigned int i;

	odess_for_each_slot(i, batch->written) {
		struct odess_slot *slot = &batch->slots[i];
		const u8 *data = odess_slot_data(w, i);

		*slot = (struct odess_slot){
			.record.id = ODESS_ZERO,
			.record.home = batch->block + i,
			.record.size = ODESS_BLOCK_SIZE,
			.old = slot->old,
		};
		if (batch->detect_zero && odess_is_zero(data, ODESS_BLOCK_SIZE))
			continue;

		slot->record.fingerprint = odess_fingerprint(w->vol, data);
		odess_hints_prefetch(w->vol, ODESS_HINT_FINGERPRINT, slot->record.fingerprint);
		if (batch->dedup && find_twin(w, i))
			batch->twins |= BIT_ULL(i);
		else
			batch->fresh |= BIT_ULL(i);
	}
}

static int note_old_ids(struct odess_worker *w)
{
	struct odess_batch *batch = &w->batch;
	unsigned int i;
	int r = 0;

	odess_for_each_slot(i, batch->written & ~batch->guarded)
		r = r ?: odess_retry(odess_map_get(w, batch->block + i, &batch->slots[i].old));
	return r;
}

static int assign_ids(struct odess_worker *w)
{
	struct odess_volume *vol = w->vol;
	struct odess_batch *batch = &w->batch;
	unsigned int i;

	if (vol->next_chunk + ODESS_BATCH_BLOCKS > ODESS_CHUNK_LIMIT)
		return -ENOSPC;

	batch->first_id = vol->next_chunk;
	odess_for_each_slot(i, batch->fresh)
		batch->slots[i].record.id = vol->next_chunk++;
	odess_for_each_slot(i, batch->twins)
		batch->slots[i].record.id = batch->slots[batch->slots[i].twin].record.id;
	vol->journal.work += hweight64(batch->fresh) * ODESS_CHUNK_WORK;
	return 0;
}

/* Whole blocks that lie side by side are compressed where they are. */
static const u8 *gather(struct odess_worker *w, u64 slots)
{
	unsigned int i, first = __ffs64(slots);
	u8 *at = w->content;

	if (slots >> first == odess_first_bits(w->frame.content_bytes / ODESS_BLOCK_SIZE) ||
	    w->frame.nr_records == 1)
		return odess_slot_data(w, first);

	odess_for_each_slot(i, slots) {
		memcpy(at, odess_slot_data(w, i), w->batch.slots[i].record.size);
		at += w->batch.slots[i].record.size;
	}
	return w->content;
}

/* Makes one frame of the first of @slots and as many more as fit. Returns those that are left. */
static u64 pack_frame(struct odess_worker *w, u64 slots, u8 codec, struct odess_coder *coder)
{
	struct odess_batch *batch = &w->batch;
	struct odess_frame *frame = &w->frame;
	u32 limit = odess_frame_limit(codec);
	unsigned int i, n = 0;
	u64 taken = 0;

	odess_frame_clear(frame);
	odess_for_each_slot(i, slots) {
		if (!odess_frame_has_room(frame, batch->slots[i].record.size, limit))
			break;
		odess_frame_add(frame, &batch->slots[i].record);
		taken |= BIT_ULL(i);
	}

	batch->frame_bytes += odess_frame_build(frame, gather(w, taken), codec, coder->codec,
						w->vol->salt, w->stage + batch->frame_bytes);
	batch->frame_slots[batch->nr_frames++] = taken;
	odess_for_each_slot(i, taken)
		batch->slots[i].record.cost = frame->records[n++].cost;
	return slots & ~taken;
}

static void pack_frames(struct odess_worker *w, u64 slots, u8 codec)
{
	while (slots) {
		struct odess_coder *coder = odess_coder_get(w->vol);

		slots = pack_frame(w, slots, codec, coder);
		odess_coder_put(coder);
	}
}

/* Deltas go last, so that replay never meets one before its base. */
static void compress(struct odess_worker *w)
{
	struct odess_batch *batch = &w->batch;
	u64 deltas = 0, textures[ODESS_TEXTURE_NOISE + 1] = {};
	unsigned int i;

	odess_for_each_slot(i, batch->fresh) {
		if (batch->slots[i].record.nr_bases)
			deltas |= BIT_ULL(i);
		else
			textures[odess_texture_of(odess_slot_data(w, i), ODESS_BLOCK_SIZE)] |=
				BIT_ULL(i);
	}
	pack_frames(w, textures[ODESS_TEXTURE_NOISE], ODESS_CODEC_NONE);
	pack_frames(w, textures[ODESS_TEXTURE_PADDED_NOISE],
		    min_t(u8, batch->codec, ODESS_CODEC_LZ4));
	pack_frames(w, textures[ODESS_TEXTURE_ORDINARY], batch->codec);
	pack_frames(w, deltas, batch->codec);

	odess_count(w->vol, index_hits, hweight64(deltas));
	odess_count(w->vol, index_misses, hweight64(batch->fresh & ~deltas));
}

static void publish_hints(struct odess_worker *w)
{
	unsigned int i;

	odess_for_each_slot(i, w->batch.fresh) {
		const struct odess_slot *slot = &w->batch.slots[i];

		odess_hints_add(w->vol, slot->record.id, slot->record.fingerprint,
				slot->record.nr_bases ? NULL : slot->keys);
	}
}

static int reduce_and_apply(struct odess_worker *w)
{
	struct odess_volume *vol = w->vol;
	struct odess_batch *batch = &w->batch;
	int r = note_old_ids(w);

	if (!r && batch->fresh && batch->dedup)
		odess_find_duplicates(w);
	r = r ?: assign_ids(w);
	if (r || !batch->fresh)
		return r ?: odess_batch_apply(w);

	if (batch->delta)
		odess_find_deltas(w);
	odess_unlock(&vol->lock);
	compress(w);
	odess_lock(&vol->lock);

	r = odess_batch_apply(w);
	if (!r) {
		odess_unlock(&vol->lock);
		publish_hints(w);
		odess_lock(&vol->lock);
	}
	return r;
}

/* Called without the lock, and returns with it. */
static int store_unlocked(struct odess_worker *w)
{
	int r;

	classify(w);
	/* A lone block has no other work to do while its buckets of the index come from memory. */
	if (w->batch.count == 1 && w->batch.delta)
		odess_compute_keys(w);
	odess_yield();
	odess_lock(&w->vol->lock);
	r = reduce_and_apply(w);
	odess_claims_release(w);
	return r;
}

int odess_batch_store(struct odess_worker *w)
{
	odess_unlock(&w->vol->lock);
	return store_unlocked(w);
}

static int keep_old_block(void *context, u64 block, u64 id, const u8 *data, int error)
{
	struct odess_worker *w = context;
	unsigned int i = block - w->batch.block;

	if (!error) {
		memcpy(odess_slot_data(w, i), data, ODESS_BLOCK_SIZE);
		w->batch.slots[i].old = id;
	}
	return error;
}

int odess_batch_load(struct odess_worker *w, u64 mask)
{
	w->batch.guarded |= mask;
	return mask ? odess_read_blocks(w, w->batch.block, mask, keep_old_block, w) : 0;
}

/* The blocks that the window covers only in part. */
static u64 partial_blocks(const struct odess_request *window)
{
	u64 mask = window->offset % ODESS_BLOCK_SIZE ? 1 : 0;

	if ((window->offset + window->bytes) % ODESS_BLOCK_SIZE)
		mask |= BIT_ULL(odess_request_blocks(window) - 1);
	return mask;
}

/*
 * Part of a block is written by reading the rest, and starting over if the block changed before
 * the batch took effect. One of any two rivals wins, so together they make progress.
 */
int odess_write_window(struct odess_worker *w, struct odess_request *window)
{
	struct odess_batch *batch = &w->batch;
	unsigned int lost_chunks = 0;
	int r;

	do {
		odess_batch_begin(w, window->offset / ODESS_BLOCK_SIZE,
				  odess_request_blocks(window));
		batch->vital = window->flags & ODESS_WRITE_VITAL;
		if (lost_chunks >= SHARING_ATTEMPTS) {
			batch->dedup = false;
			batch->delta = false;
		}
		r = odess_check_writable(w->vol) ?: odess_batch_load(w, partial_blocks(window));
		if (r)
			break;

		odess_unlock(&w->vol->lock);
		window->copy(window->context, window->offset,
			     w->data + window->offset % ODESS_BLOCK_SIZE, window->bytes);
		r = store_unlocked(w);
		lost_chunks += r == -EIDRM;
	} while (r == -ESTALE || r == -EIDRM);
	return r;
}

int odess_write(struct odess_volume *vol, u64 offset, u64 bytes, odess_copy_fn copy, void *context,
		unsigned int flags)
{
	struct odess_request request = {
		.offset = offset,
		.bytes = bytes,
		.copy = copy,
		.context = context,
		.flags = flags,
	};

	odess_count(vol, written_bytes, bytes);
	return odess_serve(vol, &request, odess_write_window);
}

static void copy_from_flat(void *context, u64 offset, void *buffer, size_t bytes)
{
	const struct odess_flat *flat = context;

	memcpy(buffer, flat->buffer + (offset - flat->offset), bytes);
}

int odess_pwrite(struct odess_volume *vol, const void *buffer, u64 bytes, u64 offset)
{
	struct odess_flat flat = { .buffer = (u8 *)buffer, .offset = offset };

	return odess_write(vol, offset, bytes, copy_from_flat, &flat, 0);
}
