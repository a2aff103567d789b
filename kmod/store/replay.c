// SPDX-License-Identifier: GPL-2.0
/*
 * Recovery: applies the whole commits that follow the checkpoint, in memory only.
 *
 * A commit that fails its checks is normally the torn end of the journal. But each commit says
 * which earlier ones had been flushed, and if a later one vouches for it, it has rotted instead.
 * Then all that is sound in it is used, and replay goes on.
 */
#include "store/replay.h"
#include "reduce/varint.h"
#include "store/io.h"
#include "store/super.h"
#include "store/volume.h"

#define HEADER_BYTES ((u32)sizeof(struct odess_disk_commit))

u8 *odess_replay_bytes(struct odess_replay *replay, u64 address)
{
	struct odess_volume *vol = replay->vol;
	u32 segment = odess_segment_of(vol, address);
	u32 rest = odess_segment_rest(vol, address);
	u8 *bytes = vol->cleaner.segment + (vol->segment_bytes - rest);

	if (replay->segment == segment && address >= replay->from)
		return bytes;
	if (odess_salvage(vol, address, bytes, rest))
		replay->unreadable = true;
	replay->segment = segment;
	replay->from = address;
	return bytes;
}

bool odess_replay_header(struct odess_replay *replay, u64 address,
			 struct odess_found_commit *commit)
{
	struct odess_volume *vol = replay->vol;
	const struct odess_disk_commit *header = (void *)odess_replay_bytes(replay, address);

	if (!odess_item_is_valid(header, HEADER_BYTES, address, vol->salt) ||
	    header->item.type != ODESS_ITEM_COMMIT || odess_item_bytes(header) != HEADER_BYTES ||
	    le64_to_cpu(header->nonce) != vol->journal.nonce)
		return false;

	commit->header = header;
	commit->address = address;
	commit->frame_bytes = le32_to_cpu(header->frame_bytes);
	commit->change_bytes = le32_to_cpu(header->change_bytes);
	odess_position_load(&commit->next, &header->next);
	return odess_position_is_valid(vol, &commit->next) &&
	       commit->change_bytes >= sizeof(struct odess_disk_changes) &&
	       commit->change_bytes <= ODESS_CHANGES_MAX_BYTES &&
	       (u64)HEADER_BYTES + commit->frame_bytes + commit->change_bytes <=
		       odess_segment_rest(vol, address);
}

/* The next commit follows this one, or starts the segment that was named as the successor. */
static bool get_commit(struct odess_replay *replay, const struct odess_position *at,
		       struct odess_found_commit *commit)
{
	u32 bytes;

	if (!odess_replay_header(replay, at->address, commit) ||
	    commit->next.sequence != at->sequence + 1)
		return false;
	bytes = round_up(HEADER_BYTES + commit->frame_bytes + commit->change_bytes,
			 ODESS_BLOCK_SIZE);
	if (commit->next.address == odess_segment_start(replay->vol, at->successor))
		return true;
	return commit->next.address == at->address + bytes &&
	       bytes < odess_segment_rest(replay->vol, at->address) &&
	       commit->next.successor == at->successor;
}

struct odess_scan odess_replay_frames(struct odess_replay *replay,
				      const struct odess_found_commit *commit)
{
	u8 *frames = odess_replay_bytes(replay, commit->address) + HEADER_BYTES;

	return (struct odess_scan){
		.at = frames,
		.end = frames + commit->frame_bytes,
		.address = commit->address + HEADER_BYTES,
		.salt = replay->vol->salt,
	};
}

static bool frames_are_good(struct odess_replay *replay, const struct odess_found_commit *commit)
{
	struct odess_scan scan = odess_replay_frames(replay, commit);
	struct odess_disk_item *item;
	u32 bytes = 0, sum = 0;
	u64 address;

	while ((item = odess_scan_next(&scan, &address))) {
		bytes += odess_item_bytes(item);
		sum = odess_frame_sum(sum, odess_item_checksum(item, address));
	}
	return bytes == commit->frame_bytes && sum == le32_to_cpu(commit->header->frame_sum);
}

static u64 changes_address(const struct odess_found_commit *commit)
{
	return commit->address + HEADER_BYTES + commit->frame_bytes;
}

static bool changes_are_good(struct odess_replay *replay, const struct odess_found_commit *commit)
{
	u64 address = changes_address(commit);
	const struct odess_disk_item *item = (void *)odess_replay_frames(replay, commit).end;

	return odess_item_checksum(item, address) == le32_to_cpu(commit->header->change_checksum) &&
	       odess_item_bytes(item) == commit->change_bytes && item->type == ODESS_ITEM_CHANGES &&
	       odess_item_is_valid(item, commit->change_bytes, address, replay->vol->salt);
}

/*
 * Searches the rest of a segment for commits later than @at, and moves @at to the start of the
 * segment that follows. Its address becomes 0 if nothing says which that is.
 */
static void look_ahead(struct odess_replay *replay, struct odess_position *at)
{
	struct odess_volume *vol = replay->vol;
	u64 address = at->address, end = address + odess_segment_rest(vol, address);
	struct odess_found_commit commit;

	for (; address < end; address += ODESS_BLOCK_SIZE) {
		if (!odess_replay_header(replay, address, &commit) ||
		    commit.next.sequence <= at->sequence)
			continue;
		replay->vouched = max(replay->vouched, le64_to_cpu(commit.header->flushed));
		*at = commit.next;
	}
	if (odess_segment_of(vol, at->address) != replay->segment)
		return;
	at->address = at->successor == ODESS_NO_SEGMENT ? 0 :
							  odess_segment_start(vol, at->successor);
	at->successor = ODESS_NO_SEGMENT;
}

static bool is_vouched_for(struct odess_replay *replay, const struct odess_position *bad)
{
	struct odess_position at = *bad;
	unsigned int segments;

	for (segments = 0; segments < ODESS_TALLY_SIZE && at.address; segments++) {
		if (replay->vouched >= bad->sequence)
			break;
		look_ahead(replay, &at);
	}
	return replay->vouched >= bad->sequence;
}

static bool is_readable(struct odess_replay *replay, const struct odess_position *at,
			struct odess_found_commit *commit)
{
	return get_commit(replay, at, commit) && changes_are_good(replay, commit);
}

/* The checksums are strong enough to locate one flipped bit, which is what rot mostly is. */
static bool mend_bit(struct odess_replay *replay, const struct odess_position *at,
		     struct odess_found_commit *commit)
{
	bool header_is_good = get_commit(replay, at, commit);
	u32 bit, bytes = header_is_good ? commit->change_bytes : HEADER_BYTES;
	u8 *start = odess_replay_bytes(replay,
				       header_is_good ? changes_address(commit) : at->address);

	for (bit = 0; bit < bytes * 8; bit++) {
		start[bit / 8] ^= BIT(bit % 8);
		if (is_readable(replay, at, commit))
			return true;
		start[bit / 8] ^= BIT(bit % 8);
		odess_yield();
	}
	return false;
}

static int create_chunk(struct odess_worker *w, const struct odess_record *record, const u32 *keys,
			u64 address, u32 frame_bytes)
{
	struct odess_page_id leaf = {
		.table = ODESS_TABLE_CHUNKS,
		.index = record->id / ODESS_CHUNKS_PER_PAGE,
	};
	int r = odess_table_touch(w, leaf);

	/* This page has no second copy. Its older chunks stay unreadable until they are repaired. */
	if (r == -EUCLEAN)
		r = odess_table_abandon(w, leaf);
	r = r ?: odess_chunk_prepare(w, record);
	if (!r)
		odess_chunk_create(w->vol, record, keys, address, frame_bytes);
	return r;
}

static int apply_frame(struct odess_worker *w, const void *item, u64 address)
{
	struct odess_volume *vol = w->vol;
	const u8 *data = w->content;
	bool decoded;
	unsigned int i;
	int r = odess_frame_parse(&w->frame, item);

	/* Keys are only hints, so a frame that does not decode merely gives none. */
	decoded = !r && !w->frame.records[0].nr_bases && !odess_decode_frame(w, w->content);
	for (i = 0; !r && i < w->frame.nr_records; data += w->frame.records[i++].size) {
		const struct odess_record *record = &w->frame.records[i];
		u32 keys[ODESS_MAX_KEYS] = {};

		if (record->id >= vol->next_chunk)
			return -EUCLEAN;
		if (decoded && !record->nr_bases)
			odess_keys(vol->scheme, data, ODESS_BLOCK_SIZE, keys);

		odess_lock(&vol->lock);
		r = odess_retry(create_chunk(w, record, keys, address, odess_item_bytes(item)));
		odess_ledger_add(vol, &vol->journal.tally, odess_segment_of(vol, address),
				 record->cost);
		odess_unlock(&vol->lock);
	}
	return r;
}

static int map_block(struct odess_worker *w, u64 block, u64 id)
{
	struct odess_refs refs;
	u64 old;
	int r = odess_map_get(w, block, &old);

	if (!r && id != old && odess_is_chunk(id)) {
		r = odess_refs_get(w, id, &refs);
		/* Its frame has rotted. */
		if (!r && !refs.cost)
			id = ODESS_LOST;
	}
	if (r || id == old)
		return r;
	r = odess_map_prepare(w, block, id);
	if (!r)
		odess_map_set(w->vol, block, id);
	return r;
}

static int apply_change(void *context, u64 block, u64 id)
{
	return odess_retry(map_block(context, block, id));
}

static int parse_window(struct odess_volume *vol, struct odess_reader *reader,
			int (*fn)(void *context, u64 block, u64 id), void *context)
{
	u64 block = odess_get_varint(reader), count = odess_get_varint(reader), id = 0;
	int r = 0;

	if (count > ODESS_MAP_PER_PAGE || block > odess_nr_blocks(vol) ||
	    block + count > odess_nr_blocks(vol))
		return -EUCLEAN;

	while (!r && count) {
		u64 first = odess_get_step(reader, &id), shape = odess_get_varint(reader);
		u64 n, run = shape >> 1, rise = shape & 1;

		if (!run || run > count || first >= vol->next_chunk ||
		    first + (run - 1) * rise >= vol->next_chunk)
			return -EUCLEAN;
		for (n = 0; !r && n < run; n++, block++, count--)
			r = fn(context, block, first + n * rise);
	}
	return r ?: reader->bad ? -EUCLEAN : 0;
}

int odess_changes_parse(struct odess_volume *vol, const struct odess_disk_changes *changes,
			int (*fn)(void *context, u64 block, u64 id), void *context)
{
	struct odess_reader reader = {
		.at = (const u8 *)(changes + 1),
		.end = (const u8 *)changes + odess_item_bytes(changes),
	};
	int r = 0;

	while (!r && reader.at < reader.end)
		r = parse_window(vol, &reader, fn, context);
	return r;
}

static int apply_commit(struct odess_replay *replay, const struct odess_found_commit *commit)
{
	struct odess_volume *vol = replay->vol;
	struct odess_worker *w = &vol->workers[vol->plan.nr_workers];
	struct odess_scan scan = odess_replay_frames(replay, commit);
	struct odess_disk_item *item;
	u64 address;
	int r = 0;

	while (!r && (item = odess_scan_next(&scan, &address)))
		r = apply_frame(w, item, address);

	odess_lock(&vol->lock);
	r = r ?: odess_changes_parse(vol, (const void *)scan.end, apply_change, w);
	if (!r && commit->next.successor != vol->journal.position.successor) {
		odess_ledger_add(vol, &vol->journal.tally, commit->next.successor, 0);
		vol->totals[ODESS_TOTAL_SEGMENTS]++;
	}
	vol->journal.position = commit->next;
	r = r ?: vol->failure ? -EUCLEAN : 0;
	odess_unlock(&vol->lock);
	odess_yield();
	return r;
}

static void read_afresh(struct odess_replay *replay)
{
	replay->segment = ODESS_NO_SEGMENT;
	replay->unreadable = false;
}

int odess_replay_next(struct odess_replay *replay, struct odess_found_commit *commit)
{
	const struct odess_position *at = &replay->vol->journal.position;

	if (is_readable(replay, at, commit) && frames_are_good(replay, commit))
		return 0;

	/* Read errors before this commit do not matter. */
	if (replay->unreadable) {
		read_afresh(replay);
		if (is_readable(replay, at, commit) && frames_are_good(replay, commit))
			return 0;
	}

	/* What could not be read might have been the rest of the journal. */
	if (!is_vouched_for(replay, at))
		return replay->unreadable ? -EIO : -ENOENT;

	read_afresh(replay);
	odess_damage(replay->vol);
	if (!is_readable(replay, at, commit) && !mend_bit(replay, at, commit))
		return replay->unreadable ? -EIO : -EBADMSG;
	/* A read error may pass, and giving up the frames is for ever. */
	return replay->unreadable && !frames_are_good(replay, commit) ? -EIO : 0;
}

int odess_replay(struct odess_volume *vol, const char **why)
{
	struct odess_replay replay = { .vol = vol, .segment = ODESS_NO_SEGMENT };
	struct odess_found_commit commit;
	int r;

	do {
		r = odess_replay_next(&replay, &commit) ?: apply_commit(&replay, &commit);
	} while (!r);

	if (r == -ENOENT)
		return 0;
	if (r == -EIO)
		return odess_refuse(why, r, "Cannot read the journal or the tables: I/O error");
	if (r == -EBADMSG)
		return odess_refuse(why, -EUCLEAN, "A flushed commit is damaged: run odess repair");
	return odess_refuse(why, -EUCLEAN, "The journal or a table is damaged: run odess repair");
}
