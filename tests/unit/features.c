// SPDX-License-Identifier: GPL-2.0
#include "unit.h"

#include "reduce/sample.h"

#define BLOCK 4096

static const struct odess_scheme standard = { ODESS_DEFAULT_FEATURES, ODESS_DEFAULT_GROUP };
static const struct odess_scheme paper = { 12, 4 };

static void (*const methods[])(const u8 *data, size_t bytes, unsigned int count, u64 *features) = {
	[ODESS_SIMD_NONE] = odess_features_portable,
#ifdef __x86_64__
	[ODESS_SIMD_AVX2] = odess_features_avx2,
	[ODESS_SIMD_AVX512] = odess_features_avx512,
#endif
};

static bool is_candidate(const u8 *data, size_t at)
{
	unsigned int sum = 0;

	if (at < 47)
		return false;
	for (int back = 0; back < 7; back++)
		sum += (odess_gear_low[data[at - back] % 16] ^
			odess_gear_high[data[at - back] / 16])
		       << back;
	return sum % 256 == 0;
}

/* The definition, with nothing rolled. Returns the number of candidates that the bound dropped. */
static size_t model_features(const u8 *data, size_t bytes, u64 *features)
{
	size_t in_stretch = 0, dropped = 0;

	memset(features, 0xff, ODESS_MAX_FEATURES * sizeof(*features));
	for (size_t at = 0; at < bytes; at++) {
		in_stretch = at % 64 ? in_stretch : 0;
		if (!is_candidate(data, at))
			continue;
		if (++in_stretch > 4) {
			dropped++;
			continue;
		}
		for (int i = 0; i < ODESS_MAX_FEATURES; i++) {
			u64 print = odess_window_fingerprint(data + at);
			u64 upper = (odess_multipliers[i] >> 32) * (print >> 32) +
				    (odess_addends[i] >> 32);

			features[i] = min(features[i], upper << 32 | (u32)print);
		}
	}
	return dropped;
}

static size_t check_against_model(const u8 *data, size_t bytes, unsigned int count)
{
	u64 expected[ODESS_MAX_FEATURES], features[ODESS_MAX_FEATURES];
	size_t dropped = model_features(data, bytes, expected);

	for (enum odess_simd simd = ODESS_SIMD_NONE; simd <= odess_simd_begin(); simd++) {
		memset(features, 0, sizeof(features));
		methods[simd](data, bytes, count, features);
		assert_memory_equal(features, expected, count * sizeof(u64));
	}
	return dropped;
}

/* Otherwise the tests below would try only the portable code. */
static void vector_code_is_in_use(void **state)
{
#ifdef __x86_64__
	assert_true(odess_simd_begin());
	print_message("# this CPU runs the code for %s\n",
		      odess_simd_begin() == ODESS_SIMD_AVX512 ? "AVX2 and AVX-512" : "AVX2 only");
#else
	skip();
#endif
}

static void every_length_agrees(void **state)
{
	u64 seed = 1;

	for (size_t round = 0; round < 1500; round++) {
		size_t bytes = round < 400 ? round :
			       round < 700 ? 3550 + round :
					     random_below(&seed, 20000);
		u8 *data = random_buffer(&seed, bytes);

		check_against_model(data, bytes, 1 + random_below(&seed, ODESS_MAX_FEATURES));
		free(data);
	}
}

static void periodic_data_agrees(void **state)
{
	size_t dropped = 0;
	u64 seed = 2;

	for (int round = 0; round < 3000; round++) {
		size_t bytes = 1 + random_below(&seed, round % 10 ? 600 : 9000);
		u8 *data = random_buffer(&seed, bytes);

		for (size_t period = 1 + random_below(&seed, 20), at = period; at < bytes; at++)
			if (random_below(&seed, 200))
				data[at] = data[at - period];
		dropped += check_against_model(data, bytes, ODESS_MAX_FEATURES);
		free(data);
	}
	assert_true(dropped > 1000);
}

static void densely_sampled_data_agrees(void **state)
{
	u64 seed = 3;

	for (int round = 0; round < 100; round++) {
		u8 *data = random_buffer(&seed, BLOCK + round);

		for (int at = 47; at < BLOCK + round; at++)
			for (int tries = 0; tries < round && !is_candidate(data, at); tries++)
				data[at]++;
		assert_true(check_against_model(data, BLOCK + round, 12) || round < 20);
		free(data);
	}
}

static void a_run_of_one_byte_has_no_key(void **state)
{
	static const u32 none[ODESS_MAX_KEYS];
	u32 keys[ODESS_MAX_KEYS];
	u8 data[BLOCK];

	for (int byte = 0; byte < 256; byte++) {
		memset(data, byte, BLOCK);
		memset(keys, 1, sizeof(keys));
		odess_keys(standard, data, BLOCK, keys);
		assert_memory_equal(keys, none, sizeof(keys));
	}
}

/* Content of 3/4 of each block is common, at any offset: 3/5 of their union. */
static void shared_keys_follow_resemblance(void **state)
{
	u32 keys[ODESS_MAX_KEYS], other_keys[ODESS_MAX_KEYS];
	unsigned int shared = 0;
	u64 seed = 4;

	for (int round = 0; round < 1000; round++) {
		size_t shift = BLOCK / 4 - 16 + round % 32;
		u8 *data = random_buffer(&seed, BLOCK + shift);

		odess_keys(standard, data, BLOCK, keys);
		odess_keys(standard, data + shift, BLOCK, other_keys);
		for (int i = 0; i < ODESS_MAX_KEYS; i++)
			shared += keys[i] == other_keys[i];
		free(data);
	}
	assert_in_range(shared, 2280, 2520);
}

static int compare_keys(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(u32));
}

/* 2^18 keys of 32 bits collide 8 times. Those of a bare minimum would collide 128 times. */
static void keys_of_unrelated_blocks_rarely_collide(void **state)
{
	static u32 keys[1 << 18];
	u32 block_keys[ODESS_MAX_KEYS];
	unsigned int collisions = 0;
	u64 seed = 5, data[BLOCK / 8];

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		for (size_t word = 0; word < ARRAY_SIZE(data); word++)
			data[word] = next_random(&seed);
		odess_keys(standard, data, BLOCK, block_keys);
		keys[i] = block_keys[0];
	}
	qsort(keys, ARRAY_SIZE(keys), sizeof(*keys), compare_keys);
	for (size_t i = 1; i < ARRAY_SIZE(keys); i++)
		collisions += keys[i] == keys[i - 1];
	assert_in_range(collisions, 0, 20);
}

static void only_schemes_that_fit_are_valid(void **state)
{
	assert_true(odess_scheme_is_valid(standard));
	assert_true(odess_scheme_is_valid(paper));
	assert_true(odess_scheme_is_valid((struct odess_scheme){ 1, 1 }));
	assert_false(odess_scheme_is_valid((struct odess_scheme){ 0, 1 }));
	assert_false(odess_scheme_is_valid((struct odess_scheme){ 4, 0 }));
	assert_false(odess_scheme_is_valid((struct odess_scheme){ 4, 3 }));
	assert_false(odess_scheme_is_valid((struct odess_scheme){ 5, 1 }));
	assert_false(odess_scheme_is_valid((struct odess_scheme){ 16, 4 }));
}

/* Keys are stored. If these change, new data stops finding what volumes already hold. */
static void keys_are_those_of_the_format(void **state)
{
	static const u32 standard_keys[] = { 0x34533a4d, 0x57475af8, 0xbc0a0312, 0xd3186bc6 };
	static const u32 paper_keys[] = { 0x74b88ada, 0xbc918708, 0xa6bea734, 0 };
	u32 keys[ODESS_MAX_KEYS];
	u64 seed = 6, digest = 0;
	u8 data[BLOCK];

	fill_random(&seed, data, BLOCK);
	odess_keys(standard, data, BLOCK, keys);
	assert_memory_equal(keys, standard_keys, sizeof(keys));
	odess_keys(paper, data, BLOCK, keys);
	assert_memory_equal(keys, paper_keys, sizeof(keys));

	for (int round = 0; round < 200; round++) {
		fill_random(&seed, data, BLOCK);
		odess_keys(paper, data, BLOCK, keys);
		digest = digest * 31 + keys[0] + keys[1] + keys[2];
	}
	assert_int_equal(digest, 0xe978df3fed39c36f);
}

int main(void)
{
	const struct CMUnitTest features[] = {
		cmocka_unit_test(vector_code_is_in_use),
		cmocka_unit_test(every_length_agrees),
		cmocka_unit_test(periodic_data_agrees),
		cmocka_unit_test(densely_sampled_data_agrees),
		cmocka_unit_test(a_run_of_one_byte_has_no_key),
		cmocka_unit_test(shared_keys_follow_resemblance),
		cmocka_unit_test(keys_of_unrelated_blocks_rarely_collide),
		cmocka_unit_test(only_schemes_that_fit_are_valid),
		cmocka_unit_test(keys_are_those_of_the_format),
	};

	return cmocka_run_group_tests(features, NULL, NULL);
}
