// SPDX-License-Identifier: GPL-2.0
#include "reduce/content.h"
#include "store/volume.h"

/* Leaves in each fresh slot's id the chunk that the index names for it, or 0. */
static struct odess_worker *look_up(struct odess_worker *w)
{
	struct odess_batch *batch = &w->batch;
	unsigned int i;

	odess_for_each_slot(i, batch->fresh) {
		struct odess_record *record = &batch->slots[i].record;
		struct odess_worker *owner;

		record->id = odess_hints_find(w->vol, ODESS_HINT_FINGERPRINT, record->fingerprint);
		owner = record->id ? NULL : odess_claim_owner(w, record->fingerprint);
		if (owner)
			return owner;
	}
	return NULL;
}

static void look_up_and_claim(struct odess_worker *w)
{
	struct odess_batch *batch = &w->batch;
	struct odess_worker *owner;
	unsigned int i;

	if (odess_hints_are_sampled(w->vol))
		odess_for_each_slot(i, batch->fresh)
			odess_hints_absorb(w, ODESS_HINT_FINGERPRINT,
					   batch->slots[i].record.fingerprint);

	while ((owner = look_up(w)))
		odess_claims_await(owner);

	batch->claimed = ODESS_CLAIMED_FINGERPRINTS;
	odess_for_each_slot(i, batch->fresh)
		if (!batch->slots[i].record.id)
			odess_claim(w, batch->slots[i].record.fingerprint);
}

/* Prepares to compare the slot with the chunk, if their fingerprints agree. */
static bool nominate(struct odess_worker *w, unsigned int i, u64 id,
		     const struct odess_disk_chunk *chunk)
{
	struct odess_batch *batch = &w->batch;
	struct odess_refs refs;

	if (le64_to_cpu(chunk->fingerprint) != batch->slots[i].record.fingerprint ||
	    odess_retry(odess_refs_get(w, id, &refs)) || !odess_can_share(refs) ||
	    (batch->unpinning && odess_pins_a_base(w, chunk)))
		return false;
	return !odess_retry(odess_fetch_resolve(w, id, &batch->recipes[i]));
}

static u64 nominate_indexed(struct odess_worker *w)
{
	struct odess_batch *batch = &w->batch;
	struct odess_disk_chunk chunk;
	u64 nominated = 0;
	unsigned int i;

	odess_for_each_slot(i, batch->fresh) {
		u64 id = batch->slots[i].record.id;

		if (id && !odess_retry(odess_chunk_get(w, id, &chunk)) &&
		    nominate(w, i, id, &chunk)) {
			nominated |= BIT_ULL(i);
			batch->slots[i].distance = le64_to_cpu(chunk.home) - (batch->block + i);
		}
	}
	return nominated;
}

static u64 nominate_at(struct odess_worker *w, u64 slots, s64 distance)
{
	struct odess_batch *batch = &w->batch;
	struct odess_disk_chunk chunk;
	u64 nominated = 0;
	unsigned int i;

	odess_for_each_slot(i, slots) {
		u64 id = odess_chunk_at(w, batch->block + i + distance, &chunk);

		if (id && nominate(w, i, id, &chunk)) {
			nominated |= BIT_ULL(i);
			batch->slots[i].distance = distance;
		}
	}
	return nominated;
}

/* What a sample misses is sought at the distances of its hits, and of the batch's neighbours. */
static u64 nominate_echoes(struct odess_worker *w, u64 indexed)
{
	struct odess_batch *batch = &w->batch;
	s64 distances[ODESS_MAX_ECHOES], tried = 0;
	unsigned int i, count = odess_neighbour_distances(w, distances);
	u64 left = batch->fresh & ~indexed;

	odess_for_each_slot(i, indexed) {
		if (batch->slots[i].distance != tried)
			left &= ~nominate_at(w, left, batch->slots[i].distance);
		tried = batch->slots[i].distance;
	}
	for (i = 0; i < count; i++)
		left &= ~nominate_at(w, left, distances[i]);
	return batch->fresh & ~left;
}

void odess_find_duplicates(struct odess_worker *w)
{
	struct odess_batch *batch = &w->batch;
	u64 nominated;
	unsigned int i;

	look_up_and_claim(w);
	odess_fetch_begin(w);
	nominated = nominate_indexed(w);
	if (odess_hints_are_sampled(w->vol))
		nominated = nominate_echoes(w, nominated);

	if (nominated) {
		odess_unlock(&w->vol->lock);
		odess_for_each_slot(i, nominated) {
			const u8 *stored;

			if (odess_fetch_block(w, &batch->recipes[i], &stored) ||
			    !odess_is_equal(stored, odess_slot_data(w, i), ODESS_BLOCK_SIZE))
				continue;
			batch->slots[i].record.id = batch->recipes[i].record.id;
			batch->fresh &= ~BIT_ULL(i);
			odess_count(w->vol, index_hits, 1);
		}
		odess_fetch_release(w);
		odess_lock(&w->vol->lock);
	}
	odess_fetch_end(w);
}
