/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Getting space back. The reaper removes dead chunks from the tables; the cleaner moves what is
 * live out of mostly dead segments and frees them. Neither is journalled: their work counts from
 * the next checkpoint, and the segments stay in limbo until then.
 *
 * All is for the holder of the role, and called with the volume's lock held.
 */
#ifndef ODESS_CLEANER_H
#define ODESS_CLEANER_H

#include "store/frame.h"

struct odess_worker;

#define ODESS_MAX_VICTIMS 256U
#define ODESS_MAX_MOVES 2048U

struct odess_reaper {
	/* Chunks have died since the current sweep began. */
	bool pending;
	bool sweeping;
	/* A writer waits for what the dead chunks pin. */
	bool urgent;
	u64 leaf;
};

struct odess_victim {
	u32 segment;
	u32 live_bytes;
	/* It was searched, and no table page was found in it that a checkpoint has yet to move. */
	bool emptied;
};

/* A record's new place, which its entry takes once the frame has been written. */
struct odess_move {
	u64 id;
	u64 address;
	u16 frame_bytes;
	u16 cost;
};

/* Records on their way into a new frame. */
struct odess_packer {
	struct odess_frame frame;
	u8 *content;
	u8 codec;
};

struct odess_cleaner {
	/* One segment; replay uses it too. */
	u8 *segment;
	struct odess_victim victims[ODESS_MAX_VICTIMS];
	u32 nr_victims;
	/* Moving pages must leave this much room, or no later round could collect their litter. */
	s64 min_room;
	/* Where the search for victims goes on. */
	u64 leaf;
	struct odess_move *moves;
	u32 nr_moves;
	/* For whole blocks, and for deltas. */
	struct odess_packer packers[2];
	/* Rounds that left no fewer dead bytes than this. Under the lock: any change clears it. */
	u32 stalled_rounds;
	u64 least_dead;
};

static inline bool odess_reaper_is_due(const struct odess_reaper *reaper)
{
	return reaper->pending || reaper->sweeping;
}

/* reaper.c: goes on with the sweep for a while. Returns true if it removed anything. */
bool odess_reap(struct odess_worker *w);

/* What a round of cleaning is to do. */
struct odess_goal {
	/* Victims have no more live bytes than this, and together about @budget at most. */
	u32 max_live;
	u64 budget;
	/* Recompresses with this codec, unless it is ODESS_CODEC_NONE. */
	u8 codec;
	/* Merges small frames even if nothing in them is dead. */
	bool merge;
};

/* cleaner.c; both return the number of segments worked on. A checkpoint should follow. */
u32 odess_clean(struct odess_worker *w, const struct odess_goal *goal);
/* Takes the segments in order from @next, which it moves on, instead of the emptiest. */
u32 odess_clean_from(struct odess_worker *w, const struct odess_goal *goal, u64 *next);

/* evacuate.c. Returns 0 if the victim was searched, and -EALREADY if that would gain nothing. */
int odess_evacuate(struct odess_worker *w, struct odess_victim *victim,
		   const struct odess_goal *goal);

#endif
