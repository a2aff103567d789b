// SPDX-License-Identifier: GPL-2.0
/* hog BYTES: fills that much memory twice over, and checks it each time. */
#include "common.h"

#define PASSES 2

static void make_page(void *page, u64 number, int pass)
{
	make_block(page, number % 4 ? KIND_TEXT : KIND_RANDOM, pass, number, 0);
}

int main(int argc, char **argv)
{
	u8 *expected = new_buffer(BLOCK), *memory;
	u64 blocks;

	if (argc != 2)
		errx(BAD_SETUP, "usage: BYTES");
	blocks = number_in(argv[1]) / BLOCK;
	memory = new_buffer(blocks * BLOCK);
	for (int pass = 0; pass < PASSES; pass++) {
		for (u64 i = 0; i < blocks; i++)
			make_page(memory + i * BLOCK, i, pass);
		for (u64 i = 0; i < blocks; i++) {
			make_page(expected, i, pass);
			if (memcmp(memory + i * BLOCK, expected, BLOCK))
				errx(WRONG_DATA, "page %llu has changed", (unsigned long long)i);
		}
	}
	return 0;
}
