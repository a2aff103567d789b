/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A fixed-size table of hints from fingerprints and feature keys to chunk ids. Any answer may be
 * missing, stale or wrong, which is why it needs no lock.
 */
#ifndef ODESS_INDEX_H
#define ODESS_INDEX_H

#include "platform.h"

enum odess_hint {
	ODESS_HINT_FINGERPRINT,
	ODESS_HINT_FEATURE,
};

/* What a full index gives up. */
enum odess_index_policy {
	/* The highest ranks, features sooner than fingerprints: a content-defined sample stays. */
	ODESS_KEEP_SAMPLE,
	/* The oldest chunks or entries. */
	ODESS_KEEP_RECENT,
};

struct odess_index {
	u64 *slots;
	u64 nr_buckets;
	enum odess_index_policy policy;
	bool sampling;
};

int odess_index_init(struct odess_index *index, u64 bytes, enum odess_index_policy policy);
void odess_index_destroy(struct odess_index *index);

/* Replaces any earlier hint for @key. @id is not 0. */
void odess_index_add(struct odess_index *index, enum odess_hint hint, u64 key, u64 id);
/* Forgets @key if it leads to @id. */
void odess_index_remove(struct odess_index *index, enum odess_hint hint, u64 key, u64 id);
/* Returns an id below @id_limit, which is above every id added, or 0. */
u64 odess_index_find(const struct odess_index *index, enum odess_hint hint, u64 key, u64 id_limit);
void odess_index_prefetch(const struct odess_index *index, enum odess_hint hint, u64 key);

/* Of two keys of one kind, a sample keeps the one with the lower rank. */
u32 odess_index_rank(u64 key);

/* True once the index has had to give up a noticeable share of what it was given. */
static inline bool odess_index_is_sampling(const struct odess_index *index)
{
	return READ_ONCE(index->sampling);
}

#endif
