/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Changes to the map, the chunk table and the reference counts, with the totals that follow from
 * them. Writes and replay both go through here. Each change has a step that may fail and one
 * that cannot, so that several can be made as one; all run under the volume's lock.
 *
 * A chunk that nothing refers to is dead but still whole, and can come back to life until the
 * reaper removes it. Removal is therefore never journalled: a crash merely undoes it.
 */
#ifndef ODESS_REFS_H
#define ODESS_REFS_H

#include "store/frame.h"

struct odess_worker;

#define ODESS_MAX_BLOCK_REFS ((1U << ODESS_REFS_BLOCKS_BITS) - 1)
#define ODESS_MAX_DELTA_REFS ((1U << ODESS_REFS_DELTAS_BITS) - 1)

struct odess_refs {
	/* Map entries that name the chunk, and deltas that have it as a base. */
	u32 blocks;
	u16 deltas;
	/* As in its record. A cost of 0 means that there is no such chunk. */
	u16 cost;
	u16 size;
};

static inline u32 odess_take_bits(u64 *word, unsigned int bits)
{
	u32 field = *word & (BIT_ULL(bits) - 1);

	*word >>= bits;
	return field;
}

static inline struct odess_refs odess_refs_unpack(__le64 entry)
{
	u64 word = le64_to_cpu(entry);
	struct odess_refs refs;

	refs.blocks = odess_take_bits(&word, ODESS_REFS_BLOCKS_BITS);
	refs.deltas = odess_take_bits(&word, ODESS_REFS_DELTAS_BITS);
	refs.cost = odess_take_bits(&word, ODESS_REFS_COST_BITS);
	refs.size = odess_take_bits(&word, ODESS_REFS_SIZE_BITS);
	return refs;
}

static inline __le64 odess_refs_pack(struct odess_refs refs)
{
	u64 word = refs.size;

	word = word << ODESS_REFS_COST_BITS | refs.cost;
	word = word << ODESS_REFS_DELTAS_BITS | refs.deltas;
	return cpu_to_le64(word << ODESS_REFS_BLOCKS_BITS | refs.blocks);
}

static inline bool odess_refs_are_dead(struct odess_refs refs)
{
	return refs.cost && !refs.blocks && !refs.deltas;
}

/* Whether the chunk exists and its count can take all that one write may add. */
static inline bool odess_can_share(struct odess_refs refs)
{
	return refs.cost && refs.blocks < ODESS_MAX_BLOCK_REFS - ODESS_BATCH_BLOCKS;
}

static inline bool odess_can_be_base(struct odess_refs refs)
{
	return refs.cost && refs.size == ODESS_BLOCK_SIZE &&
	       refs.deltas < ODESS_MAX_DELTA_REFS - ODESS_MAX_BASES * ODESS_BATCH_BLOCKS;
}

/* Add (@sign 1) or take away (-1) what one entry contributes to the totals. */
void odess_total_refs(u64 *totals, struct odess_refs refs, int sign);
void odess_total_block(u64 *totals, u64 id, int sign);

bool odess_chunk_is_valid(struct odess_volume *vol, const struct odess_disk_chunk *chunk);
void odess_chunk_fill(struct odess_disk_chunk *chunk, const struct odess_record *record,
		      const u32 keys[ODESS_MAX_KEYS], u64 address, u32 frame_bytes);

/* These three may return -EAGAIN, as all of table.h. */
int odess_map_get(struct odess_worker *w, u64 block, u64 *id);
int odess_refs_get(struct odess_worker *w, u64 id, struct odess_refs *refs);
/* -ENOENT if there is no such chunk. */
int odess_chunk_get(struct odess_worker *w, u64 id, struct odess_disk_chunk *chunk);

int odess_map_prepare(struct odess_worker *w, u64 block, u64 id);
void odess_map_set(struct odess_volume *vol, u64 block, u64 id);

/* A new chunk is dead until it is mapped. The caller accounts for its segment. */
int odess_chunk_prepare(struct odess_worker *w, const struct odess_record *record);
void odess_chunk_create(struct odess_volume *vol, const struct odess_record *record,
			const u32 keys[ODESS_MAX_KEYS], u64 address, u32 frame_bytes);

/* The last two are for the holder of the maintenance role, and have one step. */
int odess_chunk_move(struct odess_worker *w, u64 id, u64 address, u32 frame_bytes, u32 cost);
/* Returns -EBUSY if the chunk is not dead. */
int odess_chunk_remove(struct odess_worker *w, u64 id);

#endif
