/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finding old data by its content. While the main index has room it knows every chunk. Once it
 * holds only a sample, a hit in it brings the chunk's whole page into a small index of recent
 * hints, as data that was written together tends to come back together.
 *
 * Neither index is saved. Both are filled from the chunk table, whose interior pages keep a
 * sample of each leaf so that a large volume need not be read whole.
 */
#ifndef ODESS_HINTS_H
#define ODESS_HINTS_H

#include "reduce/index.h"
#include "store/format.h"

struct odess_worker;

struct odess_hints {
	struct odess_index main;
	struct odess_index recent;
	/* Leaves that were brought in lately, plus one. */
	u64 absorbed[16];
	/* Loading takes samples up to @sampled_end, and whole leaves from there to @load_end. */
	u64 load_leaf;
	u64 sampled_end;
	u64 load_end;
	/* Some chunks have not been offered to the main index. Read without the lock too. */
	bool partial;
};

/* These three need no lock. */
bool odess_hints_are_sampled(struct odess_volume *vol);
void odess_hints_prefetch(struct odess_volume *vol, enum odess_hint hint, u64 key);
/* @keys is NULL for a delta, which cannot be a base. */
void odess_hints_add(struct odess_volume *vol, u64 id, u64 fingerprint, const u32 *keys);

void odess_hints_forget(struct odess_volume *vol, u64 id, const struct odess_disk_chunk *chunk);
/* A chunk id, or 0. */
u64 odess_hints_find(struct odess_volume *vol, enum odess_hint hint, u64 key);
/* Brings in the page that the sample has for @key. May drop the lock. */
void odess_hints_absorb(struct odess_worker *w, enum odess_hint hint, u64 key);

/* For the holder of the role. */
void odess_hints_plan_load(struct odess_volume *vol);
/* Reads a few pages; returns true while there is more. */
bool odess_hints_load(struct odess_worker *w);

#endif
