// SPDX-License-Identifier: GPL-2.0
/* Replay as the module does it, but on repair's tables, and past commits that are lost. */
#include "repair.h"
#include "store/replay.h"

static const char lost_changes[] = "a commit of the journal is destroyed";
static const char lost_end[] = "the end of the journal cannot be read";

static int set_block(void *context, u64 block, u64 id)
{
	*(__le64 *)census_entry(context, ODESS_TABLE_MAP, block) = cpu_to_le64(id);
	return 0;
}

static bool is_new(struct census *census, u64 id, u64 address)
{
	return id < census->vol->next_chunk;
}

static void apply_changes(struct census *census, const void *changes)
{
	if (odess_changes_parse(census->vol, changes, set_block, census))
		census->report->doubt = lost_changes;
}

static void apply_commit(struct census *census, struct odess_replay *replay,
			 const struct odess_found_commit *commit)
{
	struct odess_scan scan = odess_replay_frames(replay, commit);
	struct odess_disk_item *item;
	u64 address;

	while ((item = odess_scan_next(&scan, &address)))
		adopt_frame(census, item, address, is_new);
	apply_changes(census, scan.end);
	census->vol->journal.position = commit->next;
}

/* These blocks were written, but only the commit's changes, if they turn up, say what came last. */
static void lose_homes(struct repair *repair, const void *item)
{
	struct census *census = &repair->census;
	struct odess_frame *frame = &census->w->frame;

	if (odess_frame_parse(frame, item))
		return;
	for (unsigned int i = 0; i < frame->nr_records; i++) {
		const struct odess_record *record = &frame->records[i];

		if (record->id >= repair->first_new_chunk &&
		    record->home < odess_nr_blocks(census->vol))
			set_block(census, record->home, ODESS_LOST);
	}
}

/* Notes that the commits before @sequence are done with, whether or not they were found. */
static void skip_to(struct census *census, u64 sequence)
{
	struct odess_position *position = &census->vol->journal.position;

	if (sequence > position->sequence)
		census->report->doubt = lost_changes;
	position->sequence = sequence;
}

static void take_stray_changes(struct census *census, const struct odess_disk_changes *changes)
{
	struct odess_journal *journal = &census->vol->journal;

	if (odess_item_bytes(changes) < sizeof(*changes) ||
	    le64_to_cpu(changes->nonce) != journal->nonce ||
	    le64_to_cpu(changes->next_sequence) <= journal->position.sequence)
		return;
	skip_to(census, le64_to_cpu(changes->next_sequence) - 1);
	apply_changes(census, changes);
	journal->position.sequence++;
}

static bool resume_at(struct census *census, struct odess_replay *replay, u64 address)
{
	struct odess_volume *vol = census->vol;
	struct odess_position *position = &vol->journal.position;
	struct odess_found_commit commit;
	u64 next_segment;

	if (address % ODESS_BLOCK_SIZE || address == position->address ||
	    !odess_replay_header(replay, address, &commit) ||
	    commit.next.sequence <= position->sequence)
		return false;
	skip_to(census, commit.next.sequence - 1);
	next_segment = odess_segment_of(vol, commit.next.address);
	position->address = address;
	position->successor = next_segment == odess_segment_of(vol, address) ?
				      commit.next.successor :
				      next_segment;
	return true;
}

/* Uses what is left of commits, up to the next good header. Returns true if there is one. */
static bool sift_segment(struct repair *repair, struct odess_replay *replay, u64 address)
{
	struct census *census = &repair->census;
	u8 *bytes = odess_replay_bytes(replay, address);
	struct odess_scan scan = {
		.at = bytes,
		.end = bytes + odess_segment_rest(census->vol, address),
		.address = address,
		.salt = census->vol->salt,
	};
	struct odess_disk_item *item;

	while ((item = odess_scan_next(&scan, &address))) {
		if (item->type == ODESS_ITEM_FRAME)
			lose_homes(repair, item);
		else if (item->type == ODESS_ITEM_CHANGES)
			take_stray_changes(census, (const void *)item);
		else if (resume_at(census, replay, address))
			return true;
	}
	return false;
}

static bool bridge_gap(struct repair *repair, struct odess_replay *replay)
{
	struct odess_volume *vol = replay->vol;
	struct odess_position at = vol->journal.position;

	return sift_segment(repair, replay, at.address) ||
	       sift_segment(repair, replay, odess_segment_start(vol, at.successor));
}

void apply_journal(struct repair *repair)
{
	struct census *census = &repair->census;
	struct odess_replay replay = { .vol = census->vol, .segment = ODESS_NO_SEGMENT };
	struct odess_position *position = &census->vol->journal.position;
	struct odess_found_commit commit;
	unsigned int stalls = 0;

	/* A gap need not advance the sequence, but two in a row that do not are a loop. */
	for (int r = 0; r != -ENOENT;) {
		u64 sequence = position->sequence;

		note_opened(repair, odess_segment_of(census->vol, position->address));
		note_opened(repair, position->successor);
		r = odess_replay_next(&replay, &commit);
		if (!r) {
			apply_commit(census, &replay, &commit);
		} else if (r != -ENOENT && (stalls > 1 || !bridge_gap(repair, &replay))) {
			census->report->doubt = lost_end;
			position->address = 0;
			return;
		}
		stalls = position->sequence == sequence ? stalls + 1 : 0;
	}
}
