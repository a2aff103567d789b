// SPDX-License-Identifier: GPL-2.0
/* Input: the number of bases, then a delta. It also serves as an edit, for the way back. */
#include "fuzz.h"
#include "reduce/delta.h"

#define BLOCK ODESS_BLOCK_SIZE

static struct odess_delta_coder coder;

/* On the heap and of the exact length, so that one byte too many is seen. */
static u8 *make_bases(size_t bytes)
{
	u8 *bases = must(malloc(bytes));
	u64 seed = 1;

	fill_text(&seed, bases, bytes);
	return bases;
}

static void round_trip(const u8 *bases, size_t base_bytes, const u8 *block, size_t room)
{
	u8 *delta = must(malloc(room)), *back = must(malloc(BLOCK));
	size_t bytes = odess_delta_encode(&coder, bases, base_bytes, block, BLOCK, delta, room);

	require(!bytes || (!odess_delta_decode(bases, base_bytes, delta, bytes, back, BLOCK) &&
			   !memcmp(back, block, BLOCK)));
	free(back);
	free(delta);
}

static void run(const u8 *data, size_t bytes)
{
	size_t base_bytes = bytes && data[0] & 1 ? 2 * BLOCK : BLOCK;
	u8 *bases, *block;

	if (!bytes)
		return;
	bases = make_bases(base_bytes);
	block = memcpy(must(malloc(BLOCK)), bases, BLOCK);
	if (odess_delta_decode(bases, base_bytes, data + 1, bytes - 1, block, BLOCK))
		memcpy(block + data[0], data, min_t(size_t, bytes, BLOCK - data[0]));
	round_trip(bases, base_bytes, block, 1 + (data[0] >> 1) * 32);
	free(block);
	free(bases);
}

static void make_seeds(seed_fn emit)
{
	u8 *bases = make_bases(2 * BLOCK), block[BLOCK], seed[1 + BLOCK];
	u64 state = 1;

	for (unsigned int n = 0; n < 32; n++) {
		size_t base_bytes = (1 + n % 2) * BLOCK;

		fill_content(&state, CONTENT_DUPLICATE + n % 3, block, BLOCK, bases, base_bytes, 0);
		if (n % 5 == 0)
			fill_noise(&state, block + 512, 512);
		seed[0] = 254 + n % 2;
		emit(seed, 1 + odess_delta_encode(&coder, bases, base_bytes, block, BLOCK, seed + 1,
						  BLOCK));
	}
	free(bases);
}

const struct fuzz_target delta_target = { "delta", run, make_seeds };
