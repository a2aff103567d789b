// SPDX-License-Identifier: GPL-2.0
/*
 * A key belongs to one bucket, a cache line of entries. An entry is one word, so a reader sees all
 * of it or none, and writers that race can only lose or repeat a hint:
 *
 *	63       62      38 37      0
 *	feature | rank     | id
 *
 * The rank is a hash of the key. It also tells the keys of a bucket apart.
 */
#include "index.h"

#define BUCKET_SLOTS 8
#define BUCKET_BYTES (BUCKET_SLOTS * sizeof(u64))

#define ID_BITS 38
#define ID_MASK (BIT_ULL(ID_BITS) - 1)
#define RANK_BITS 25
#define RANK_MASK (BIT(RANK_BITS) - 1)

/* A full index keeps a fingerprint 2 ^ this times as often as a feature. */
#define FEATURE_PENALTY_SHIFT 3

/* The first buckets stand for all when judging how full the index is. */
#define SURVEY_BUCKETS 64

static u64 hash_key(u64 key)
{
	key = (key ^ key >> 32) * 0x9e3779b97f4a7c15ULL;
	key = (key ^ key >> 29) * 0xbf58476d1ce4e5b9ULL;
	return key ^ key >> 32;
}

/* Never 0, so that no entry looks like an empty slot. */
u32 odess_index_rank(u64 key)
{
	return max_t(u32, hash_key(key) & RANK_MASK, 1);
}

static u64 tag_of_key(enum odess_hint hint, u64 key)
{
	return (u64)(hint == ODESS_HINT_FEATURE) << RANK_BITS | odess_index_rank(key);
}

static u64 tag_of_entry(u64 entry)
{
	return entry >> ID_BITS;
}

static u64 make_entry(enum odess_hint hint, u64 key, u64 id)
{
	return tag_of_key(hint, key) << ID_BITS | (id & ID_MASK);
}

static u64 *bucket_of(const struct odess_index *index, u64 key)
{
	return index->slots + ((hash_key(key) >> 32) * index->nr_buckets >> 32) * BUCKET_SLOTS;
}

int odess_index_init(struct odess_index *index, u64 bytes, enum odess_index_policy policy)
{
	u64 nr_buckets = bytes / BUCKET_BYTES;

	*index = (struct odess_index){ .policy = policy };
	if (nr_buckets < SURVEY_BUCKETS || nr_buckets > U32_MAX || bytes != (size_t)bytes)
		return -EINVAL;
	index->slots = odess_alloc(nr_buckets * BUCKET_BYTES);
	if (!index->slots)
		return -ENOMEM;
	index->nr_buckets = nr_buckets;
	return 0;
}

void odess_index_destroy(struct odess_index *index)
{
	odess_free(index->slots);
	index->slots = NULL;
}

/* A quarter of the buckets are full when some 5% of the hints have been lost. */
static bool is_crowded(const struct odess_index *index)
{
	unsigned int full = 0;

	for (int bucket = 0; bucket < SURVEY_BUCKETS; bucket++) {
		unsigned int used = 0;

		for (int i = 0; i < BUCKET_SLOTS; i++)
			used += READ_ONCE(index->slots[bucket * BUCKET_SLOTS + i]) != 0;
		full += used == BUCKET_SLOTS;
	}
	return full >= SURVEY_BUCKETS / 4;
}

/* Surveys now and then, as a shared counter would bounce between processors. */
static void note_overflow(struct odess_index *index, u64 entry)
{
	if (!odess_index_is_sampling(index) && tag_of_entry(entry) % 16 == 0 && is_crowded(index))
		WRITE_ONCE(index->sampling, true);
}

/* Higher for an entry that is given up sooner, and highest for an empty slot. */
static u32 expendability(u64 entry)
{
	u32 tag = tag_of_entry(entry);

	return ((tag & RANK_MASK) << (tag >> RANK_BITS) * FEATURE_PENALTY_SHIFT) - 1;
}

static void add_to_sample(struct odess_index *index, u64 *bucket, u64 entry)
{
	u32 worst = 0;
	int victim = 0;

	for (int i = 0; i < BUCKET_SLOTS; i++) {
		u64 old = READ_ONCE(bucket[i]);

		if (tag_of_entry(old) == tag_of_entry(entry)) {
			WRITE_ONCE(bucket[i], entry);
			return;
		}
		victim = expendability(old) > worst ? i : victim;
		worst = max(worst, expendability(old));
	}
	if (expendability(entry) < worst)
		WRITE_ONCE(bucket[victim], entry);
	if (worst != expendability(0))
		note_overflow(index, entry);
}

/* Buckets are kept newest first. */
static void add_to_recent(struct odess_index *index, u64 *bucket, u64 entry)
{
	int victim = BUCKET_SLOTS - 1;
	bool full = true;

	for (int i = 0; i < BUCKET_SLOTS; i++) {
		u64 old = READ_ONCE(bucket[i]);
		bool same_key = tag_of_entry(old) == tag_of_entry(entry);

		if (same_key || (full && !old)) {
			victim = i;
			full = false;
		}
		if (same_key)
			break;
	}
	for (; victim; victim--)
		WRITE_ONCE(bucket[victim], READ_ONCE(bucket[victim - 1]));
	WRITE_ONCE(bucket[0], entry);
	if (full)
		note_overflow(index, entry);
}

void odess_index_add(struct odess_index *index, enum odess_hint hint, u64 key, u64 id)
{
	if (index->policy == ODESS_KEEP_SAMPLE)
		add_to_sample(index, bucket_of(index, key), make_entry(hint, key, id));
	else
		add_to_recent(index, bucket_of(index, key), make_entry(hint, key, id));
}

void odess_index_remove(struct odess_index *index, enum odess_hint hint, u64 key, u64 id)
{
	u64 *bucket = bucket_of(index, key);
	u64 entry = make_entry(hint, key, id);

	for (int i = 0; i < BUCKET_SLOTS; i++)
		if (READ_ONCE(bucket[i]) == entry)
			WRITE_ONCE(bucket[i], 0);
}

/* The highest id below @limit that ends in the entry's bits. */
static u64 id_of_entry(u64 entry, u64 limit)
{
	u64 age = ((limit - 1 - entry) & ID_MASK) + 1;

	return age < limit ? limit - age : 0;
}

u64 odess_index_find(const struct odess_index *index, enum odess_hint hint, u64 key, u64 id_limit)
{
	const u64 *bucket = bucket_of(index, key);
	u64 tag = tag_of_key(hint, key);

	for (int i = 0; i < BUCKET_SLOTS; i++) {
		u64 entry = READ_ONCE(bucket[i]);

		if (tag_of_entry(entry) == tag)
			return id_of_entry(entry, id_limit);
	}
	return 0;
}

void odess_index_prefetch(const struct odess_index *index, enum odess_hint hint, u64 key)
{
	prefetch(bucket_of(index, key));
}
