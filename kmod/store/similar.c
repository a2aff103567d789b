// SPDX-License-Identifier: GPL-2.0
/*
 * Choosing bases. A block's candidates are the chunks that its keys lead to, the whole blocks
 * earlier in its batch, and the old blocks that follow those which its predecessor repeated. The
 * one that shares most keys is the base. Content that has shifted straddles two old blocks, so
 * if one base leaves much unexplained, a second is tried beside it.
 */
#include "reduce/content.h"
#include "store/volume.h"

/* A delta this short is not worth a second frame on every read. */
#define GOOD_DELTA_BYTES 96U
/* What a second base must save. */
#define SECOND_BASE_GAIN 48U
/* Batches this close are taken for one stream, whose parts should not wait for each other. */
#define STREAM_BLOCKS 4096U
#define PROBE_BYTES 16U

struct choice {
	/* The keys' candidates, one from the batch, and two that were predicted. */
	struct odess_candidate candidates[ODESS_MAX_KEYS + 3];
	unsigned int count;
	const struct odess_candidate *predicted[2];
};

static u8 shared_keys(const u32 *ours, const u32 *theirs)
{
	unsigned int k;
	u8 votes = 0;

	for (k = 0; k < ODESS_MAX_KEYS; k++)
		if (ours[k] && ours[k] == theirs[k])
			votes |= BIT(k);
	return votes;
}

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
	candidate->votes = shared_keys(w->batch.slots[i].keys, keys);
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
		if (distance && batch->second_bases) {
			announce_at(w, i, batch->block + i + distance + 1);
			announce_at(w, i, batch->block + i + distance - 1);
		}
	}
}

static const struct odess_candidate *add_choice(struct choice *choice,
						const struct odess_candidate *candidate)
{
	unsigned int n;

	for (n = 0; n < choice->count; n++)
		if (choice->candidates[n].place.id == candidate->place.id)
			return &choice->candidates[n];
	choice->candidates[choice->count] = *candidate;
	return &choice->candidates[choice->count++];
}

static void add_predicted(struct odess_worker *w, unsigned int i, s64 distance,
			  struct choice *choice)
{
	struct odess_candidate candidate;
	unsigned int n;

	odess_lock(&w->vol->lock);
	for (n = 0; n < ARRAY_SIZE(choice->predicted); n++)
		if (candidate_at(w, i, w->batch.block + i + distance + n, false, &candidate))
			choice->predicted[n] = add_choice(choice, &candidate);
	odess_unlock(&w->vol->lock);
}

/* A candidate with no address is the slot of this batch that its home names. */
static void add_from_batch(const struct odess_batch *batch, unsigned int i, struct choice *choice)
{
	struct odess_candidate best = {};
	unsigned int earlier;

	odess_for_each_slot(earlier, batch->fresh & odess_first_bits(i)) {
		const struct odess_slot *slot = &batch->slots[earlier];
		u8 votes = slot->record.nr_bases ? 0 :
						   shared_keys(batch->slots[i].keys, slot->keys);

		if (votes && hweight64((u64)votes) >= hweight64((u64)best.votes))
			best = (struct odess_candidate){
				.place.id = slot->record.id,
				.home = slot->record.home,
				.votes = votes,
			};
	}
	if (best.votes)
		add_choice(choice, &best);
}

/* The candidate with most of the @keys; the earliest of equals, as predictions come first. */
static const struct odess_candidate *most_votes(const struct choice *choice, u8 keys)
{
	const struct odess_candidate *best = NULL;
	unsigned int n, most = 0;

	for (n = 0; n < choice->count; n++) {
		unsigned int votes = hweight64((u64)choice->candidates[n].votes & keys);

		if (votes > most) {
			most = votes;
			best = &choice->candidates[n];
		}
	}
	return best;
}

static int load_base(struct odess_worker *w, const struct odess_candidate *base, u8 *to)
{
	const u8 *data;
	int r = 0;

	if (base->place.address)
		r = odess_fetch_whole(w, &base->place, &data);
	else
		data = odess_slot_data(w, base->home - w->batch.block);
	if (!r)
		memcpy(to, data, ODESS_BLOCK_SIZE);
	return r;
}

/* True if the base has the block's first bytes, so that the block runs on past the base's end. */
static bool starts_in(const u8 *base, const u8 *data)
{
	u64 word = get_unaligned_le64(data);
	unsigned int at;

	for (at = 0; at + PROBE_BYTES <= ODESS_BLOCK_SIZE; at++)
		if (get_unaligned_le64(base + at) == word && !memcmp(base + at, data, PROBE_BYTES))
			return true;
	return false;
}

/* A second base for the one in w->bases, and whether it belongs @before that one. */
static bool choose_second(struct odess_worker *w, unsigned int i, const struct choice *choice,
			  const struct odess_candidate *first, struct odess_candidate *second,
			  bool *before)
{
	const struct odess_candidate *other = most_votes(choice, ~first->votes);
	bool found;

	if (!other && first == choice->predicted[0])
		other = choice->predicted[1];
	else if (!other && first == choice->predicted[1])
		other = choice->predicted[0];
	if (other) {
		*second = *other;
		*before = other->home + 1 == first->home;
		return other != first;
	}

	*before = !starts_in(w->bases, odess_slot_data(w, i));
	odess_lock(&w->vol->lock);
	found = candidate_at(w, i, *before ? first->home - 1 : first->home + 1, *before, second);
	odess_unlock(&w->vol->lock);
	return found && second->place.id != first->place.id;
}

/* Leaves the delta in @out. It is decoded again here, while the original can still be kept. */
static u32 encode(struct odess_worker *w, unsigned int i, unsigned int nr_bases, u8 *out, u32 room)
{
	const u8 *data = odess_slot_data(w, i);
	u32 base_bytes = nr_bases * ODESS_BLOCK_SIZE;
	u32 bytes = odess_delta_encode(&w->delta_coder, w->bases, base_bytes, data,
				       ODESS_BLOCK_SIZE, out, room);

	if (bytes && odess_warn_on(odess_delta_decode(w->bases, base_bytes, out, bytes, w->block,
						      ODESS_BLOCK_SIZE) ||
				   !odess_is_equal(w->block, data, ODESS_BLOCK_SIZE)))
		return 0;
	return bytes;
}

static u32 encode_pair(struct odess_worker *w, unsigned int i, const struct odess_candidate *second,
		       bool before, u8 *out, u32 room)
{
	if (before)
		memcpy(w->bases + ODESS_BLOCK_SIZE, w->bases, ODESS_BLOCK_SIZE);
	if (load_base(w, second, before ? w->bases : w->bases + ODESS_BLOCK_SIZE))
		return 0;
	return encode(w, i, 2, out, room);
}

static void become_delta(struct odess_worker *w, unsigned int i, const u8 *delta, u32 bytes,
			 const struct odess_candidate *low, const struct odess_candidate *high)
{
	struct odess_slot *slot = &w->batch.slots[i];

	memcpy(odess_slot_data(w, i), delta, bytes);
	slot->record.size = bytes;
	slot->record.nr_bases = high ? 2 : 1;
	slot->record.bases[0] = low->place.id;
	slot->record.bases[1] = high ? high->place.id : 0;
	slot->distance = low->home - slot->record.home;
}

static u32 delta_room(struct odess_worker *w, unsigned int i)
{
	return min_t(size_t, odess_delta_budget(odess_slot_data(w, i), ODESS_BLOCK_SIZE),
		     ODESS_BLOCK_SIZE - 1);
}

static void try_bases(struct odess_worker *w, unsigned int i, const struct choice *choice,
		      const struct odess_candidate *first)
{
	u32 room = delta_room(w, i);
	u8 *single = w->content, *pair = w->content + ODESS_BLOCK_SIZE;
	u32 single_bytes, pair_bytes = 0;
	struct odess_candidate second;
	bool before;

	if (load_base(w, first, w->bases))
		return;
	single_bytes = encode(w, i, 1, single, room);
	if ((!single_bytes || single_bytes > GOOD_DELTA_BYTES) && w->batch.second_bases &&
	    choose_second(w, i, choice, first, &second, &before))
		pair_bytes = encode_pair(w, i, &second, before, pair,
					 single_bytes ? single_bytes - SECOND_BASE_GAIN : room);

	if (pair_bytes && before)
		become_delta(w, i, pair, pair_bytes, &second, first);
	else if (pair_bytes)
		become_delta(w, i, pair, pair_bytes, first, &second);
	else if (single_bytes)
		become_delta(w, i, single, single_bytes, first, NULL);
}

/* Inside a run of shifted content, both predictions have a part of the block. */
static bool try_predicted_pair(struct odess_worker *w, unsigned int i, const struct choice *choice)
{
	const struct odess_candidate *low = choice->predicted[0], *high = choice->predicted[1];
	u32 bytes;

	if (!w->batch.second_bases || !low || !high || !(low->votes & ~high->votes) ||
	    !(high->votes & ~low->votes) || load_base(w, low, w->bases))
		return false;
	bytes = encode_pair(w, i, high, false, w->content, delta_room(w, i));
	if (bytes)
		become_delta(w, i, w->content, bytes, low, high);
	return bytes;
}

static void encode_slot(struct odess_worker *w, unsigned int i, s64 distance)
{
	struct odess_batch *batch = &w->batch;
	const struct odess_candidate *first;
	struct choice choice;
	unsigned int k;

	choice.count = 0;
	choice.predicted[0] = NULL;
	choice.predicted[1] = NULL;
	if (distance)
		add_predicted(w, i, distance, &choice);
	for (k = 0; k < ODESS_MAX_KEYS; k++)
		if (batch->candidates[i][k].place.id)
			add_choice(&choice, &batch->candidates[i][k]);
	add_from_batch(batch, i, &choice);

	first = most_votes(&choice, U8_MAX) ?: choice.predicted[0];
	batch->slots[i].distance = 0;
	if (first && !try_predicted_pair(w, i, &choice))
		try_bases(w, i, &choice, first);
	if (batch->slots[i].distance && first != choice.predicted[0])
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

void odess_find_deltas(struct odess_worker *w)
{
	struct odess_volume *vol = w->vol;
	struct odess_batch *batch = &w->batch;
	s64 distances[ODESS_MAX_ECHOES], distance;
	unsigned int i;

	if (!batch->keyed) {
		odess_unlock(&vol->lock);
		odess_compute_keys(w);
		odess_lock(&vol->lock);
	}

	look_up_and_claim(w);
	odess_fetch_begin(w);
	distance = odess_neighbour_distances(w, distances) ? distances[0] : 0;
	vet_and_announce(w, distance);
	odess_unlock(&vol->lock);

	odess_for_each_slot(i, batch->written) {
		if (batch->fresh & BIT_ULL(i))
			encode_slot(w, i, batch->unpinning ? batch->keyed_distance : distance);
		if (odess_is_chunk(batch->slots[i].record.id) && !(batch->twins & BIT_ULL(i)))
			distance = batch->slots[i].distance;
	}

	odess_fetch_release(w);
	odess_lock(&vol->lock);
	odess_fetch_end(w);
}
