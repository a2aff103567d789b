// SPDX-License-Identifier: GPL-2.0
/*
 * Finding a block's candidates for reduce/choice.c: the chunks that its keys lead to, the whole
 * blocks earlier in its batch, and the old blocks that follow those which its predecessor repeated.
 */
#include "reduce/content.h"
#include "store/volume.h"

/* Batches this close are taken for one stream, whose parts should not wait for each other. */
#define STREAM_BLOCKS 4096U

/* A delta on a block that is about to die would keep it alive, and cost more than it saves. */
static bool will_last(const struct odess_batch *batch, u64 id, struct odess_refs refs)
{
	unsigned int i;

	if (refs.deltas && !batch->unpinning)
		return true;
	if (refs.blocks != 1)
		return refs.blocks;
	odess_for_each_slot(i, batch->written)
		if (batch->slots[i].old == id && batch->slots[i].record.id != id)
			return false;
	return true;
}

static bool make_candidate(struct odess_worker *w, unsigned int i, u64 id,
			   const struct odess_disk_chunk *chunk, struct odess_candidate *candidate)
{
	u32 keys[ODESS_MAX_KEYS];
	struct odess_refs refs;
	unsigned int k;

	if (chunk->nr_bases || odess_retry(odess_refs_get(w, id, &refs)) ||
	    !odess_can_be_base(refs) || !will_last(&w->batch, id, refs))
		return false;

	for (k = 0; k < ODESS_MAX_KEYS; k++)
		keys[k] = le32_to_cpu(chunk->keys[k]);
	candidate->place = odess_place_of(id, chunk);
	candidate->home = le64_to_cpu(chunk->home);
	candidate->votes = odess_shared_keys(w->batch.slots[i].keys, keys, ODESS_MAX_KEYS);
	return true;
}

/* The chunk at @block or, if that is a delta, its first or last base. */
static bool candidate_at(struct odess_worker *w, unsigned int i, u64 block, bool last,
			 struct odess_candidate *candidate)
{
	struct odess_disk_chunk chunk;
	u64 id = odess_chunk_at(w, block, &chunk);

	if (id && chunk.nr_bases) {
		id = le64_to_cpu(chunk.bases[last ? chunk.nr_bases - 1 : 0]);
		if (odess_retry(odess_chunk_get(w, id, &chunk)))
			return false;
	}
	return id && make_candidate(w, i, id, &chunk, candidate);
}

static bool is_other_stream(const struct odess_batch *batch, const struct odess_batch *other)
{
	return max(batch->block, other->block) - min(batch->block, other->block) > STREAM_BLOCKS;
}

/* Leaves the index's answers in the candidates' ids. Returns a batch that is worth waiting for. */
static struct odess_worker *look_up(struct odess_worker *w)
{
	struct odess_batch *batch = &w->batch;
	unsigned int i, k, claimed = 0;

	odess_for_each_slot(i, batch->fresh) {
		for (k = 0; k < ODESS_MAX_KEYS; k++) {
			u32 key = batch->slots[i].keys[k];
			u64 id = key ? odess_hints_find(w->vol, ODESS_HINT_FEATURE, key) : 0;
			struct odess_worker *owner = key && !id ? odess_claim_owner(w, key) : NULL;

			batch->candidates[i][k].place.id = id;
			if (owner && is_other_stream(batch, &owner->batch) &&
			    ++claimed >= hweight64(batch->fresh))
				return owner;
		}
	}
	return NULL;
}

static void look_up_and_claim(struct odess_worker *w)
{
	struct odess_batch *batch = &w->batch;
	struct odess_worker *owner;
	unsigned int i, k;

	if (odess_hints_are_sampled(w->vol))
		odess_for_each_slot(i, batch->fresh)
			for (k = 0; k < ODESS_MAX_KEYS && batch->slots[i].keys[k]; k++)
				odess_hints_absorb(w, ODESS_HINT_FEATURE, batch->slots[i].keys[k]);

	while ((owner = look_up(w)))
		odess_claims_await(owner);

	batch->claimed = ODESS_CLAIMED_KEYS;
	odess_for_each_slot(i, batch->fresh)
		for (k = 0; k < ODESS_MAX_KEYS; k++)
			if (batch->slots[i].keys[k] && !batch->candidates[i][k].place.id)
				odess_claim(w, batch->slots[i].keys[k]);
}

/* Replaces the slot's ids with candidates, each at most once. Returns the best, or NULL. */
static const struct odess_candidate *vet_candidates(struct odess_worker *w, unsigned int i)
{
	struct odess_candidate *candidates = w->batch.candidates[i], *best = NULL;
	struct odess_disk_chunk chunk;
	unsigned int k, earlier;

	for (k = 0; k < ODESS_MAX_KEYS; k++) {
		struct odess_candidate *candidate = &candidates[k];
		u64 id = candidate->place.id;

		for (earlier = 0; id && earlier < k; earlier++)
			if (candidates[earlier].place.id == id)
				id = 0;
		if (!id || odess_retry(odess_chunk_get(w, id, &chunk)) ||
		    !make_candidate(w, i, id, &chunk, candidate) || !candidate->votes)
			candidate->place.id = 0;
		else if (!best || hweight64((u64)candidate->votes) > hweight64((u64)best->votes))
			best = candidate;
	}
	return best;
}

static void announce_at(struct odess_worker *w, unsigned int i, u64 block)
{
	struct odess_candidate candidate;

	if (candidate_at(w, i, block, false, &candidate))
		odess_fetch_want_base(w, &candidate.place);
}

/* Guesses the bases that encode_slot() will try, so that their frames are read together. */
static void vet_and_announce(struct odess_worker *w, s64 distance)
{
	struct odess_batch *batch = &w->batch;
	unsigned int i;

	odess_for_each_slot(i, batch->written) {
		const struct odess_candidate *best;

		if (!(batch->fresh & BIT_ULL(i))) {
			distance = batch->slots[i].distance ?: distance;
			continue;
		}
		best = vet_candidates(w, i);
		if (best) {
			odess_fetch_want_base(w, &best->place);
			distance = best->home - (batch->block + i);
		} else if (distance) {
			announce_at(w, i, batch->block + i + distance);
		}
		if (distance && w->choice.second_bases) {
			announce_at(w, i, batch->block + i + distance + 1);
			announce_at(w, i, batch->block + i + distance - 1);
		}
	}
}

/* A candidate with no address is the slot of this batch that its home names. */
static void add_from_batch(struct odess_worker *w, unsigned int i)
{
	const struct odess_batch *batch = &w->batch;
	struct odess_candidate best = {};
	unsigned int earlier;

	odess_for_each_slot(earlier, batch->fresh & odess_first_bits(i)) {
		const struct odess_slot *slot = &batch->slots[earlier];
		u16 votes = odess_shared_keys(batch->slots[i].keys, slot->keys, ODESS_MAX_KEYS);

		if (votes && !slot->record.nr_bases &&
		    hweight64((u64)votes) >= hweight64((u64)best.votes))
			best = (struct odess_candidate){
				.place.id = slot->record.id,
				.home = slot->record.home,
				.votes = votes,
			};
	}
	if (best.votes)
		odess_choice_add(&w->choice, &best);
}

static const u8 *base_content(struct odess_choice *choice, const struct odess_candidate *base,
			      size_t *bytes)
{
	struct odess_worker *w = container_of(choice, struct odess_worker, choice);
	const u8 *data;

	*bytes = ODESS_BLOCK_SIZE;
	if (!base->place.address)
		return odess_slot_data(w, base->home - w->batch.block);
	return odess_fetch_whole(w, &base->place, &data) ? NULL : data;
}

static bool base_at(struct odess_choice *choice, u64 block, bool last,
		    struct odess_candidate *candidate)
{
	struct odess_worker *w = container_of(choice, struct odess_worker, choice);
	bool found;

	odess_lock(&w->vol->lock);
	found = candidate_at(w, w->batch.choosing, block, last, candidate);
	odess_unlock(&w->vol->lock);
	return found;
}

static void set_up_choice(struct odess_worker *w)
{
	static const struct odess_base_source source = { .content = base_content, .at = base_at };

	w->choice.source = &source;
	w->choice.bases = w->bases;
	w->choice.deltas = w->deltas;
	w->choice.decoded = w->block;
	/* Whoever chooses lz4 wants speed, and a second base costs a frame on every read. */
	w->choice.second_bases = w->batch.codec != ODESS_CODEC_LZ4;
}

static void become_delta(struct odess_worker *w, unsigned int i)
{
	const struct odess_choice *choice = &w->choice;
	struct odess_slot *slot = &w->batch.slots[i];

	memcpy(odess_slot_data(w, i), choice->delta, choice->delta_bytes);
	slot->record.size = choice->delta_bytes;
	slot->record.nr_bases = choice->chosen[1].place.id ? 2 : 1;
	slot->record.bases[0] = choice->chosen[0].place.id;
	slot->record.bases[1] = choice->chosen[1].place.id;
	slot->distance = choice->chosen[0].home - slot->record.home;
}

static void encode_slot(struct odess_worker *w, unsigned int i, s64 distance)
{
	struct odess_choice *choice = &w->choice;
	struct odess_batch *batch = &w->batch;
	const u8 *data = odess_slot_data(w, i);
	const struct odess_candidate *best;
	unsigned int k;

	batch->choosing = i;
	odess_choice_begin(choice, data, ODESS_BLOCK_SIZE);
	if (distance)
		odess_choice_predict(choice, batch->block + i + distance);
	for (k = 0; k < ODESS_MAX_KEYS; k++)
		if (batch->candidates[i][k].place.id)
			odess_choice_add(choice, &batch->candidates[i][k]);
	add_from_batch(w, i);

	best = odess_choice_best(choice);
	batch->slots[i].distance = 0;
	if (best && odess_choice_encode(choice, odess_delta_budget(data, ODESS_BLOCK_SIZE)))
		become_delta(w, i);
	if (batch->slots[i].distance && best != choice->predicted[0])
		batch->keyed_distance = batch->slots[i].distance;
}

void odess_compute_keys(struct odess_worker *w)
{
	unsigned int i, k;

	w->batch.keyed = true;
	odess_for_each_slot(i, w->batch.fresh) {
		u32 *keys = w->batch.slots[i].keys;

		odess_keys(w->vol->scheme, odess_slot_data(w, i), ODESS_BLOCK_SIZE, keys);
		for (k = 0; k < ODESS_MAX_KEYS; k++)
			odess_hints_prefetch(w->vol, ODESS_HINT_FEATURE, keys[k]);
	}
}

static s64 distance_to_try(const struct odess_batch *batch, s64 predecessors)
{
	return batch->unpinning ? batch->keyed_distance : predecessors;
}

void odess_find_deltas(struct odess_worker *w)
{
	struct odess_volume *vol = w->vol;
	struct odess_batch *batch = &w->batch;
	s64 distances[ODESS_MAX_ECHOES], distance;
	unsigned int i;

	set_up_choice(w);
	if (!batch->keyed) {
		odess_unlock(&vol->lock);
		odess_compute_keys(w);
		odess_lock(&vol->lock);
	}

	look_up_and_claim(w);
	odess_fetch_begin(w);
	distance = odess_neighbour_distances(w, distances) ? distances[0] : 0;
	vet_and_announce(w, distance_to_try(batch, distance));
	odess_unlock(&vol->lock);

	odess_for_each_slot(i, batch->written) {
		if (batch->fresh & BIT_ULL(i))
			encode_slot(w, i, distance_to_try(batch, distance));
		if (odess_is_chunk(batch->slots[i].record.id) && !(batch->twins & BIT_ULL(i)))
			distance = batch->slots[i].distance;
	}

	odess_fetch_release(w);
	odess_lock(&vol->lock);
	odess_fetch_end(w);
}
