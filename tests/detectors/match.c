// SPDX-License-Identifier: GPL-2.0
/* Finding candidates: the paper's way, or the target's. The module's code chooses among them. */
#include "pipeline.h"
#include "reduce/content.h"

static struct archive *archive_of(struct odess_choice *choice)
{
	return container_of(choice, struct archive, choice);
}

static struct odess_candidate candidate_of(const struct archive *archive, u32 id)
{
	const struct chunk *ours = &archive->chunks[archive->next_id];

	return (struct odess_candidate){
		.place.id = id,
		.home = archive->chunks[id].home,
		.votes = odess_shared_keys(ours->keys, archive->chunks[id].keys, FEATURES),
	};
}

static const u8 *base_content(struct odess_choice *choice, const struct odess_candidate *base,
			      size_t *bytes)
{
	const struct archive *archive = archive_of(choice);
	const struct chunk *chunk = &archive->chunks[base->place.id];

	*bytes = chunk->bytes;
	return archive->log + chunk->log_offset;
}

static bool base_at(struct odess_choice *choice, u64 place, bool last,
		    struct odess_candidate *candidate)
{
	const struct archive *archive = archive_of(choice);
	const u32 *bases;

	if (place >= archive->recipe_length)
		return false;
	bases = archive->chunks[archive->recipe[place]].bases;
	*candidate = candidate_of(archive, (last ? bases[1] : 0) ?:
						   bases[0]	 ?:
								   archive->recipe[place]);
	return true;
}

static void find_candidates(struct archive *archive, const struct chunk *chunk, const u8 *data)
{
	static const struct odess_base_source source = { .content = base_content, .at = base_at };
	static u8 bases[2 * MAX_CHUNK], deltas[2 * MAX_CHUNK], decoded[MAX_CHUNK];
	const struct policy *policy = &archive->method->policy;
	struct odess_choice *choice = &archive->choice;

	choice->source = &source;
	choice->bases = bases;
	choice->deltas = deltas;
	choice->decoded = decoded;
	choice->second_bases = policy->two_bases;
	odess_choice_begin(choice, data, chunk->bytes);
	if (policy->predict && archive->distance)
		odess_choice_predict(choice, chunk->home + archive->distance);
	for (int i = 0; i < FEATURES && (policy->votes || !choice->count); i++) {
		u32 key = chunk->keys[i];
		u32 id = key ? odess_index_find(&archive->index, ODESS_HINT_FEATURE, key,
						archive->next_id) :
			       0;
		struct odess_candidate candidate;

		if (!id)
			continue;
		candidate = candidate_of(archive, id);
		odess_choice_add(choice, &candidate);
	}
}

/* It must win clearly, as a whole chunk is also of use as a base. */
static bool wins_trial(const struct odess_choice *choice)
{
	return 16 * compressed_size(choice->delta, choice->delta_bytes) <=
	       11 * compressed_size(choice->data, choice->bytes);
}

bool store_as_delta(struct archive *archive, struct chunk *chunk, const u8 *data)
{
	struct odess_choice *choice = &archive->choice;
	bool trial = archive->method->policy.trial;
	size_t budget;

	find_candidates(archive, chunk, data);
	if (!odess_choice_best(choice))
		return false;
	budget = min_t(size_t, odess_delta_budget(data, chunk->bytes), chunk->bytes / 2);
	if (!odess_choice_encode(choice, trial ? budget * 3 / 2 : budget) ||
	    (trial && choice->delta_bytes > budget / 2 && !wins_trial(choice)))
		return false;

	memcpy(archive->log + chunk->log_offset, choice->delta, choice->delta_bytes);
	chunk->record_bytes = choice->delta_bytes;
	for (int i = 0; i < ODESS_MAX_BASES; i++)
		chunk->bases[i] = choice->chosen[i].place.id;
	return true;
}
