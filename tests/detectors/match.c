// SPDX-License-Identifier: GPL-2.0
/* Choosing bases: the paper's way, and that of kmod/store/similar.c for one sequential writer. */
#include "pipeline.h"
#include "reduce/content.h"

/* A delta this short is not worth a second base, which must save SECOND_BASE_GAIN. */
#define GOOD_DELTA_BYTES 96
#define SECOND_BASE_GAIN 48
#define PROBE_BYTES 16

struct choice {
	struct archive *archive;
	const struct chunk *chunk;
	const u8 *data;
	u32 candidates[FEATURES + 2];
	int count;
	u32 predicted[2];
};

/* The chunk at a place in the recipe or, if that is a delta, its first or last base. */
static u32 whole_chunk_at(const struct archive *archive, u64 place, bool last)
{
	const u32 *bases;

	if (place >= archive->recipe_length)
		return 0;
	bases = archive->chunks[archive->recipe[place]].bases;
	return (last ? bases[1] : 0) ?: bases[0] ?: archive->recipe[place];
}

static u32 shared_keys(const struct choice *choice, u32 id)
{
	const u32 *ours = choice->chunk->keys, *theirs = choice->archive->chunks[id].keys;
	u32 shared = 0;

	for (int i = 0; i < FEATURES; i++)
		shared |= (ours[i] && ours[i] == theirs[i]) << i;
	return shared;
}

/* The candidate with most of the @keys; the earliest of equals. */
static u32 most_votes(const struct choice *choice, u32 keys)
{
	u32 best = 0, most = 0;

	for (int i = 0; i < choice->count; i++) {
		u32 votes = hweight64(shared_keys(choice, choice->candidates[i]) & keys);

		if (votes > most) {
			most = votes;
			best = choice->candidates[i];
		}
	}
	return best;
}

static u32 nominate(struct choice *choice, u32 id)
{
	if (id)
		choice->candidates[choice->count++] = id;
	return id;
}

static u32 choose_first(struct choice *choice)
{
	const struct archive *archive = choice->archive;
	const struct policy *policy = &archive->method->policy;

	if (policy->predict && archive->distance) {
		u64 place = choice->chunk->home + archive->distance;

		choice->predicted[0] = nominate(choice, whole_chunk_at(archive, place, false));
		choice->predicted[1] = nominate(choice, whole_chunk_at(archive, place + 1, false));
	}
	for (int i = 0; i < FEATURES; i++) {
		u32 key = choice->chunk->keys[i];
		u32 id = key ? odess_index_find(&archive->index, ODESS_HINT_FEATURE, key,
						archive->next_id) :
			       0;

		if (nominate(choice, id) && !policy->votes)
			return id;
	}
	return most_votes(choice, U32_MAX) ?: choice->predicted[0];
}

/* Whether the chunk's first bytes are in @base, so that it runs on past the end of that. */
static bool starts_in(const struct choice *choice, const struct chunk *base)
{
	return memmem(choice->archive->log + base->log_offset, base->bytes, choice->data,
		      min_t(size_t, choice->chunk->bytes, PROBE_BYTES));
}

static void choose_pair(const struct choice *choice, u32 first, u32 bases[MAX_BASES])
{
	const struct chunk *chunks = choice->archive->chunks;
	u32 second = most_votes(choice, ~shared_keys(choice, first));
	bool before;

	for (int i = 0; i < 2 && !second; i++)
		if (first == choice->predicted[i])
			second = choice->predicted[!i];
	if (second) {
		before = chunks[second].home + 1 == chunks[first].home;
	} else {
		before = !starts_in(choice, &chunks[first]);
		second = whole_chunk_at(choice->archive, chunks[first].home + (before ? -1 : 1),
					before);
	}
	bases[before] = first;
	bases[!before] = second;
}

static bool try_bases(struct archive *archive, struct chunk *chunk, const u32 bases[MAX_BASES],
		      const u8 *data, size_t room)
{
	u8 delta[MAX_CHUNK];
	size_t bytes = archive_encode(archive, bases, data, chunk->bytes, delta, room);

	if (!bytes)
		return false;
	memcpy(archive->log + chunk->log_offset, delta, bytes);
	memcpy(chunk->bases, bases, sizeof(chunk->bases));
	chunk->record_bytes = bytes;
	return true;
}

/* Inside a run of shifted content, both predictions have a part of the chunk. */
static bool straddles_predictions(const struct choice *choice)
{
	u32 low = shared_keys(choice, choice->predicted[0]);
	u32 high = shared_keys(choice, choice->predicted[1]);

	return (low & ~high) && (high & ~low);
}

static bool find_delta(struct choice *choice, struct chunk *chunk, u32 first, size_t room)
{
	struct archive *archive = choice->archive;
	u32 bases[MAX_BASES] = { first };

	if (archive->method->policy.two_bases && straddles_predictions(choice) &&
	    try_bases(archive, chunk, choice->predicted, choice->data, room))
		return true;
	if (try_bases(archive, chunk, bases, choice->data, room)) {
		if (chunk->record_bytes <= GOOD_DELTA_BYTES)
			return true;
		room = chunk->record_bytes - SECOND_BASE_GAIN;
	}
	if (archive->method->policy.two_bases) {
		choose_pair(choice, first, bases);
		if (bases[0] && bases[1] && bases[0] != bases[1])
			try_bases(archive, chunk, bases, choice->data, room);
	}
	return chunk->bases[0];
}

/* It must win clearly, as a whole chunk is also of use as a base. */
static bool wins_trial(const struct archive *archive, const struct chunk *chunk, const u8 *data)
{
	return 16 * compressed_size(archive->log + chunk->log_offset, chunk->record_bytes) <=
	       11 * compressed_size(data, chunk->bytes);
}

bool store_as_delta(struct archive *archive, struct chunk *chunk, const u8 *data)
{
	struct choice choice = { .archive = archive, .chunk = chunk, .data = data };
	bool trial = archive->method->policy.trial;
	u32 first = choose_first(&choice);
	size_t budget;

	if (!first)
		return false;
	budget = odess_delta_budget(data, chunk->bytes);
	if (!find_delta(&choice, chunk, first, trial ? budget * 3 / 2 : budget))
		return false;
	if (trial && chunk->record_bytes > budget / 2 && !wins_trial(archive, chunk, data))
		memset(chunk->bases, 0, sizeof(chunk->bases));
	return chunk->bases[0];
}
