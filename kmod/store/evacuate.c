// SPDX-License-Identifier: GPL-2.0
/*
 * Moving all that is live out of one segment. An item is live if a table points at it, so stale
 * and damaged ones are simply passed over; the segment's live bytes then tell if any was missed.
 * Only the holder of the role moves or removes chunks, so what is found live stays where it is.
 */
#include "reduce/content.h"
#include "store/io.h"
#include "store/item.h"
#include "store/volume.h"

/* Only while the cleaner's head is synced, as a checkpoint saves its position. */
static int make_room(struct odess_worker *w)
{
	struct odess_volume *vol = w->vol;

	if (vol->ledger.count >= ODESS_LEDGER_LONG)
		odess_ledger_settle(w);
	if (odess_has_room(vol, ODESS_FOR_CLEANER))
		return 0;
	if (!vol->tables.nr_dirty)
		return -ENOSPC;
	return odess_checkpoint(w) ?: -EAGAIN;
}

static int switch_entry(struct odess_worker *w, const struct odess_move *move)
{
	return make_room(w) ?:
		       odess_chunk_move(w, move->id, move->address, move->frame_bytes, move->cost);
}

/* Readers may follow an entry at once, so the frames are written first. */
static int finish_moves(struct odess_worker *w)
{
	struct odess_volume *vol = w->vol;
	struct odess_cleaner *cleaner = &vol->cleaner;
	u32 i;
	int r;

	odess_unlock(&vol->lock);
	r = odess_head_sync(vol, &vol->heads[ODESS_HEAD_CLEANER]);
	odess_lock(&vol->lock);
	/* An earlier write of these frames may have been the one that failed. */
	if (vol->failure)
		r = -EIO;

	for (i = 0; !r && i < cleaner->nr_moves; i++)
		r = odess_retry(switch_entry(w, &cleaner->moves[i]));
	cleaner->nr_moves = 0;
	return r;
}

/* Appends a sealed frame, whose records are all live. */
static int move_frame(struct odess_worker *w, const void *item, const struct odess_frame *frame)
{
	struct odess_volume *vol = w->vol;
	struct odess_cleaner *cleaner = &vol->cleaner;
	unsigned int i;
	u64 address;
	int r;

	odess_unlock(&vol->lock);
	r = odess_head_append(vol, &vol->heads[ODESS_HEAD_CLEANER], item, &address);
	odess_yield();
	odess_lock(&vol->lock);
	if (r)
		return r;

	odess_count(vol, cleaner_moved_bytes, odess_item_bytes(item));
	for (i = 0; i < frame->nr_records; i++)
		cleaner->moves[cleaner->nr_moves++] = (struct odess_move){
			.id = frame->records[i].id,
			.address = address,
			.frame_bytes = odess_item_bytes(item),
			.cost = frame->records[i].cost,
		};
	return cleaner->nr_moves > ODESS_MAX_MOVES - ODESS_FRAME_MAX_RECORDS ? finish_moves(w) : 0;
}

static int flush_packer(struct odess_worker *w, struct odess_packer *packer)
{
	struct odess_volume *vol = w->vol;
	struct odess_coder *coder;
	int r;

	if (!packer->frame.nr_records)
		return 0;

	odess_unlock(&vol->lock);
	coder = odess_coder_get(vol);
	odess_frame_build(&packer->frame, packer->content, packer->codec, coder->codec, vol->salt,
			  w->stage);
	odess_coder_put(coder);
	odess_lock(&vol->lock);

	r = move_frame(w, w->stage, &packer->frame);
	odess_frame_clear(&packer->frame);
	return r;
}

static int pack_record(struct odess_worker *w, const struct odess_record *record, const u8 *data,
		       u8 codec)
{
	struct odess_packer *packer = &w->vol->cleaner.packers[record->nr_bases != 0];
	u32 limit = odess_frame_limit(codec);
	int r = 0;

	if (packer->codec != codec || !odess_frame_has_room(&packer->frame, record->size, limit))
		r = flush_packer(w, packer);
	packer->codec = codec;
	memcpy(packer->content + packer->frame.content_bytes, data, record->size);
	odess_frame_add(&packer->frame, record);
	return r;
}

static int repack(struct odess_worker *w, u64 live, u8 codec)
{
	const struct odess_frame *frame = &w->frame;
	const u8 *data = w->content;
	unsigned int i;
	int r;

	odess_unlock(&w->vol->lock);
	r = odess_decode_frame(w, w->content);
	odess_lock(&w->vol->lock);
	if (r)
		return 0;

	for (i = 0; !r && i < frame->nr_records; data += frame->records[i++].size)
		if (live & BIT_ULL(i))
			r = pack_record(w, &frame->records[i], data, codec);
	return r;
}

/* Returns 1 if the chunk lives at @address. A dead one is reaped instead, if there is room. */
static int is_live(struct odess_worker *w, u64 id, u64 address)
{
	struct odess_disk_chunk chunk;
	int r = odess_chunk_get(w, id, &chunk);

	if (r || le64_to_cpu(chunk.address) != address)
		return r == -EAGAIN ? r : 0;
	if (!odess_has_room(w->vol, ODESS_FOR_CLEANER))
		return 1;
	r = odess_chunk_remove(w, id);
	return r == -EAGAIN ? r : r != 0;
}

static u64 live_records(struct odess_worker *w, u64 address)
{
	unsigned int i;
	u64 live = 0;

	for (i = 0; i < w->frame.nr_records; i++)
		if (odess_retry(is_live(w, w->frame.records[i].id, address)))
			live |= BIT_ULL(i);
	return live;
}

static bool is_incompressible(const struct odess_frame *frame)
{
	return frame->codec == ODESS_CODEC_NONE && frame->content_bytes == ODESS_BLOCK_SIZE &&
	       !frame->records[0].nr_bases &&
	       odess_texture_of(frame->payload, ODESS_BLOCK_SIZE) == ODESS_TEXTURE_NOISE;
}

/* Unless told otherwise a frame keeps its codec, so that its survivors take no more than it did. */
static u8 codec_for(struct odess_volume *vol, const struct odess_frame *frame,
		    const struct odess_goal *goal)
{
	u8 usual = odess_codec_for_option(odess_option(vol, ODESS_OPT_COMPRESSION));

	return goal->codec ?: frame->codec ?: usual;
}

/* Whether a frame with nothing dead in it would still gain from being packed anew. */
static bool wants_repacking(struct odess_volume *vol, const struct odess_frame *frame,
			    const struct odess_goal *goal)
{
	u8 codec = codec_for(vol, frame, goal);
	bool deltas = frame->records[0].nr_bases;

	if (is_incompressible(frame))
		return false;
	if (goal->codec && frame->codec != goal->codec)
		return true;
	return (deltas || goal->merge) && frame->nr_records <= ODESS_FRAME_MAX_RECORDS / 2 &&
	       frame->content_bytes <= odess_frame_limit(codec) / 2;
}

static int evacuate_frame(struct odess_worker *w, void *item, u64 address,
			  const struct odess_goal *goal)
{
	struct odess_frame *frame = &w->frame;
	u64 live;

	if (odess_frame_parse(frame, item))
		return 0;
	live = live_records(w, address);
	if (!live)
		return 0;
	if (live != odess_first_bits(frame->nr_records) || wants_repacking(w->vol, frame, goal))
		return repack(w, live, codec_for(w->vol, frame, goal));

	odess_item_bind(item, address);
	return move_frame(w, item, frame);
}

/* A live page is only made dirty: the next checkpoint writes it elsewhere. */
static int evacuate_page(struct odess_worker *w, const void *item, u64 address,
			 struct odess_victim *victim)
{
	struct odess_volume *vol = w->vol;
	struct odess_disk_pointer pointer;
	struct odess_page_id id;
	int r = make_room(w);

	if (r || odess_page_identify(item, &id))
		return r;
	if (!vol->tables.nr_dirty && odess_room(vol, ODESS_FOR_CLEANER) < vol->cleaner.min_room)
		return -ENOSPC;
	r = odess_table_pointer(w, id, &pointer);
	if (!r && (le64_to_cpu(pointer.address[0]) == address ||
		   le64_to_cpu(pointer.address[1]) == address)) {
		r = odess_table_touch(w, id);
		victim->emptied &= r != 0;
	}
	return r == -EAGAIN ? r : 0;
}

static struct odess_scan scan_of(struct odess_volume *vol, u32 segment)
{
	return (struct odess_scan){
		.at = vol->cleaner.segment,
		.end = vol->cleaner.segment + vol->segment_bytes,
		.address = odess_segment_start(vol, segment),
		.salt = vol->salt,
	};
}

static struct odess_disk_item *next_item(struct odess_volume *vol, struct odess_scan *scan,
					 u64 *address)
{
	struct odess_disk_item *item;

	odess_unlock(&vol->lock);
	item = odess_scan_next(scan, address);
	odess_lock(&vol->lock);
	return item;
}

/* For a segment that is too full to be cleaned for its own sake. */
static bool is_worth_repacking(struct odess_worker *w, u32 segment, const struct odess_goal *goal)
{
	struct odess_scan scan = scan_of(w->vol, segment);
	struct odess_disk_item *item;
	u32 bytes = 0;
	u64 address;

	while ((item = next_item(w->vol, &scan, &address)))
		if (!odess_frame_parse(&w->frame, item) && wants_repacking(w->vol, &w->frame, goal))
			bytes += odess_item_bytes(item);
	return bytes > (goal->codec ? w->vol->segment_bytes / 64 : w->vol->segment_bytes / 2);
}

static int evacuate_items(struct odess_worker *w, struct odess_victim *victim,
			  const struct odess_goal *goal)
{
	struct odess_volume *vol = w->vol;
	struct odess_scan scan = scan_of(vol, victim->segment);
	struct odess_disk_item *item;
	u64 address;
	int r = 0;

	while (!r && (item = next_item(vol, &scan, &address))) {
		if (item->type == ODESS_ITEM_FRAME) {
			r = evacuate_frame(w, item, address, goal);
		} else if (item->type == ODESS_ITEM_PAGE) {
			r = vol->cleaner.nr_moves ? finish_moves(w) : 0;
			r = r ?: odess_retry(evacuate_page(w, item, address, victim));
		}
	}
	return r;
}

/* Fails only if the whole device is out, so that the segment is not to blame. */
static int read_victim(struct odess_worker *w, u32 segment)
{
	struct odess_volume *vol = w->vol;
	u64 start = odess_segment_start(vol, segment);
	u8 *buffer = vol->cleaner.segment;
	int r;

	odess_unlock(&vol->lock);
	r = odess_transfer(vol, ODESS_IO_READ, start, buffer, vol->segment_bytes);
	if (r && !odess_ping(vol, w->stage))
		r = odess_salvage(vol, start, buffer, vol->segment_bytes) ?
			    odess_ping(vol, w->stage) :
			    0;
	odess_lock(&vol->lock);
	return r;
}

int odess_evacuate(struct odess_worker *w, struct odess_victim *victim,
		   const struct odess_goal *goal)
{
	struct odess_volume *vol = w->vol;
	struct odess_cleaner *cleaner = &vol->cleaner;
	unsigned int i;
	/* The victim's last commits may not have reached the device. */
	int r = odess_journal_drain(vol) ?: read_victim(w, victim->segment);

	if (r)
		return r;
	if (victim->live_bytes > goal->max_live && !is_worth_repacking(w, victim->segment, goal))
		return -EALREADY;

	victim->emptied = true;
	r = evacuate_items(w, victim, goal);
	for (i = 0; i < ARRAY_SIZE(cleaner->packers); i++) {
		r = r ?: flush_packer(w, &cleaner->packers[i]);
		odess_frame_clear(&cleaner->packers[i].frame);
	}
	r = finish_moves(w) ?: r;
	if (r == -ENOSPC || vol->failure) {
		victim->emptied = false;
		return r;
	}
	return 0;
}
