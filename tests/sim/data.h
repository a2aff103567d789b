/* SPDX-License-Identifier: GPL-2.0 */
/* Seeded content that takes each path through the engine. Lengths are multiples of 512. */
#ifndef ODESS_SIM_DATA_H
#define ODESS_SIM_DATA_H

#include "../unit/seeded.h"

#define KIB (1ULL << 10)
#define MIB (1ULL << 20)
#define GIB (1ULL << 30)

enum content {
	CONTENT_ZERO,
	CONTENT_NOISE,
	/* Compresses to about a third. */
	CONTENT_TEXT,
	/* These three are made from earlier data. */
	CONTENT_DUPLICATE,
	CONTENT_SIMILAR,
	CONTENT_SHIFTED,
	NR_CONTENTS
};

static inline bool one_in(u64 *seed, u64 count)
{
	return !random_below(seed, count);
}

/* Ends the program if an allocation failed. */
void *must(void *memory);

/* The first @bytes of a file. Ends the program if it has fewer. */
const u8 *map_image(const char *path, u64 bytes);
/* The numbers below @count in random order. The caller frees them. */
u32 *shuffled_numbers(u64 *seed, u32 count);

void fill_noise(u64 *seed, u8 *out, size_t bytes);
void fill_text(u64 *seed, u8 *out, size_t bytes);
/* Changes a few bytes in every 4 KiB. */
void edit_slightly(u64 *seed, u8 *data, size_t bytes);
/* Copies come from @past, a whole number of blocks, starting @phase bytes into one of them. */
void fill_content(u64 *seed, enum content content, u8 *out, size_t bytes, const u8 *past,
		  size_t past_bytes, size_t phase);

#endif
