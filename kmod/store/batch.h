/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A batch is the blocks of one window on their way in. One worker takes it through every stage,
 * and it then takes effect in a single step. Nothing is pinned on the way: that step checks that
 * the chunks it relies on still exist, and as ids are never reused they then still hold the bytes
 * that were compared.
 *
 * The functions here are called with the volume's lock held, and drop it to work.
 */
#ifndef ODESS_BATCH_H
#define ODESS_BATCH_H

#include "store/fetch.h"
#include "store/space.h"

/* A range of the volume and the caller's data for it. */
struct odess_request {
	u64 offset;
	u64 bytes;
	odess_copy_fn copy;
	void *context;
	unsigned int flags;
};

/* A buffer that stands for the volume from @offset. */
struct odess_flat {
	u8 *buffer;
	u64 offset;
};

static inline u32 odess_request_blocks(const struct odess_request *request)
{
	return DIV_ROUND_UP(request->offset + request->bytes, ODESS_BLOCK_SIZE) -
	       request->offset / ODESS_BLOCK_SIZE;
}

/* Without the lock: checks the range, and serves it window by window with a worker and the lock. */
int odess_serve(struct odess_volume *vol, const struct odess_request *request,
		int (*serve_window)(struct odess_worker *w, struct odess_request *window));

/* Sets of slots are masks, with a bit for each. */
static inline u64 odess_first_bits(unsigned int count)
{
	return count < 64 ? BIT_ULL(count) - 1 : U64_MAX;
}

#define odess_for_each_slot(i, mask) \
	for (u64 rest_ = (mask); rest_ && ((i) = __ffs64(rest_), true); rest_ &= rest_ - 1)

struct odess_slot {
	/* Its id is what the block will be mapped to. */
	struct odess_record record;
	u32 keys[ODESS_MAX_KEYS];
	/* What the map held when last seen. */
	u64 old;
	/* How far off lies the old data that it repeats, or 0. */
	s64 distance;
	/* An earlier slot with the same content. */
	u8 twin;
};

enum odess_claimed {
	ODESS_CLAIMED_NOTHING,
	ODESS_CLAIMED_FINGERPRINTS,
	ODESS_CLAIMED_KEYS,
};

struct odess_batch {
	u64 block;
	u32 count;
	/* The slots that change the map; of those, the ones that need a chunk, and their twins. */
	u64 written;
	u64 fresh;
	u64 twins;
	/* These fail the batch with -ESTALE unless the map still holds their @old. */
	u64 guarded;
	/* The fresh slots have their keys. */
	bool keyed;
	/* The fresh slots' ids count up from this. */
	u64 first_id;

	bool detect_zero;
	bool dedup;
	bool delta;
	u8 codec;
	bool vital;
	/* Avoids all that would keep a pinned base alive. */
	bool unpinning;
	/*
	 * To the last base that keys found, in this batch or an earlier one. Unpinning predicts
	 * from it, as the homes of shared chunks tend to lie in the disks that were deleted.
	 */
	s64 keyed_distance;

	/* The slot whose bases are being chosen. */
	unsigned int choosing;

	/* The finished frames lie end to end in the worker's stage. */
	u64 frame_slots[ODESS_BATCH_BLOCKS];
	u32 nr_frames;
	u32 frame_bytes;
	/* Both under the volume's lock. @serial changes when the batch gives up its claims. */
	enum odess_claimed claimed;
	u16 serial;

	struct odess_slot slots[ODESS_BATCH_BLOCKS];
	struct odess_recipe recipes[ODESS_BATCH_BLOCKS];
	struct odess_candidate candidates[ODESS_BATCH_BLOCKS][ODESS_MAX_KEYS];
};

/*
 * The fingerprints and keys of batches under way, which the index cannot know yet. Without them,
 * clones written side by side fall into step and miss each other.
 */
struct odess_claim {
	u32 tag;
	u16 worker;
	u16 serial;
};

struct odess_claims {
	struct odess_claim table[4096];
	struct odess_cond released;
};

/* claims.c */
/* The worker whose batch is further on and has claimed @key, or NULL. */
struct odess_worker *odess_claim_owner(struct odess_worker *w, u64 key);
void odess_claim(struct odess_worker *w, u64 key);
/* Not during a fetch: the owner may be waiting for those to end. */
void odess_claims_await(struct odess_worker *owner);
void odess_claims_release(struct odess_worker *w);

/* dedup.c: takes the slots whose content is stored already out of @fresh. */
void odess_find_duplicates(struct odess_worker *w);
/* similar.c: replaces fresh blocks with deltas where that pays. */
void odess_find_deltas(struct odess_worker *w);
/* Its first step, which may be taken earlier. Without the lock. */
void odess_compute_keys(struct odess_worker *w);

/* echo.c */
#define ODESS_MAX_ECHOES 2
/* How far off lies the data that the batch's neighbours repeat. Returns how many it found. */
unsigned int odess_neighbour_distances(struct odess_worker *w, s64 distances[ODESS_MAX_ECHOES]);
/* The chunk that @block is mapped to, or 0. */
u64 odess_chunk_at(struct odess_worker *w, u64 block, struct odess_disk_chunk *chunk);

/* write.c */
/* Begins a batch that writes every one of its slots. */
void odess_batch_begin(struct odess_worker *w, u64 block, u32 count);
/* Reduces and applies the written slots, whose data is in the worker's buffer. */
int odess_batch_store(struct odess_worker *w);
/* Puts the old content of the slots in @mask into that buffer, and guards them. */
int odess_batch_load(struct odess_worker *w, u64 mask);
int odess_write_window(struct odess_worker *w, struct odess_request *window);

/* apply.c: makes the batch take effect. -EIDRM: a chunk that it relied on can no longer serve. */
int odess_batch_apply(struct odess_worker *w);

/* compact.c: true for a delta that keeps a base alive which compaction wants to release. */
bool odess_pins_a_base(struct odess_worker *w, const struct odess_disk_chunk *chunk);

#endif
