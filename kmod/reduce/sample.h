/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The definition of a feature, shared by the portable and the vector code. Keys are stored, so all
 * of it is part of the on-disk format.
 *
 * A Gear hash of one byte, h = 2h + gear(byte), is rolled over the data. Its table is even, so it
 * depends on the last 7 bytes and is zero at 1 position in 128. The window that ends at such a
 * position is a sample, and a feature is the least value of one transform over the samples.
 */
#ifndef ODESS_SAMPLE_H
#define ODESS_SAMPLE_H

#include "features.h"

/* A shorter one finds more chance likenesses, and a longer one misses densely edited blocks. */
#define ODESS_WINDOW 48

/* Periodic data can be sampled everywhere, so only the first few samples of a stretch count. */
#define ODESS_STRETCH 64
#define ODESS_SAMPLES_PER_STRETCH 4

/* Above or equal to every feature. */
#define ODESS_NO_FEATURE U64_MAX

/* gear(byte) is low[byte & 15] ^ high[byte >> 4], which two vector shuffles can look up. */
extern const u8 odess_gear_low[16];
extern const u8 odess_gear_high[16];

/* Both are multiplied with, and added to, a fingerprint in separate halves of 32 bits. */
extern const u64 odess_multipliers[ODESS_MAX_FEATURES];
extern const u64 odess_addends[ODESS_MAX_FEATURES];

static inline u8 odess_roll_gear(u8 hash, u8 byte)
{
	return 2 * hash + (odess_gear_low[byte & 15] ^ odess_gear_high[byte >> 4]);
}

static inline u64 odess_mix(u64 state, u64 word)
{
	return ((state << 32 | state >> 32) + word) * 0x9e3779b97f4a7c15ULL;
}

/* A multiplication a word, where a wide Gear hash would cost a table lookup a byte. */
static inline u64 odess_window_fingerprint(const u8 *last_byte)
{
	const u8 *window = last_byte - (ODESS_WINDOW - 1);
	u64 state = 0;

#pragma GCC unroll 8
	for (int at = 0; at < ODESS_WINDOW; at += 8)
		state = odess_mix(state, get_unaligned_le64(window + at));
	return state;
}

/* All set the first @count of @features, to the same values, and may overwrite the others. */
void odess_features_portable(const u8 *data, size_t bytes, unsigned int count,
			     u64 features[ODESS_MAX_FEATURES]);
/* These two only if odess_simd_begin() allows. */
void odess_features_avx2(const u8 *data, size_t bytes, unsigned int count,
			 u64 features[ODESS_MAX_FEATURES]);
void odess_features_avx512(const u8 *data, size_t bytes, unsigned int count,
			   u64 features[ODESS_MAX_FEATURES]);

/* Calls the fastest. */
void odess_features(const u8 *data, size_t bytes, unsigned int count,
		    u64 features[ODESS_MAX_FEATURES]);

#endif
