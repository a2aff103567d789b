// SPDX-License-Identifier: GPL-2.0
/*
 * Recovery: applies the whole commits that follow the checkpoint, in memory only.
 *
 * A commit that fails its checks is normally the torn end of the journal. But each commit says
 * which earlier ones had been flushed, and if a later one vouches for it, it has rotted instead.
 * Then all that is sound in it is used, and replay goes on.
 */
#include "store/io.h"
#include "store/item.h"
#include "store/super.h"
#include "store/varint.h"
#include "store/volume.h"

#define HEADER_BYTES ((u32)sizeof(struct odess_disk_commit))

struct replay {
	struct odess_worker *w;
	struct odess_volume *vol;
	/* The segment in the buffer, and whether any segment could not be read in full. */
	u32 segment;
	bool unreadable;
	/* Later commits vouch for those up to this one. */
	u64 vouched;
};

/* A commit whose header is good. */
struct commit {
	const struct odess_disk_commit *header;
	struct odess_position next;
	u64 address;
	u32 frame_bytes;
	u32 change_bytes;
};

static u8 *bytes_at(struct replay *replay, u64 address)
{
	struct odess_volume *vol = replay->vol;
	u32 segment = odess_segment_of(vol, address);
	u64 start = odess_segment_start(vol, segment);

	if (replay->segment != segment &&
	    odess_salvage(vol, start, vol->cleaner.segment, vol->segment_bytes))
		replay->unreadable = true;
	replay->segment = segment;
	return vol->cleaner.segment + (address - start);
}

static bool get_header(struct replay *replay, u64 address, struct commit *commit)
{
	struct odess_volume *vol = replay->vol;
	const struct odess_disk_commit *header = (void *)bytes_at(replay, address);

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
	       commit->change_bytes >= sizeof(struct odess_disk_item) &&
	       commit->change_bytes <= ODESS_CHANGES_MAX_BYTES &&
	       (u64)HEADER_BYTES + commit->frame_bytes + commit->change_bytes <=
		       odess_segment_rest(vol, address);
}

/* The next commit follows this one, or starts the segment that was named as the successor. */
static bool get_commit(struct replay *replay, const struct odess_position *at,
		       struct commit *commit)
{
	u32 bytes;

	if (!get_header(replay, at->address, commit) || commit->next.sequence != at->sequence + 1)
		return false;
	bytes = round_up(HEADER_BYTES + commit->frame_bytes + commit->change_bytes,
			 ODESS_BLOCK_SIZE);
	if (commit->next.address == odess_segment_start(replay->vol, at->successor))
		return true;
	return commit->next.address == at->address + bytes &&
	       bytes < odess_segment_rest(replay->vol, at->address) &&
	       commit->next.successor == at->successor;
}

static struct odess_scan scan_frames(struct replay *replay, const struct commit *commit)
{
	u8 *frames = bytes_at(replay, commit->address) + HEADER_BYTES;

	return (struct odess_scan){
		.at = frames,
		.end = frames + commit->frame_bytes,
		.address = commit->address + HEADER_BYTES,
		.salt = replay->vol->salt,
	};
}

static bool frames_are_good(struct replay *replay, const struct commit *commit)
{
	struct odess_scan scan = scan_frames(replay, commit);
	struct odess_disk_item *item;
	u32 bytes = 0, sum = 0;
	u64 address;

	while ((item = odess_scan_next(&scan, &address))) {
		bytes += odess_item_bytes(item);
		sum = odess_frame_sum(sum, odess_item_checksum(item, address));
	}
	return bytes == commit->frame_bytes && sum == le32_to_cpu(commit->header->frame_sum);
}

static u64 changes_address(const struct commit *commit)
{
	return commit->address + HEADER_BYTES + commit->frame_bytes;
}

static bool changes_are_good(struct replay *replay, const struct commit *commit)
{
	u64 address = changes_address(commit);
	const struct odess_disk_item *item = (void *)bytes_at(replay, address);

	return odess_item_checksum(item, address) == le32_to_cpu(commit->header->change_checksum) &&
	       odess_item_bytes(item) == commit->change_bytes && item->type == ODESS_ITEM_CHANGES &&
	       odess_item_is_valid(item, commit->change_bytes, address, replay->vol->salt);
}

/*
 * Searches the rest of a segment for commits later than @at, and moves @at to the start of the
 * segment that follows. Its address becomes 0 if nothing says which that is.
 */
static void look_ahead(struct replay *replay, struct odess_position *at)
{
	struct odess_volume *vol = replay->vol;
	u64 address = at->address, end = address + odess_segment_rest(vol, address);
	struct commit commit;

	for (; address < end; address += ODESS_BLOCK_SIZE) {
		if (!get_header(replay, address, &commit) || commit.next.sequence <= at->sequence)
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

static bool is_vouched_for(struct replay *replay, const struct odess_position *bad)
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

static bool is_readable(struct replay *replay, const struct odess_position *at,
			struct commit *commit)
{
	return get_commit(replay, at, commit) && changes_are_good(replay, commit);
}

/* The checksums are strong enough to locate one flipped bit, which is what rot mostly is. */
static bool mend_bit(struct replay *replay, const struct odess_position *at, struct commit *commit)
{
	bool header_is_good = get_commit(replay, at, commit);
	u32 bit, bytes = header_is_good ? commit->change_bytes : HEADER_BYTES;
	u8 *start = bytes_at(replay, header_is_good ? changes_address(commit) : at->address);

	for (bit = 0; bit < bytes * 8; bit++) {
		start[bit / 8] ^= BIT(bit % 8);
		if (is_readable(replay, at, commit))
			return true;
		start[bit / 8] ^= BIT(bit % 8);
		odess_yield();
	}
	return false;
}

/* Keys are only hints, so a frame that does not decode merely gives none. */
static bool decode_for_keys(struct odess_worker *w)
{
	struct odess_coder *coder;
	int r;

	if (w->frame.records[0].nr_bases)
		return false;
	coder = odess_coder_get(w->vol);
	r = odess_frame_decode(&w->frame, coder->codec, w->content);
	odess_coder_put(coder);
	return !r;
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

	decoded = !r && decode_for_keys(w);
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

static int apply_window(struct odess_worker *w, struct odess_reader *reader)
{
	u64 block = odess_get_varint(reader), count = odess_get_varint(reader), id = 0;
	int r = 0;

	if (count > ODESS_MAP_PER_PAGE || block > odess_nr_blocks(w->vol) ||
	    block + count > odess_nr_blocks(w->vol))
		return -EUCLEAN;

	while (!r && count) {
		u64 first = odess_get_step(reader, &id), shape = odess_get_varint(reader);
		u64 n, run = shape >> 1, rise = shape & 1;

		if (!run || run > count || first >= w->vol->next_chunk ||
		    first + (run - 1) * rise >= w->vol->next_chunk)
			return -EUCLEAN;
		for (n = 0; !r && n < run; n++, block++, count--)
			r = odess_retry(map_block(w, block, first + n * rise));
	}
	return r ?: reader->bad ? -EUCLEAN : 0;
}

static int apply_commit(struct replay *replay, const struct commit *commit)
{
	struct odess_volume *vol = replay->vol;
	struct odess_scan scan = scan_frames(replay, commit);
	struct odess_reader reader = {
		.at = scan.end + sizeof(struct odess_disk_item),
		.end = scan.end + commit->change_bytes,
	};
	struct odess_disk_item *item;
	u64 address;
	int r = 0;

	while (!r && (item = odess_scan_next(&scan, &address)))
		r = apply_frame(replay->w, item, address);

	odess_lock(&vol->lock);
	while (!r && reader.at < reader.end)
		r = apply_window(replay->w, &reader);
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

/* Returns -ENOENT at the end of the journal, and -EBADMSG at a commit that is lost. */
static int replay_commit(struct replay *replay)
{
	const struct odess_position *at = &replay->vol->journal.position;
	struct commit commit;

	if (is_readable(replay, at, &commit) && frames_are_good(replay, &commit))
		return apply_commit(replay, &commit);

	/* What could not be read might have been the rest of the journal. */
	if (!is_vouched_for(replay, at))
		return replay->unreadable ? -EIO : -ENOENT;

	replay->segment = ODESS_NO_SEGMENT;
	replay->unreadable = false;
	odess_damage(replay->vol);
	if (!is_readable(replay, at, &commit) && !mend_bit(replay, at, &commit))
		return replay->unreadable ? -EIO : -EBADMSG;
	/* A read error may pass, and giving up the frames is for ever. */
	if (replay->unreadable && !frames_are_good(replay, &commit))
		return -EIO;
	return apply_commit(replay, &commit);
}

int odess_replay(struct odess_volume *vol, const char **why)
{
	struct replay replay = {
		.w = &vol->workers[vol->plan.nr_workers],
		.vol = vol,
		.segment = ODESS_NO_SEGMENT,
	};
	int r;

	do {
		r = replay_commit(&replay);
	} while (!r);

	if (r == -ENOENT)
		return 0;
	if (r == -EIO)
		return odess_refuse(why, r, "Cannot read the journal or the tables: I/O error");
	if (r == -EBADMSG)
		return odess_refuse(why, -EUCLEAN, "A flushed commit is damaged: run odess repair");
	return odess_refuse(why, -EUCLEAN, "The journal or a table is damaged: run odess repair");
}
