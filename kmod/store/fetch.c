// SPDX-License-Identifier: GPL-2.0
#include "store/io.h"
#include "store/item.h"
#include "store/volume.h"

/* Reading a gap this small costs less than another request. */
#define MAX_GAP 8192U

static_assert(ODESS_STAGE_BYTES >= ODESS_ITEM_BUFFER_BYTES(ODESS_FRAME_MAX_BYTES));

void odess_fetch_begin(struct odess_worker *w)
{
	w->fetch.epoch = w->vol->readers.epoch;
	w->fetch.nr_wants = 0;
}

void odess_fetch_release(struct odess_worker *w)
{
	struct odess_frame_cache *cache = &w->vol->frames;

	w->fetch.held = NULL;
	if (!w->fetch.cached)
		return;
	odess_lock(&cache->lock);
	odess_frame_put(cache, w->fetch.cached);
	odess_unlock(&cache->lock);
	w->fetch.cached = NULL;
}

void odess_fetch_end(struct odess_worker *w)
{
	struct odess_readers *readers = &w->vol->readers;

	odess_warn_on(w->fetch.held);
	w->fetch.epoch = 0;
	if (readers->draining)
		odess_cond_broadcast(&readers->drained);
}

void odess_readers_drain(struct odess_volume *vol)
{
	struct odess_readers *readers = &vol->readers;
	u32 i;

	readers->epoch++;
	readers->draining = true;
	for (i = 0; i < vol->plan.nr_workers; i++) {
		const struct odess_fetch *fetch = &vol->workers[i].fetch;

		while (fetch->epoch && fetch->epoch < readers->epoch)
			odess_cond_wait(&readers->drained, &vol->lock);
	}
	readers->draining = false;
}

static struct odess_want *find_want(struct odess_fetch *fetch, const struct odess_place *place)
{
	unsigned int i = fetch->nr_wants;

	while (i--)
		if (fetch->wants[i].address == place->address &&
		    fetch->wants[i].bytes == place->bytes)
			return &fetch->wants[i];
	return NULL;
}

static struct odess_want *add_want(struct odess_fetch *fetch, const struct odess_place *place)
{
	struct odess_want *want = find_want(fetch, place);

	if (want)
		return want;
	want = &fetch->wants[fetch->nr_wants];
	*want = (struct odess_want){ .address = place->address, .bytes = place->bytes };
	if (fetch->nr_wants < ODESS_MAX_WANTS)
		fetch->nr_wants++;
	return want;
}

void odess_fetch_want_base(struct odess_worker *w, const struct odess_place *place)
{
	add_want(&w->fetch, place)->keep = true;
}

static void want_record(struct odess_fetch *fetch, const struct odess_recipe *recipe)
{
	struct odess_want *want = add_want(fetch, &recipe->record);

	/* Only one frame is held, and a delta's bases take its place. */
	want->keep |= recipe->nr_bases || want + 1 != fetch->wants + fetch->nr_wants;
	want->uses++;
}

int odess_fetch_resolve(struct odess_worker *w, u64 id, struct odess_recipe *recipe)
{
	struct odess_disk_chunk chunk, base;
	int r = odess_chunk_get(w, id, &chunk);
	unsigned int b;

	if (r)
		return r;
	for (b = 0; b < chunk.nr_bases; b++) {
		r = odess_chunk_get(w, le64_to_cpu(chunk.bases[b]), &base);
		if (r)
			return r;
		recipe->bases[b] = odess_place_of(le64_to_cpu(chunk.bases[b]), &base);
		odess_fetch_want_base(w, &recipe->bases[b]);
	}
	recipe->record = odess_place_of(id, &chunk);
	recipe->fingerprint = le64_to_cpu(chunk.fingerprint);
	recipe->nr_bases = chunk.nr_bases;
	want_record(&w->fetch, recipe);
	return 0;
}

/* Gives the want to an extent that it is close to, or to a new one, if @room allows. */
static void plan_read(struct odess_worker *w, struct odess_want *want, u32 *room)
{
	struct odess_fetch *fetch = &w->fetch;
	u64 start = round_down(want->address, w->vol->alignment);
	u64 end = round_up(want->address + want->bytes, w->vol->alignment);
	struct odess_extent *extent = fetch->extents;
	u64 had = 0;

	for (; extent < fetch->extents + fetch->nr_extents; extent++) {
		if (start <= extent->end + MAX_GAP && extent->start <= end + MAX_GAP) {
			had = extent->end - extent->start;
			start = min(start, extent->start);
			end = max(end, extent->end);
			break;
		}
	}
	if (end - start - had > *room || extent == fetch->extents + ODESS_MAX_EXTENTS)
		return;

	*room -= end - start - had;
	extent->start = start;
	extent->end = end;
	fetch->nr_extents += !had;
	want->extent = extent - fetch->extents + 1;
}

/* Extents fill the stage from its start, and copies from the journal from its end, at @top. */
static void plan_want(struct odess_worker *w, struct odess_want *want, u32 *room, u8 **top)
{
	const u8 *unwritten = odess_journal_find(w->vol, want->address, want->bytes);

	if (!unwritten) {
		plan_read(w, want, room);
	} else if (want->bytes <= *room) {
		*room -= want->bytes;
		*top -= want->bytes;
		want->staged = memcpy(*top, unwritten, want->bytes);
	}
}

static void plan_reads(struct odess_worker *w, struct odess_want *needed)
{
	struct odess_volume *vol = w->vol;
	struct odess_fetch *fetch = &w->fetch;
	struct odess_want *want, *end = fetch->wants + fetch->nr_wants;
	u8 *top = w->stage + ODESS_STAGE_BYTES;
	u32 room = ODESS_STAGE_BYTES;

	odess_lock(&vol->frames.lock);
	for (want = fetch->wants; want < end; want++) {
		want->served = want->served || odess_frame_is_cached(&vol->frames, want->address);
		want->staged = NULL;
	}
	odess_unlock(&vol->frames.lock);

	fetch->nr_extents = 0;
	odess_lock(&vol->lock);
	plan_want(w, needed, &room, &top);
	for (want = fetch->wants; want < end; want++)
		if (!want->served && want != needed)
			plan_want(w, want, &room, &top);
	odess_unlock(&vol->lock);
}

static void deliver(struct odess_fetch *fetch, struct odess_want *want)
{
	const struct odess_extent *extent;

	if (!want->extent)
		return;
	extent = &fetch->extents[want->extent - 1];
	want->extent = 0;
	if (extent->result)
		want->served = true;
	else
		want->staged = extent->buffer + (want->address - extent->start);
}

/* Refills the stage with @needed and as many of the frames still to come as it holds. */
static void stage_frames(struct odess_worker *w, struct odess_want *needed)
{
	struct odess_fetch *fetch = &w->fetch;
	struct odess_extent *extent, *end;
	u8 *buffer = w->stage;
	unsigned int i;

	plan_reads(w, needed);
	end = fetch->extents + fetch->nr_extents;
	for (extent = fetch->extents; extent < end; extent++) {
		extent->buffer = buffer;
		buffer += extent->end - extent->start;
		odess_submit(w->vol, &extent->io, ODESS_IO_READ, extent->start, extent->buffer,
			     extent->end - extent->start);
	}
	for (extent = fetch->extents; extent < end; extent++)
		extent->result = odess_complete(w->vol, &extent->io, ODESS_IO_READ);

	deliver(fetch, needed);
	for (i = 0; i < fetch->nr_wants; i++)
		deliver(fetch, &fetch->wants[i]);
}

static int read_frame(struct odess_worker *w, struct odess_want *want, const u8 **item)
{
	struct odess_fetch *fetch = &w->fetch;
	unsigned int i;

	if (!want->staged)
		stage_frames(w, want);
	want->served = true;
	*item = want->staged;
	if (*item)
		return odess_item_is_valid(*item, want->bytes, want->address, w->vol->salt) ?
			       0 :
			       odess_damage(w->vol);

	/* The error may have been a neighbour's, or a passing one. */
	for (i = 0; i < fetch->nr_wants; i++)
		fetch->wants[i].staged = NULL;
	return odess_read_item(w->vol, want->address, want->bytes, w->stage, item);
}

int odess_decode_frame(struct odess_worker *w, u8 *content)
{
	struct odess_coder *coder = odess_coder_get(w->vol);
	int r = odess_frame_decode(&w->frame, coder->codec, content);

	odess_coder_put(coder);
	return r ? odess_damage(w->vol) : 0;
}

static int decode_into_cache(struct odess_worker *w, u64 address)
{
	struct odess_frame_cache *cache = &w->vol->frames;
	struct odess_cached_frame *frame;
	int r;

	odess_lock(&cache->lock);
	frame = odess_frame_take(cache, w->frame.content_bytes);
	odess_unlock(&cache->lock);
	w->fetch.cached = frame;

	r = odess_decode_frame(w, frame->buffer);
	if (r)
		return r;
	odess_decoded_fill(&frame->decoded, address, &w->frame, frame->buffer);

	odess_lock(&cache->lock);
	odess_frame_publish(cache, frame);
	odess_unlock(&cache->lock);
	w->fetch.held = &frame->decoded;
	return 0;
}

static int hold_frame(struct odess_worker *w, const struct odess_place *place)
{
	struct odess_frame_cache *cache = &w->vol->frames;
	struct odess_fetch *fetch = &w->fetch;
	struct odess_want *want;
	const u8 *item, *content = w->content;
	int r;

	odess_lock(&cache->lock);
	odess_frame_put(cache, fetch->cached);
	fetch->cached = odess_frame_get(cache, place->address, place->id);
	odess_unlock(&cache->lock);
	fetch->held = fetch->cached ? &fetch->cached->decoded : NULL;
	if (fetch->held) {
		odess_count(w->vol, frame_cache_hits, 1);
		return 0;
	}

	odess_count(w->vol, frame_cache_misses, 1);
	want = add_want(fetch, place);
	r = read_frame(w, want, &item);
	if (r)
		return r;
	if (odess_frame_parse(&w->frame, item))
		return odess_damage(w->vol);
	if (w->frame.codec == ODESS_CODEC_NONE) {
		content = w->frame.payload;
	} else {
		if (want->keep || want->uses < w->frame.nr_records)
			return decode_into_cache(w, place->address);
		/* It is about to be used up, and would only push others out of the cache. */
		r = odess_decode_frame(w, w->content);
		if (r)
			return r;
	}
	odess_decoded_fill(&fetch->plain, place->address, &w->frame, content);
	fetch->held = &fetch->plain;
	return 0;
}

static int fetch_record(struct odess_worker *w, const struct odess_place *place, const u8 **record,
			u32 *bytes)
{
	const struct odess_decoded *held = w->fetch.held;
	int r;

	*record = held ? odess_decoded_find(held, place->id, bytes) : NULL;
	if (*record)
		return 0;
	r = hold_frame(w, place);
	if (r)
		return r;
	*record = odess_decoded_find(w->fetch.held, place->id, bytes);
	return *record ? 0 : odess_damage(w->vol);
}

int odess_fetch_whole(struct odess_worker *w, const struct odess_place *place, const u8 **block)
{
	u32 bytes = 0;
	int r = fetch_record(w, place, block, &bytes);

	return r || bytes == ODESS_BLOCK_SIZE ? r : odess_damage(w->vol);
}

int odess_fetch_block(struct odess_worker *w, const struct odess_recipe *recipe, const u8 **block)
{
	const u8 *record;
	unsigned int b;
	u32 bytes = 0;
	int r;

	if (!recipe->nr_bases)
		return odess_fetch_whole(w, &recipe->record, block);

	for (b = 0; b < recipe->nr_bases; b++) {
		r = odess_fetch_whole(w, &recipe->bases[b], &record);
		if (r)
			return r;
		memcpy(w->bases + b * ODESS_BLOCK_SIZE, record, ODESS_BLOCK_SIZE);
	}
	r = fetch_record(w, &recipe->record, &record, &bytes);
	if (r)
		return r;
	if (odess_delta_decode(w->bases, recipe->nr_bases * ODESS_BLOCK_SIZE, record, bytes,
			       w->block, ODESS_BLOCK_SIZE))
		return odess_damage(w->vol);
	*block = w->block;
	return 0;
}
