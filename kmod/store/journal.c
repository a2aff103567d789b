// SPDX-License-Identifier: GPL-2.0
#include "reduce/varint.h"
#include "store/io.h"
#include "store/item.h"
#include "store/volume.h"

#define HEADER_BYTES ((u32)sizeof(struct odess_disk_commit))
#define ITEM_BYTES ((u32)sizeof(struct odess_disk_changes))
#define COMMIT_BYTES (512U << 10)
/* A segment with less left could not take every frame. */
#define MIN_COMMIT_BYTES (ODESS_FRAME_MAX_BYTES + ODESS_BLOCK_SIZE)
/* The block and count, then at worst a step and a length for every block. */
#define BATCH_CHANGE_BYTES ((ODESS_BATCH_BLOCKS + 1) * (ODESS_VARINT_MAX + 2))
/* The rest of the open commit, the rest of its segment, and the start of the next. */
#define COMMITS_PER_BATCH 3

void odess_position_load(struct odess_position *position, const struct odess_disk_position *disk)
{
	position->address = le64_to_cpu(disk->address);
	position->sequence = le64_to_cpu(disk->sequence);
	position->successor = le32_to_cpu(disk->successor);
}

void odess_position_store(const struct odess_position *position, struct odess_disk_position *disk)
{
	*disk = (struct odess_disk_position){
		.address = cpu_to_le64(position->address),
		.sequence = cpu_to_le64(position->sequence),
		.successor = cpu_to_le32(position->successor),
	};
}

bool odess_position_is_valid(struct odess_volume *vol, const struct odess_position *position)
{
	return position->address % ODESS_BLOCK_SIZE == 0 &&
	       odess_extent_is_valid(vol, position->address, MIN_COMMIT_BYTES) &&
	       position->sequence && position->sequence < BIT_ULL(63) &&
	       position->successor < vol->nr_segments &&
	       position->successor != odess_segment_of(vol, position->address);
}

static struct odess_commit *commit_of(struct odess_journal *journal, u64 sequence)
{
	return &journal->commits[sequence % ODESS_NR_COMMITS];
}

static void next_segment(struct odess_volume *vol)
{
	struct odess_journal *journal = &vol->journal;

	journal->position.address = odess_segment_start(vol, journal->position.successor);
	journal->position.successor = odess_segment_take(vol, &journal->tally);
}

void odess_journal_resume(struct odess_journal *journal)
{
	journal->submitted = journal->position.sequence - 1;
	journal->completed = journal->submitted;
	journal->retired = journal->submitted;
	journal->flushed = journal->submitted;
}

int odess_journal_start(struct odess_volume *vol)
{
	struct odess_journal *journal = &vol->journal;

	if (!journal->position.address) {
		journal->position.successor = odess_segment_take(vol, &journal->tally);
		next_segment(vol);
	}
	journal->nonce = odess_random();
	return vol->failure ? -EIO : 0;
}

static bool is_empty(const struct odess_journal *journal)
{
	return !journal->frame_bytes && !journal->change_bytes;
}

static bool fits(const struct odess_volume *vol, u32 frame_bytes, u32 change_bytes)
{
	const struct odess_journal *journal = &vol->journal;
	u32 rest = odess_segment_rest(vol, journal->position.address);
	u32 limit = rest <= ODESS_COMMIT_MAX_BYTES ? rest : COMMIT_BYTES;
	u32 changes = ITEM_BYTES + journal->change_bytes + change_bytes;

	return changes <= ODESS_CHANGES_MAX_BYTES &&
	       HEADER_BYTES + journal->frame_bytes + frame_bytes + changes <= limit;
}

/* All but the checksums, which can wait until the lock is dropped. */
static void close_commit(struct odess_volume *vol, bool end_segment)
{
	struct odess_journal *journal = &vol->journal;
	struct odess_position *position = &journal->position;
	struct odess_commit *commit = commit_of(journal, position->sequence);
	struct odess_disk_commit *header = (void *)commit->buffer;
	u32 changes_at = HEADER_BYTES + journal->frame_bytes + ITEM_BYTES;
	u32 end = changes_at + journal->change_bytes;

	commit->address = position->address;
	commit->bytes = round_up(end, ODESS_BLOCK_SIZE);
	memcpy(commit->buffer + changes_at, journal->changes, journal->change_bytes);
	memset(commit->buffer + end, 0, commit->bytes - end);

	position->sequence++;
	if (end_segment ||
	    odess_segment_rest(vol, commit->address) < commit->bytes + MIN_COMMIT_BYTES)
		next_segment(vol);
	else
		position->address += commit->bytes;

	*header = (struct odess_disk_commit){
		.nonce = cpu_to_le64(journal->nonce),
		.flushed = cpu_to_le64(journal->flushed),
		.frame_bytes = cpu_to_le32(journal->frame_bytes),
		.frame_sum = cpu_to_le32(journal->frame_sum),
		.change_bytes = cpu_to_le32(ITEM_BYTES + journal->change_bytes),
	};
	odess_position_store(position, &header->next);

	journal->work += commit->bytes;
	journal->frame_bytes = 0;
	journal->frame_sum = 0;
	journal->change_bytes = 0;
}

void odess_journal_close(struct odess_volume *vol)
{
	if (!is_empty(&vol->journal) && !vol->failure)
		close_commit(vol, false);
}

void odess_journal_skip(struct odess_volume *vol)
{
	struct odess_journal *journal = &vol->journal;

	if (!is_empty(journal) ||
	    odess_segment_rest(vol, journal->position.address) < vol->segment_bytes)
		close_commit(vol, true);
}

u64 odess_journal_add_frame(struct odess_volume *vol, const void *frame)
{
	struct odess_journal *journal = &vol->journal;
	u32 bytes = odess_item_bytes(frame), offset;
	u64 address;
	u8 *copy;

	if (!fits(vol, bytes, 0))
		close_commit(vol, false);

	offset = HEADER_BYTES + journal->frame_bytes;
	address = journal->position.address + offset;
	copy = commit_of(journal, journal->position.sequence)->buffer + offset;
	memcpy(copy, frame, bytes);
	odess_item_bind(copy, address);

	journal->frame_bytes += bytes;
	journal->frame_sum = odess_frame_sum(journal->frame_sum,
					     odess_item_checksum(copy, address));
	odess_ledger_add(vol, &journal->tally, odess_segment_of(vol, address), bytes);
	return address;
}

/* Runs of ids that stay the same or count up. */
static u32 encode_changes(u8 *out, u64 block, const u64 *ids, u32 count)
{
	u8 *at = odess_put_varint(odess_put_varint(out, block), count);
	u64 previous = 0;
	u32 first, run;

	for (first = 0; first < count; first += run) {
		u64 rise = first + 1 < count && ids[first + 1] == ids[first] + 1;

		for (run = 1; first + run < count; run++)
			if (ids[first + run] != ids[first] + run * rise)
				break;
		at = odess_put_step(at, &previous, ids[first]);
		at = odess_put_varint(at, run << 1 | rise);
	}
	return at - out;
}

void odess_journal_add_changes(struct odess_volume *vol, u64 block, const u64 *ids, u32 count)
{
	struct odess_journal *journal = &vol->journal;
	u8 encoded[BATCH_CHANGE_BYTES];
	u32 bytes = encode_changes(encoded, block, ids, count);

	if (!fits(vol, 0, bytes))
		close_commit(vol, false);
	memcpy(journal->changes + journal->change_bytes, encoded, bytes);
	journal->change_bytes += bytes;
	journal->work += count * ODESS_CHANGE_WORK;
}

static void seal(struct odess_volume *vol, struct odess_commit *commit)
{
	struct odess_disk_commit *header = (void *)commit->buffer;
	u32 changes_at = HEADER_BYTES + le32_to_cpu(header->frame_bytes);
	struct odess_disk_changes *changes = (void *)(commit->buffer + changes_at);

	changes->nonce = header->nonce;
	changes->next_sequence = header->next.sequence;
	header->change_checksum =
		cpu_to_le32(odess_item_seal(changes, le32_to_cpu(header->change_bytes),
					    ODESS_ITEM_CHANGES, ODESS_CODEC_NONE, vol->salt));
	odess_item_bind(changes, commit->address + changes_at);
	odess_item_seal(header, HEADER_BYTES, ODESS_ITEM_COMMIT, ODESS_CODEC_NONE, vol->salt);
	odess_item_bind(header, commit->address);
}

void odess_journal_submit(struct odess_volume *vol)
{
	struct odess_journal *journal = &vol->journal;

	while (!vol->failure && journal->submitted + 1 < journal->position.sequence) {
		struct odess_commit *commit = commit_of(journal, ++journal->submitted);

		odess_unlock(&vol->lock);
		seal(vol, commit);
		odess_count(vol, commits, 1);
		odess_submit(vol, &commit->io, ODESS_IO_WRITE, commit->address, commit->buffer,
			     commit->bytes);
		odess_lock(&vol->lock);
		commit->in_flight = true;
		odess_cond_broadcast(&journal->progress);
	}
}

/* Waits for the oldest write in flight, or for whoever is doing so. */
static void complete_oldest(struct odess_volume *vol)
{
	struct odess_journal *journal = &vol->journal;
	struct odess_commit *commit = commit_of(journal, journal->completed + 1);

	if (journal->completing || !commit->in_flight) {
		odess_cond_wait(&journal->progress, &vol->lock);
		return;
	}

	journal->completing = true;
	odess_unlock(&vol->lock);
	odess_complete(vol, &commit->io, ODESS_IO_WRITE);
	odess_lock(&vol->lock);
	journal->completing = false;
	commit->in_flight = false;
	journal->completed++;
	/* After a failure the buffers stay, so that acknowledged writes can still be read. */
	if (!vol->failure)
		journal->retired = journal->completed;
	odess_cond_broadcast(&journal->progress);
}

static int drain_to(struct odess_volume *vol, u64 sequence)
{
	struct odess_journal *journal = &vol->journal;

	odess_journal_submit(vol);
	while (journal->completed < min(sequence, journal->submitted))
		complete_oldest(vol);
	return vol->failure ? -EIO : 0;
}

int odess_journal_drain(struct odess_volume *vol)
{
	return drain_to(vol, vol->journal.position.sequence - 1);
}

int odess_journal_make_room(struct odess_volume *vol, u32 frame_bytes)
{
	struct odess_journal *journal = &vol->journal;
	u32 needed = fits(vol, frame_bytes, BATCH_CHANGE_BYTES) ? 1 : COMMITS_PER_BATCH;

	if (journal->position.sequence + needed - 1 <= journal->retired + ODESS_NR_COMMITS)
		return 0;
	return drain_to(vol, journal->retired + 1) ?: -EAGAIN;
}

int odess_journal_flush(struct odess_volume *vol, bool always)
{
	struct odess_journal *journal = &vol->journal;
	u64 wanted = journal->position.sequence - 1;
	int r = drain_to(vol, wanted);

	if (r || (journal->flushed >= wanted && !always))
		return r;

	odess_unlock(&vol->lock);
	odess_lock(&journal->flush_lock);
	odess_lock(&vol->lock);
	if (!vol->failure && (journal->flushed < wanted || always)) {
		u64 covered = journal->retired;

		odess_unlock(&vol->lock);
		r = odess_transfer(vol, ODESS_IO_FLUSH, 0, NULL, 0);
		odess_lock(&vol->lock);
		if (!r)
			journal->flushed = covered;
	}
	odess_unlock(&journal->flush_lock);
	return vol->failure ? -EIO : 0;
}

int odess_flush(struct odess_volume *vol)
{
	int r;

	odess_count(vol, flushes, 1);
	odess_lock(&vol->lock);
	odess_journal_close(vol);
	r = odess_journal_flush(vol, false);
	odess_unlock(&vol->lock);
	return r;
}

u64 odess_journal_latest(const struct odess_journal *journal)
{
	return journal->position.sequence - is_empty(journal);
}

u64 odess_journal_unwritten(const struct odess_volume *vol)
{
	const struct odess_journal *journal = &vol->journal;

	if (!journal->position.address)
		return 0;
	return odess_segment_rest(vol, journal->position.address) - journal->frame_bytes +
	       vol->segment_bytes;
}

static const u8 *find_in(const u8 *buffer, u64 start, u32 frame_bytes, u64 address, u32 bytes)
{
	if (address < start + HEADER_BYTES || address + bytes > start + HEADER_BYTES + frame_bytes)
		return NULL;
	return buffer + (address - start);
}

const u8 *odess_journal_find(struct odess_volume *vol, u64 address, u32 bytes)
{
	struct odess_journal *journal = &vol->journal;
	u64 sequence = journal->position.sequence;
	const u8 *found = find_in(commit_of(journal, sequence)->buffer, journal->position.address,
				  journal->frame_bytes, address, bytes);

	while (!found && --sequence > journal->retired) {
		struct odess_commit *commit = commit_of(journal, sequence);
		const struct odess_disk_commit *header = (const void *)commit->buffer;

		found = find_in(commit->buffer, commit->address, le32_to_cpu(header->frame_bytes),
				address, bytes);
	}
	return found;
}
