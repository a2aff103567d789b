/* SPDX-License-Identifier: GPL-2.0 */
/* Repeatable random numbers (SplitMix64). */
#ifndef ODESS_SEEDED_H
#define ODESS_SEEDED_H

#include "platform.h"

static inline u64 next_random(u64 *seed)
{
	u64 value = *seed += 0x9e3779b97f4a7c15ULL;

	value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9ULL;
	value = (value ^ value >> 27) * 0x94d049bb133111ebULL;
	return value ^ value >> 31;
}

static inline u64 random_below(u64 *seed, u64 limit)
{
	return next_random(seed) % limit;
}

static inline void fill_random(u64 *seed, void *buffer, size_t bytes)
{
	u8 word[8];

	for (size_t at = 0; at < bytes; at += sizeof(word)) {
		put_unaligned_le64(next_random(seed), word);
		memcpy((u8 *)buffer + at, word, min(bytes - at, sizeof(word)));
	}
}

#endif
