/* SPDX-License-Identifier: GPL-2.0 */
/*
 * New frames and map changes, in the order in which they took effect, cut into commits.
 * Called with the volume's lock held, which those that wait or start I/O drop meanwhile.
 */
#ifndef ODESS_JOURNAL_H
#define ODESS_JOURNAL_H

#include "store/ledger.h"

#define ODESS_NR_COMMITS 8U
/* More segments than the limit on replay lets the journal span. */
#define ODESS_TALLY_SIZE 2048U

struct odess_position {
	u64 address;
	u64 sequence;
	u32 successor;
};

/* A commit from its first append until its write is known to have succeeded. */
struct odess_commit {
	u8 *buffer;
	u64 address;
	u32 bytes;
	bool in_flight;
	struct odess_io io;
};

struct odess_journal {
	/* Of the open commit. Address 0: the volume has never been started. */
	struct odess_position position;
	u64 nonce;
	u32 frame_bytes;
	u32 frame_sum;
	u8 *changes;
	u32 change_bytes;

	/* Sequence numbers, each no greater than the one before: the last commit that was... */
	u64 submitted;
	u64 completed;
	u64 retired;
	u64 flushed;
	bool completing;
	struct odess_cond progress;
	struct odess_commit commits[ODESS_NR_COMMITS];
	u8 *memory;

	/* Keeps one flush from hiding the failure of another. */
	struct odess_mutex flush_lock;
	struct odess_ledger tally;
	/* A measure of replay's effort: in all, and at the last checkpoint begun and finished. */
	u64 work;
	u64 frozen_work;
	u64 saved_work;
};

/* Replay's effort for one chunk and for one map entry, as a number of bytes read. */
#define ODESS_CHUNK_WORK 1024U
#define ODESS_CHANGE_WORK 32U

static inline u32 odess_frame_sum(u32 sum, u32 checksum)
{
	return (sum << 5 | sum >> 27) ^ checksum;
}

void odess_position_load(struct odess_position *position, const struct odess_disk_position *disk);
void odess_position_store(const struct odess_position *position, struct odess_disk_position *disk);
bool odess_position_is_valid(struct odess_volume *vol, const struct odess_position *position);

/* Takes all commits before journal.position as flushed, which the next checkpoint makes true. */
void odess_journal_resume(struct odess_journal *journal);
/* Goes on from journal.position under a new nonce, which a checkpoint must save next. */
int odess_journal_start(struct odess_volume *vol);

/* 0 if a batch with this much in frames can be appended now, or -EAGAIN after waiting. */
int odess_journal_make_room(struct odess_volume *vol, u32 frame_bytes);
/* Copies a sealed frame and returns its address. */
u64 odess_journal_add_frame(struct odess_volume *vol, const void *frame);
void odess_journal_add_changes(struct odess_volume *vol, u64 block, const u64 *ids, u32 count);

/* Ends the open commit, if it holds anything. */
void odess_journal_close(struct odess_volume *vol);
/* Moves on to a new segment, after odess_journal_make_room(). */
void odess_journal_skip(struct odess_volume *vol);
/* Starts writing the commits that are closed. */
void odess_journal_submit(struct odess_volume *vol);
/* Waits for the commits that are closed now, even if the volume has failed. */
int odess_journal_drain(struct odess_volume *vol);
/* Makes those commits durable. Flushes the device only if they need it, or if told @always. */
int odess_journal_flush(struct odess_volume *vol, bool always);

/* The commit that holds the latest change. */
u64 odess_journal_latest(const struct odess_journal *journal);
/* Bytes of the journal's two segments that lie ahead of it. */
u64 odess_journal_unwritten(const struct odess_volume *vol);
/* The bytes at @address if they may not have reached the device yet, else NULL. */
const u8 *odess_journal_find(struct odess_volume *vol, u64 address, u32 bytes);

#endif
