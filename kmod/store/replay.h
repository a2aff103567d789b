/* SPDX-License-Identifier: GPL-2.0 */
/* Reading the journal that follows a checkpoint, for recovery and for repair. Without the lock. */
#ifndef ODESS_REPLAY_H
#define ODESS_REPLAY_H

#include "store/item.h"
#include "store/journal.h"

struct odess_replay {
	struct odess_volume *vol;
	/* The segment in the buffer, from this address on, and whether any read has failed. */
	u32 segment;
	u64 from;
	bool unreadable;
	/* Later commits vouch for those up to this one. */
	u64 vouched;
};

/* A commit whose header is good. */
struct odess_found_commit {
	const struct odess_disk_commit *header;
	struct odess_position next;
	u64 address;
	u32 frame_bytes;
	u32 change_bytes;
};

/* The bytes from the block at @address to the end of its segment, until others are asked for. */
u8 *odess_replay_bytes(struct odess_replay *replay, u64 address);
bool odess_replay_header(struct odess_replay *replay, u64 address,
			 struct odess_found_commit *commit);
/*
 * Finds the commit at the journal's position. Returns -ENOENT at the end of the journal, -EBADMSG
 * at a commit that is lost, and -EIO if a read error leaves it in doubt.
 */
int odess_replay_next(struct odess_replay *replay, struct odess_found_commit *commit);
/* A scan of the commit's frames. Its changes lie at the scan's end. */
struct odess_scan odess_replay_frames(struct odess_replay *replay,
				      const struct odess_found_commit *commit);

/* For an item whose checksum is good: calls @fn for each entry of the map that it names. */
int odess_changes_parse(struct odess_volume *vol, const struct odess_disk_changes *changes,
			int (*fn)(void *context, u64 block, u64 id), void *context);

/* Applies the whole journal to the tables in memory. */
int odess_replay(struct odess_volume *vol, const char **why);

#endif
