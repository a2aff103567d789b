// SPDX-License-Identifier: GPL-2.0
#include "content.h"

#define WORDS_PER_LINE 8

/* Words that are looked at, evenly spread, to judge a block's bytes. */
#define PROBES 64
/*
 * 512 random bytes hold 511 pairs of equal ones, give or take 23. This many more means an entropy
 * below 7.7 bits a byte.
 */
#define RANDOM_PAIRS 640

bool odess_is_zero(const void *data, size_t bytes)
{
	const u64 *word = data, *end = word + bytes / sizeof(*word);

	for (; word < end; word += WORDS_PER_LINE)
		if (word[0] | word[1] | word[2] | word[3] | word[4] | word[5] | word[6] | word[7])
			return false;
	return true;
}

static __always_inline u64 difference(const u8 *a, const u8 *b, size_t at)
{
	return get_unaligned_le64(a + at) ^ get_unaligned_le64(b + at);
}

bool odess_is_equal(const void *a, const void *b, size_t bytes)
{
	size_t at;

	for (at = 0; at + 32 <= bytes; at += 32)
		if (difference(a, b, at) | difference(a, b, at + 8) | difference(a, b, at + 16) |
		    difference(a, b, at + 24))
			return false;
	return !memcmp((const u8 *)a + at, (const u8 *)b + at, bytes - at);
}

/* Two equal words, as a single one of zeros is common in all kinds of data. */
static bool is_run(const u8 *probe)
{
	return !(difference(probe, probe + 1, 0) | difference(probe, probe + 8, 0));
}

enum odess_texture odess_texture_of(const void *data, size_t bytes)
{
	const u8 *probe = data;
	/* A count cannot wrap: 37 equal bytes are enough to end the loop. */
	u8 seen[256] = {};
	unsigned int pairs = 0, noisy = 0;

	for (int i = 0; i < PROBES; i++, probe += bytes / PROBES) {
		if (bytes / PROBES >= 2 * sizeof(u64) && is_run(probe))
			continue;
		pairs += seen[probe[0]]++;
		pairs += seen[probe[1]]++;
		pairs += seen[probe[2]]++;
		pairs += seen[probe[3]]++;
		pairs += seen[probe[4]]++;
		pairs += seen[probe[5]]++;
		pairs += seen[probe[6]]++;
		pairs += seen[probe[7]]++;
		noisy++;
		if (pairs > RANDOM_PAIRS)
			return ODESS_TEXTURE_ORDINARY;
	}
	if (noisy == PROBES)
		return ODESS_TEXTURE_NOISE;
	/* Pairs grow with the square of the bytes, and their spread with the bytes. */
	if (noisy < PROBES / 8 || pairs > noisy * noisy / 6 + 2 * noisy)
		return ODESS_TEXTURE_ORDINARY;
	return ODESS_TEXTURE_PADDED_NOISE;
}

size_t odess_delta_budget(const void *data, size_t bytes)
{
	const u8 *start = data;
	size_t content = 8;

	for (size_t at = 8; at + 8 <= bytes; at += 8)
		content += 8 *
			   (get_unaligned_le64(start + at) != get_unaligned_le64(start + at - 8));
	return content / 2;
}
