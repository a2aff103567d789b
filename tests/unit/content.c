// SPDX-License-Identifier: GPL-2.0
#include "unit.h"

#include "reduce/content.h"

#define BLOCK 4096

static void any_bit_makes_a_block_non_zero(void **state)
{
	for (size_t bytes = 512; bytes <= BLOCK; bytes += 512) {
		u8 *data = calloc(1, bytes);

		assert_true(odess_is_zero(data, bytes));
		for (size_t at = 0; at < bytes; at++) {
			data[at] = 1 << at % 7;
			assert_false(odess_is_zero(data, bytes));
			data[at] = 0;
		}
		free(data);
	}
}

static void any_bit_makes_blocks_differ(void **state)
{
	u8 a[BLOCK], shifted[BLOCK + 1], *b = shifted + 1;
	u64 seed = 4;

	fill_random(&seed, a, BLOCK);
	memcpy(b, a, BLOCK);
	assert_true(odess_is_equal(a, b, BLOCK));
	for (int bytes = 1; bytes < 100; bytes++) {
		b[bytes - 1] ^= 1;
		assert_true(odess_is_equal(a, b, bytes - 1));
		assert_false(odess_is_equal(a, b, bytes));
		b[bytes - 1] ^= 1;
	}
	for (int bit = 0; bit < 8 * BLOCK; bit++) {
		b[bit / 8] ^= 1 << bit % 8;
		assert_false(odess_is_equal(a, b, BLOCK));
		b[bit / 8] ^= 1 << bit % 8;
	}
}

static void padding_is_told_from_what_it_pads(void **state)
{
	u8 data[BLOCK];
	u64 seed = 5;

	for (size_t content = 1024; content <= 3584; content += 64) {
		memset(data, 0, BLOCK);
		fill_random(&seed, data, content);
		assert_int_equal(odess_texture_of(data, BLOCK), ODESS_TEXTURE_PADDED_NOISE);
		for (size_t at = 0; at < content; at++)
			data[at] = 'A' + data[at] % 64;
		assert_int_equal(odess_texture_of(data, BLOCK), ODESS_TEXTURE_ORDINARY);
	}
}

static bool looks_random(const void *data, size_t bytes)
{
	return odess_texture_of(data, bytes) == ODESS_TEXTURE_NOISE;
}

static void random_data_looks_random(void **state)
{
	u64 seed = 1;

	for (int round = 0; round < 2000; round++) {
		size_t bytes = 512 * (1 + round % 32);
		u8 *data = random_buffer(&seed, bytes);

		assert_true(looks_random(data, bytes));
		free(data);
	}
}

static void compressible_data_does_not(void **state)
{
	u8 data[BLOCK] __aligned(8);
	u64 seed = 2;

	for (int round = 0; round < 200; round++) {
		fill_random(&seed, data, BLOCK);
		memset(data + random_below(&seed, BLOCK - 256), round, 256);
		assert_false(looks_random(data, BLOCK));

		fill_random(&seed, data, BLOCK);
		for (int at = 0; at < BLOCK; at++)
			data[at] &= 0x7f;
		assert_false(looks_random(data, BLOCK));

		fill_random(&seed, data, BLOCK);
		for (int period = 1 << round % 12, at = period; at < BLOCK; at++)
			data[at] = data[at - period];
		assert_false(looks_random(data, BLOCK));
	}
}

static void the_budget_follows_the_content(void **state)
{
	u8 data[BLOCK] __aligned(8) = {};
	u64 seed = 3;

	assert_in_range(odess_delta_budget(data, BLOCK), 0, 32);
	for (size_t content = 512; content <= BLOCK; content += 512) {
		fill_random(&seed, data, content);
		assert_in_range(odess_delta_budget(data, BLOCK), content / 3, content);
	}
}

int main(void)
{
	const struct CMUnitTest content[] = {
		cmocka_unit_test(any_bit_makes_a_block_non_zero),
		cmocka_unit_test(any_bit_makes_blocks_differ),
		cmocka_unit_test(padding_is_told_from_what_it_pads),
		cmocka_unit_test(random_data_looks_random),
		cmocka_unit_test(compressible_data_does_not),
		cmocka_unit_test(the_budget_follows_the_content),
	};

	return cmocka_run_group_tests(content, NULL, NULL);
}
