/* SPDX-License-Identifier: GPL-2.0 */
/* Choosing a block's bases among its candidates, and encoding it against them. */
#ifndef ODESS_CHOICE_H
#define ODESS_CHOICE_H

#include "delta.h"
#include "features.h"

#define ODESS_MAX_BASES 2

/* A chunk, and where its owner keeps it. */
struct odess_place {
	u64 id;
	u64 address;
	u32 bytes;
};

/* A whole chunk that may serve as a base. */
struct odess_candidate {
	struct odess_place place;
	/* Where it was first written. Its neighbours are one above and one below. */
	u64 home;
	/* The keys that it shares with the block, as a mask. */
	u16 votes;
};

struct odess_choice;

struct odess_base_source {
	/* NULL if it cannot be read; else valid until the next call. */
	const u8 *(*content)(struct odess_choice *choice, const struct odess_candidate *base,
			     size_t *bytes);
	/* The chunk at @home or, if that is a delta, its first or @last base. False if none. */
	bool (*at)(struct odess_choice *choice, u64 home, bool last,
		   struct odess_candidate *candidate);
};

struct odess_choice {
	/* The caller sets these. The first two buffers hold two blocks, and the third one. */
	const struct odess_base_source *source;
	u8 *bases;
	u8 *deltas;
	u8 *decoded;
	bool second_bases;

	const u8 *data;
	size_t bytes;
	/* One for each key, one more, and the two that were predicted. */
	struct odess_candidate candidates[ODESS_MAX_FEATURES + 3];
	unsigned int count;
	const struct odess_candidate *predicted[2];
	size_t base_bytes;
	struct odess_delta_coder coder;

	/* The result. A second base with an id of 0 is none. */
	const u8 *delta;
	size_t delta_bytes;
	struct odess_candidate chosen[ODESS_MAX_BASES];
};

u16 odess_shared_keys(const u32 *ours, const u32 *theirs, unsigned int count);

void odess_choice_begin(struct odess_choice *choice, const u8 *data, size_t bytes);
/* Adds the chunks at @home and after it, where the block is expected. They win ties if first. */
void odess_choice_predict(struct odess_choice *choice, u64 home);
const struct odess_candidate *odess_choice_add(struct odess_choice *choice,
					       const struct odess_candidate *candidate);
/* The candidate that is tried first, or NULL if there is none. */
const struct odess_candidate *odess_choice_best(const struct odess_choice *choice);
/* Needs such a candidate. True if it found a delta of at most @room, which is under a block. */
bool odess_choice_encode(struct odess_choice *choice, size_t room);

#endif
