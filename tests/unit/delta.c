// SPDX-License-Identifier: GPL-2.0
#include "unit.h"

#include "reduce/delta.h"

#define BLOCK 4096

static struct odess_delta_coder coder;

/* Returns the length of the delta, having checked that it decodes and needs all its bytes. */
static size_t round_trip(const u8 *base, size_t base_bytes, const u8 *data, size_t bytes)
{
	size_t room = bytes + 64;
	u8 *delta = malloc(room), *decoded = malloc(bytes);
	size_t length = odess_delta_encode(&coder, base, base_bytes, data, bytes, delta, room);

	assert_in_range(length, 1, room - 1);
	assert_int_equal(odess_delta_decode(base, base_bytes, delta, length, decoded, bytes), 0);
	assert_memory_equal(decoded, data, bytes);
	assert_int_equal(odess_delta_decode(base, base_bytes, delta, length - 1, decoded, bytes),
			 -EBADMSG);
	assert_int_equal(odess_delta_decode(base, base_bytes, delta, length + 1, decoded, bytes),
			 -EBADMSG);
	free(decoded);
	free(delta);
	return length;
}

/* Patches over @data: pieces of the base, nearby or not, and runs with short periods. */
static void patch(u64 *seed, const u8 *base, size_t base_bytes, u8 *data, size_t bytes)
{
	size_t longest = 2 << random_below(seed, 12), from = 0;

	for (size_t at = 0; at < bytes;) {
		size_t end = min_t(size_t, bytes, at + 1 + random_below(seed, longest));
		size_t kind = random_below(seed, 5), period = 1 + random_below(seed, 9);

		if (kind == 0)
			from = random_below(seed, base_bytes + 1);
		for (; at < end; at++, from++) {
			if (kind <= 2 && from < base_bytes)
				data[at] = base[from];
			else if (kind == 3 && at >= period)
				data[at] = data[at - period];
		}
	}
}

struct pair {
	u8 *base, *data;
	size_t base_bytes, bytes;
};

static struct pair random_pair(u64 *seed)
{
	size_t limit = ODESS_DELTA_MAX_BYTES >> random_below(seed, 13);
	struct pair pair;

	pair.base_bytes = random_below(seed, 8) ? random_below(seed, limit + 1) : limit;
	pair.bytes = random_below(seed, 8) ? 1 + random_below(seed, limit) : limit;
	pair.base = random_buffer(seed, pair.base_bytes);
	pair.data = random_buffer(seed, pair.bytes);
	patch(seed, NULL, 0, pair.base, pair.base_bytes);
	patch(seed, pair.base, pair.base_bytes, pair.data, pair.bytes);
	return pair;
}

static void free_pair(struct pair pair)
{
	free(pair.base);
	free(pair.data);
}

static void any_pair_decodes_to_itself(void **state)
{
	u64 seed = 1;

	for (int round = 0; round < 5000; round++) {
		struct pair p = random_pair(&seed);

		round_trip(p.base, p.base_bytes, p.data, p.bytes);
		free_pair(p);
	}
}

static void the_room_is_never_exceeded(void **state)
{
	u64 seed = 2;

	for (int round = 0; round < 3000; round++) {
		struct pair p = random_pair(&seed);
		size_t needed = round_trip(p.base, p.base_bytes, p.data, p.bytes);
		size_t room = round % 2 ? needed - 1 : random_below(&seed, needed);
		u8 *delta = malloc(room);

		assert_false(odess_delta_encode(&coder, p.base, p.base_bytes, p.data, p.bytes,
						delta, room));
		free(delta);
		free_pair(p);
	}
}

static void damaged_deltas_stay_in_bounds(void **state)
{
	static u8 intact[ODESS_DELTA_MAX_BYTES + 64];
	unsigned int refused = 0;
	u64 seed = 3;

	for (int round = 0; round < 10000; round++) {
		struct pair p = random_pair(&seed);
		size_t length = odess_delta_encode(&coder, p.base, p.base_bytes, p.data, p.bytes,
						   intact, sizeof(intact));
		u8 *delta = memcpy(malloc(length), intact, length);

		for (int flips = 0; flips < 4; flips++) {
			delta[random_below(&seed, length)] ^= 1 << random_below(&seed, 8);
			refused += odess_delta_decode(p.base, p.base_bytes, delta, length, p.data,
						      p.bytes) == -EBADMSG;
		}
		free(delta);
		free_pair(p);
	}
	assert_true(refused > 5000);
}

static void ordinary_edits_cost_a_few_bytes(void **state)
{
	u64 seed = 4;
	u8 *base = random_buffer(&seed, 2 * BLOCK);
	u8 data[BLOCK];

	assert_int_equal(round_trip(base, 2 * BLOCK, base, BLOCK), 4);
	assert_int_equal(round_trip(base, 2 * BLOCK, base + BLOCK, BLOCK), 4);
	for (int shift = 1; shift < BLOCK; shift += 37)
		assert_in_range(round_trip(base, 2 * BLOCK, base + shift, BLOCK), 5, 6);

	memcpy(data, base, BLOCK);
	for (int at = 50; at < BLOCK; at += 128)
		data[at]++;
	assert_in_range(round_trip(base, BLOCK, data, BLOCK), 32, 32 * 4 + 3);

	memcpy(data, base, BLOCK);
	memset(data + 1000, 0, 2000);
	assert_in_range(round_trip(base, BLOCK, data, BLOCK), 1, 16);

	for (int at = 0; at < BLOCK; at++)
		data[at] = "abcd"[at % 4];
	assert_in_range(round_trip(base, BLOCK, data, BLOCK), 1, 16);
	free(base);
}

static void a_copy_is_found_after_much_new_data(void **state)
{
	u64 seed = 5;

	for (int fresh = 3; fresh < 3500; fresh += 13) {
		u8 *base = random_buffer(&seed, 2 * BLOCK), *data = random_buffer(&seed, BLOCK);

		memcpy(data + fresh, base + random_below(&seed, BLOCK), BLOCK - fresh);
		assert_in_range(round_trip(base, 2 * BLOCK, data, BLOCK), fresh - 2, fresh + 8);
		free(base);
		free(data);
	}
}

static const u8 alphabet[] = "abcdefghijklmnopqrstuvwxyz";

/* Deltas are stored, so this one must decode for ever. */
static void the_encoding_is_that_of_the_format(void **state)
{
	static const char expected[] = "abc--fgopijxyxyxyxghiJ";
	static const char delta[] = "\x00\x0c" /* 3 at shift 0 */
				    "\x04--\x08" /* 2 more */
				    "\x00\x0a\x0e" /* 2 at shift 7 */
				    "\x00\x0a\x0f" /* 2 at shift -1 */
				    "\x04xy\x17\x02" /* 5 from 2 back */
				    "\x80\x00\x0a\x15" /* a long number; 2 at shift -12 */
				    "\x05\x00\xe0"; /* a patch of 2 */
	static const char former[] = "\x00\x09\x00\x05\x00\x05";
	u8 data[sizeof(expected) - 1];

	assert_int_equal(odess_delta_decode(alphabet, 26, (const u8 *)delta, sizeof(delta) - 1,
					    data, sizeof(data)),
			 0);
	assert_memory_equal(data, expected, sizeof(data));
	assert_int_equal(odess_delta_decode(alphabet, 26, (const u8 *)former, 6, data, 4), 0);
	assert_memory_equal(data, "efch", 4);
}

static void each_kind_of_bad_delta_is_refused(void **state)
{
	static const struct {
		size_t length;
		u8 bytes[10];
	} bad[] = {
		{ 0, {} },
		{ 6, { 5 << 1, 'a', 'b', 'c', 'd', 'e' } }, /* too many literals */
		{ 2, { 0, 5 << 2 } }, /* too long a copy */
		{ 4, { 0, 0, 0, 4 << 2 } }, /* an empty copy */
		{ 3, { 0, 4 << 2 | 2, 1 } }, /* from before the base */
		{ 3, { 0, 4 << 2 | 2, 2 * 23 } }, /* beyond its end */
		{ 2, { 0, 4 << 2 | 2 } }, /* no shift */
		{ 4, { 1 << 1, 'a', 3 << 2 | 3, 0 } }, /* a repeat of nothing */
		{ 4, { 1 << 1, 'a', 3 << 2 | 3, 2 } }, /* from before the block */
		{ 7, { 0, 4 << 2 | 2, 0x80, 0x80, 0x80, 0x80, 0x10 } }, /* 2^32 is not 0 */
		{ 7, { 0, 1 << 2 | 2, 2 * 24, 3 << 1 | 1, 0, 0, 0 } }, /* a patch beyond the base */
	};
	u8 data[4];

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_int_equal(odess_delta_decode(alphabet, 26, bad[i].bytes, bad[i].length, data,
						    sizeof(data)),
				 -EBADMSG);
}

int main(void)
{
	const struct CMUnitTest delta[] = {
		cmocka_unit_test(any_pair_decodes_to_itself),
		cmocka_unit_test(the_room_is_never_exceeded),
		cmocka_unit_test(damaged_deltas_stay_in_bounds),
		cmocka_unit_test(ordinary_edits_cost_a_few_bytes),
		cmocka_unit_test(a_copy_is_found_after_much_new_data),
		cmocka_unit_test(the_encoding_is_that_of_the_format),
		cmocka_unit_test(each_kind_of_bad_delta_is_refused),
	};

	return cmocka_run_group_tests(delta, NULL, NULL);
}
