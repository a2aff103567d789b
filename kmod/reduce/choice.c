// SPDX-License-Identifier: GPL-2.0
/*
 * The candidate that shares most keys is the base. Content that has shifted straddles two old
 * blocks, so if one base leaves much unexplained, a second is tried beside it.
 */
#include "choice.h"
#include "content.h"

/* A delta this short is not worth a second frame on every read. */
#define GOOD_DELTA_BYTES 96U
/* What a second base must save. */
#define SECOND_BASE_GAIN 48U
#define PROBE_BYTES 16U

u16 odess_shared_keys(const u32 *ours, const u32 *theirs, unsigned int count)
{
	u16 votes = 0;

	for (unsigned int k = 0; k < count; k++)
		if (ours[k] && ours[k] == theirs[k])
			votes |= BIT(k);
	return votes;
}

void odess_choice_begin(struct odess_choice *choice, const u8 *data, size_t bytes)
{
	choice->data = data;
	choice->bytes = bytes;
	choice->count = 0;
	choice->predicted[0] = NULL;
	choice->predicted[1] = NULL;
	choice->delta_bytes = 0;
}

const struct odess_candidate *odess_choice_add(struct odess_choice *choice,
					       const struct odess_candidate *candidate)
{
	for (unsigned int n = 0; n < choice->count; n++)
		if (choice->candidates[n].place.id == candidate->place.id)
			return &choice->candidates[n];
	choice->candidates[choice->count] = *candidate;
	return &choice->candidates[choice->count++];
}

void odess_choice_predict(struct odess_choice *choice, u64 home)
{
	struct odess_candidate candidate;

	for (unsigned int n = 0; n < ARRAY_SIZE(choice->predicted); n++)
		if (choice->source->at(choice, home + n, false, &candidate))
			choice->predicted[n] = odess_choice_add(choice, &candidate);
}

/* The candidate with most of the @keys; the earliest of equals. */
static const struct odess_candidate *most_votes(const struct odess_choice *choice, u16 keys)
{
	const struct odess_candidate *best = NULL;
	unsigned int most = 0;

	for (unsigned int n = 0; n < choice->count; n++) {
		unsigned int votes = hweight64((u64)choice->candidates[n].votes & keys);

		if (votes > most) {
			most = votes;
			best = &choice->candidates[n];
		}
	}
	return best;
}

const struct odess_candidate *odess_choice_best(const struct odess_choice *choice)
{
	return most_votes(choice, U16_MAX) ?: choice->predicted[0];
}

/* Puts the base after those that are there, or @before them. */
static bool load_base(struct odess_choice *choice, const struct odess_candidate *base, bool before)
{
	size_t bytes;
	const u8 *content = choice->source->content(choice, base, &bytes);

	if (!content)
		return false;
	if (before)
		memmove(choice->bases + bytes, choice->bases, choice->base_bytes);
	memcpy(choice->bases + (before ? 0 : choice->base_bytes), content, bytes);
	choice->base_bytes += bytes;
	return true;
}

static bool load_first_base(struct odess_choice *choice, const struct odess_candidate *base)
{
	choice->base_bytes = 0;
	return load_base(choice, base, false);
}

/* The delta is decoded again here, while the original can still be kept. */
static bool encode(struct odess_choice *choice, const struct odess_candidate *low,
		   const struct odess_candidate *high, size_t room)
{
	u8 *delta = choice->deltas + (high ? choice->bytes : 0);
	size_t bytes = odess_delta_encode(&choice->coder, choice->bases, choice->base_bytes,
					  choice->data, choice->bytes, delta, room);

	if (!bytes || odess_warn_on(odess_delta_decode(choice->bases, choice->base_bytes, delta,
						       bytes, choice->decoded, choice->bytes) ||
				    !odess_is_equal(choice->decoded, choice->data, choice->bytes)))
		return false;
	choice->delta = delta;
	choice->delta_bytes = bytes;
	choice->chosen[0] = *low;
	choice->chosen[1] = high ? *high : (struct odess_candidate){};
	return true;
}

/* True if the base has the block's first bytes, so that the block runs on past the base's end. */
static bool starts_in_base(const struct odess_choice *choice)
{
	const u8 *base = choice->bases, *data = choice->data;

	if (choice->bytes < PROBE_BYTES)
		return false;
	for (size_t at = 0; at + PROBE_BYTES <= choice->base_bytes; at++)
		if (get_unaligned_le64(base + at) == get_unaligned_le64(data) &&
		    !memcmp(base + at, data, PROBE_BYTES))
			return true;
	return false;
}

/* A second base for the one that is loaded, and whether it belongs @before that one. */
static bool choose_second(struct odess_choice *choice, const struct odess_candidate *first,
			  struct odess_candidate *second, bool *before)
{
	const struct odess_candidate *other = most_votes(choice, ~first->votes);

	if (!other && first == choice->predicted[0])
		other = choice->predicted[1];
	else if (!other && first == choice->predicted[1])
		other = choice->predicted[0];
	if (other) {
		*second = *other;
		*before = other->home + 1 == first->home;
		return other != first;
	}

	*before = !starts_in_base(choice);
	return choice->source->at(choice, *before ? first->home - 1 : first->home + 1, *before,
				  second) &&
	       second->place.id != first->place.id;
}

/* Inside a run of shifted content, both predictions have a part of the block. */
static bool encode_predicted_pair(struct odess_choice *choice, size_t room)
{
	const struct odess_candidate *low = choice->predicted[0], *high = choice->predicted[1];

	return low && high && low->votes & ~high->votes && high->votes & ~low->votes &&
	       load_first_base(choice, low) && load_base(choice, high, false) &&
	       encode(choice, low, high, room);
}

bool odess_choice_encode(struct odess_choice *choice, size_t room)
{
	const struct odess_candidate *first = odess_choice_best(choice);
	struct odess_candidate second;
	bool before;

	if (choice->second_bases && encode_predicted_pair(choice, room))
		return true;
	if (!load_first_base(choice, first))
		return false;
	if (encode(choice, first, NULL, room)) {
		if (choice->delta_bytes <= GOOD_DELTA_BYTES)
			return true;
		room = choice->delta_bytes - SECOND_BASE_GAIN;
	}
	if (choice->second_bases && choose_second(choice, first, &second, &before) &&
	    load_base(choice, &second, before))
		encode(choice, before ? &second : first, before ? first : &second, room);
	return choice->delta_bytes;
}
