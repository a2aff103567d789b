// SPDX-License-Identifier: GPL-2.0
#include "unit.h"

#include "reduce/index.h"

#define SLOTS 32768
#define LIMIT BIT_ULL(30)
#define PRINT ODESS_HINT_FINGERPRINT
#define FEATURE ODESS_HINT_FEATURE

static struct odess_index table;

static int keep_sample(void **state)
{
	return odess_index_init(&table, SLOTS * 8, ODESS_KEEP_SAMPLE);
}

static int keep_recent(void **state)
{
	return odess_index_init(&table, SLOTS * 8, ODESS_KEEP_RECENT);
}

static int destroy(void **state)
{
	odess_index_destroy(&table);
	return 0;
}

/* Consecutive keys, each its own id, are harder on the index's hash than random ones. */
static void add_range(enum odess_hint hint, u64 first, u64 count)
{
	for (u64 key = first; key < first + count; key++)
		odess_index_add(&table, hint, key, key);
}

static u64 count_found(enum odess_hint hint, u64 first, u64 count)
{
	u64 found = 0;

	for (u64 key = first; key < first + count; key++)
		found += odess_index_find(&table, hint, key, LIMIT) == key;
	return found;
}

static void behaves_as_a_map_while_it_has_room(void **state)
{
	u64 model[2][400] = {}, seed = 1;

	for (int step = 0; step < 200000; step++) {
		enum odess_hint hint = random_below(&seed, 2);
		u64 key = random_below(&seed, ARRAY_SIZE(model[0]));
		u64 id = 1 + random_below(&seed, 3);

		odess_index_prefetch(&table, hint, key);
		assert_int_equal(odess_index_find(&table, hint, key, 4), model[hint][key]);
		if (random_below(&seed, 3)) {
			odess_index_remove(&table, hint, key, id);
			model[hint][key] = model[hint][key] == id ? 0 : model[hint][key];
		} else {
			odess_index_add(&table, hint, key, id);
			model[hint][key] = id;
		}
	}
	assert_false(odess_index_is_sampling(&table));
}

static void says_when_it_is_sampling(void **state)
{
	add_range(PRINT, 1, SLOTS / 2);
	assert_false(odess_index_is_sampling(&table));
	assert_true(count_found(PRINT, 1, SLOTS / 2) > SLOTS / 2 * 98 / 100);
	add_range(PRINT, 1, SLOTS);
	assert_true(odess_index_is_sampling(&table));
	for (u64 key = LIMIT; key < LIMIT + SLOTS; key++)
		assert_int_equal(odess_index_find(&table, PRINT, key, LIMIT), 0);
}

static void a_sample_does_not_depend_on_order(void **state)
{
	static u64 forwards[8 * SLOTS];

	add_range(PRINT, 1, ARRAY_SIZE(forwards));
	for (u64 i = 0; i < ARRAY_SIZE(forwards); i++)
		forwards[i] = odess_index_find(&table, PRINT, i + 1, LIMIT);
	destroy(state);
	assert_int_equal(keep_sample(state), 0);
	for (u64 key = ARRAY_SIZE(forwards); key; key--)
		odess_index_add(&table, PRINT, key, key);
	for (u64 i = 0; i < ARRAY_SIZE(forwards); i++)
		assert_int_equal(odess_index_find(&table, PRINT, i + 1, LIMIT), forwards[i]);
}

static void a_sample_keeps_the_lowest_rank_of_a_run(void **state)
{
	const u64 run = 64, runs = 16 * SLOTS / run;
	u64 kept = 0;

	add_range(PRINT, 1, runs * run);
	for (u64 first = 1; first < runs * run; first += run) {
		u64 lowest = first;

		for (u64 key = first; key < first + run; key++)
			if (odess_index_rank(key) < odess_index_rank(lowest))
				lowest = key;
		kept += count_found(PRINT, lowest, 1);
	}
	assert_true(kept > runs * 9 / 10);
}

static void a_sample_prefers_fingerprints_but_keeps_some_features(void **state)
{
	add_range(FEATURE, 1, 8 * SLOTS);
	add_range(PRINT, 1, 2 * SLOTS);
	assert_in_range(count_found(PRINT, 1, 2 * SLOTS), SLOTS * 6 / 10, SLOTS * 7 / 10);
	assert_in_range(count_found(FEATURE, 1, 8 * SLOTS), SLOTS * 3 / 10, SLOTS * 4 / 10);
}

static void a_recent_set_keeps_what_was_added_last(void **state)
{
	add_range(PRINT, 1, 8 * SLOTS);
	/* Old ids, as when a page of old chunks is loaded. */
	add_range(PRINT, 1, SLOTS / 8);
	assert_int_equal(count_found(PRINT, 1, SLOTS / 8), SLOTS / 8);
	assert_true(count_found(PRINT, 8 * SLOTS - 1000, 1000) > 990);
	assert_int_equal(count_found(PRINT, SLOTS, SLOTS), 0);
}

static void ids_wider_than_an_entry_come_back_whole(void **state)
{
	for (int bit = 1; bit < 64; bit++) {
		u64 id = BIT_ULL(bit);

		odess_index_add(&table, PRINT, 7, id);
		odess_index_add(&table, PRINT, 8, id - 1);
		assert_int_equal(odess_index_find(&table, PRINT, 7, id + 1), id);
		assert_int_equal(odess_index_find(&table, PRINT, 8, id + LIMIT), id - 1);
		/* A writer may race ahead of the caller's limit. */
		assert_true(odess_index_find(&table, PRINT, 7, id) < id);
	}
}

static void any_size_from_a_page_up_is_filled(void **state)
{
	assert_int_equal(odess_index_init(&table, 4095, ODESS_KEEP_SAMPLE), -EINVAL);
	assert_int_equal(odess_index_init(&table, BIT_ULL(40), ODESS_KEEP_SAMPLE), -EINVAL);
	for (u64 bytes = 4096; bytes < 100000; bytes = bytes * 3 / 2 + 1) {
		assert_int_equal(odess_index_init(&table, bytes, ODESS_KEEP_SAMPLE), 0);
		add_range(PRINT, 1, bytes);
		assert_int_equal(count_found(PRINT, 1, bytes), bytes / 64 * 8);
		assert_true(odess_index_is_sampling(&table));
		destroy(state);
	}
}

#define SAMPLE_TEST(test)                                           \
	{                                                           \
#test " (sample)", test, keep_sample, destroy, NULL \
	}
#define RECENT_TEST(test)                                           \
	{                                                           \
#test " (recent)", test, keep_recent, destroy, NULL \
	}

int main(void)
{
	const struct CMUnitTest index[] = {
		SAMPLE_TEST(behaves_as_a_map_while_it_has_room),
		RECENT_TEST(behaves_as_a_map_while_it_has_room),
		SAMPLE_TEST(says_when_it_is_sampling),
		RECENT_TEST(says_when_it_is_sampling),
		SAMPLE_TEST(a_sample_does_not_depend_on_order),
		SAMPLE_TEST(a_sample_keeps_the_lowest_rank_of_a_run),
		SAMPLE_TEST(a_sample_prefers_fingerprints_but_keeps_some_features),
		RECENT_TEST(a_recent_set_keeps_what_was_added_last),
		SAMPLE_TEST(ids_wider_than_an_entry_come_back_whole),
		cmocka_unit_test(any_size_from_a_page_up_is_filled),
	};

	return cmocka_run_group_tests(index, NULL, NULL);
}
