// SPDX-License-Identifier: GPL-2.0
/*
 * Copies come in runs: if a block repeats the one at some distance, its neighbours probably
 * repeat that one's neighbours. Each chunk remembers where it was first written, so the map
 * itself shows such distances, whatever the order of writes and across restarts.
 */
#include "store/volume.h"

/* How far to look for a neighbour that is mapped. */
#define REACH 64U
#define SAMPLED_TRIES 8U

u64 odess_chunk_at(struct odess_worker *w, u64 block, struct odess_disk_chunk *chunk)
{
	u64 id;

	if (block >= odess_nr_blocks(w->vol) || odess_retry(odess_map_get(w, block, &id)) ||
	    !odess_is_chunk(id) || odess_retry(odess_chunk_get(w, id, chunk)))
		return 0;
	return id;
}

/* From memory only: a guess is not worth a read for each scattered write. */
static s64 distance_of(struct odess_volume *vol, u64 block, u64 id)
{
	const struct odess_disk_chunk *chunk = odess_table_peek(vol, ODESS_TABLE_CHUNKS, id);

	if (chunk && chunk->nr_bases && le64_to_cpu(chunk->home) == block)
		chunk = odess_table_peek(vol, ODESS_TABLE_CHUNKS, le64_to_cpu(chunk->bases[0]));
	return chunk && chunk->address ? le64_to_cpu(chunk->home) - block : 0;
}

/* Stays within one leaf of the map. */
static s64 distance_beside(struct odess_volume *vol, u64 block, int direction)
{
	const __le64 *entry = odess_table_peek(vol, ODESS_TABLE_MAP, block);
	u32 before = block % ODESS_MAP_PER_PAGE;
	u32 steps = min(REACH, direction < 0 ? before : ODESS_MAP_PER_PAGE - 1 - before);
	/* Under a sampled index, a neighbour may well have missed its own duplicate. */
	u32 tries = odess_hints_are_sampled(vol) ? SAMPLED_TRIES : 1;
	s64 distance = 0;

	for (; entry; entry += direction, block += direction) {
		if (odess_is_chunk(le64_to_cpu(*entry))) {
			distance = distance_of(vol, block, le64_to_cpu(*entry));
			tries--;
		}
		if (distance || !tries || !steps--)
			break;
	}
	return distance;
}

unsigned int odess_neighbour_distances(struct odess_worker *w, s64 distances[ODESS_MAX_ECHOES])
{
	s64 before = distance_beside(w->vol, w->batch.block - 1, -1);
	s64 after = distance_beside(w->vol, w->batch.block + w->batch.count, 1);
	unsigned int count = 0;

	if (before)
		distances[count++] = before;
	if (after && after != before)
		distances[count++] = after;
	return count;
}
