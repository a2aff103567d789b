// SPDX-License-Identifier: GPL-2.0
/* What each stage saves, and what the counters say of it. */
#include "rig.h"
#include "store/refs.h"

#define FILE_BYTES (2 * MIB)
#define FILE_BLOCKS (FILE_BYTES / BLOCK)

static void create(void)
{
	rig_create(32 * MIB, GIB);
}

/* What writing the source adds to the space in use. */
static u64 cost_of(u64 offset, struct source source)
{
	u64 before = COUNTER(used_bytes);

	rig_put(offset, FILE_BYTES, source);
	rig_expect(offset, FILE_BYTES, source);
	return COUNTER(used_bytes) - before;
}

static void copy_again_after(void (*interruption)(void))
{
	create();
	rig_put(0, FILE_BYTES, NOISE(1));
	assert_int_equal(odess_flush(rig.vol), 0);
	interruption();
	assert_in_range(cost_of(100 * MIB, NOISE(1)), 0, FILE_BYTES / 100);
	assert_int_equal(COUNTER(dedup_blocks), FILE_BLOCKS);
	interruption();
	assert_in_range(cost_of(200 * MIB, SIMILAR(1)), 0, FILE_BYTES / 20);
}

static void old_data_is_found_after_a_restart(void **state)
{
	copy_again_after(rig_restart);
}

static void old_data_is_found_after_a_crash(void **state)
{
	copy_again_after(rig_crash);
}

/* The stage saves on the first source, and once it is off not on the second. */
static void switch_off(const char *key, const char *value, enum odess_counter saved,
		       struct source first, struct source second)
{
	u64 before;

	create();
	rig_put(0, FILE_BYTES, NOISE(1));
	rig_put(10 * MIB, FILE_BYTES, NOISE(2));
	assert_in_range(cost_of(20 * MIB, first), 0, FILE_BYTES / 2);
	before = rig_counter(saved);
	assert_true(before >= FILE_BYTES / 2);

	rig_set(key, value);
	cost_of(30 * MIB, second);
	assert_int_equal(rig_counter(saved), before);
	rig_restart();
	rig_expect(20 * MIB, FILE_BYTES, first);
	rig_expect(30 * MIB, FILE_BYTES, second);
}

static void zero_detection_can_be_switched_off(void **state)
{
	switch_off("zero", "off", ODESS_COUNTER_zero_saved_bytes, ZEROS, ZEROS);
}

static void dedup_can_be_switched_off(void **state)
{
	switch_off("dedup", "off", ODESS_COUNTER_dedup_saved_bytes, NOISE(1), NOISE(2));
}

static void delta_can_be_switched_off(void **state)
{
	switch_off("delta", "off", ODESS_COUNTER_delta_saved_bytes, SIMILAR(1), SIMILAR(2));
}

static void compression_can_be_switched_off(void **state)
{
	switch_off("compression", "none", ODESS_COUNTER_compression_saved_bytes, TEXT(3), TEXT(4));
}

static void passing_discards_down_can_be_switched_off(void **state)
{
	create();
	for (int on = 0; on < 2; on++) {
		rig_set("discard_passdown", on ? "on" : "off");
		rig_put(0, 8 * MIB, NOISE(on));
		assert_int_equal(odess_discard(rig.vol, 0, GIB), 0);
		rig_settle();
		assert_in_range(rig.sim->bytes[ODESS_IO_DISCARD], on * 7 * MIB, on * 10 * MIB);
	}
}

static void the_saving_is_proportional(void **state)
{
	create();
	for (unsigned int percent = 55; percent <= 75; percent += 5) {
		struct source source = { CONTENT_NOISE, percent, 100 - percent };
		u64 before = COUNTER(used_bytes) + COUNTER(reclaimable_bytes);

		rig_put(percent * FILE_BYTES, FILE_BYTES, source);
		assert_in_range(COUNTER(used_bytes) + COUNTER(reclaimable_bytes) - before,
				FILE_BYTES * (percent - 1) / 100, FILE_BYTES * (percent + 5) / 100);
	}
}

static void expect_sums(void)
{
	assert_int_equal(COUNTER(logical_bytes),
			 COUNTER(zero_saved_bytes) + COUNTER(dedup_saved_bytes) +
				 COUNTER(delta_saved_bytes) + COUNTER(compression_saved_bytes) +
				 COUNTER(data_bytes));
	assert_int_equal(COUNTER(used_bytes),
			 COUNTER(data_bytes) + COUNTER(pinned_bytes) + COUNTER(metadata_bytes));
	assert_int_equal(COUNTER(device_bytes),
			 COUNTER(used_bytes) + COUNTER(free_bytes) + COUNTER(reserved_bytes));
	assert_in_range(COUNTER(reserved_bytes), 0, COUNTER(device_bytes));
}

static void expect_counts(void)
{
	expect_sums();
	assert_int_equal(COUNTER(logical_bytes), 5 * FILE_BYTES);
	assert_int_equal(COUNTER(zero_blocks), FILE_BLOCKS);
	assert_int_equal(COUNTER(dedup_blocks), FILE_BLOCKS);
	assert_in_range(COUNTER(delta_blocks), FILE_BLOCKS * 95 / 100, FILE_BLOCKS);
	assert_true(COUNTER(compression_blocks) >= FILE_BLOCKS);
}

static void counters_add_up_and_survive(void **state)
{
	const struct source sources[] = { NOISE(1), NOISE(1), SIMILAR(1), TEXT(2), ZEROS };
	u64 written, flushes, data;

	create();
	written = rig.sim->bytes[ODESS_IO_WRITE] - COUNTER(device_written_bytes);
	flushes = rig.sim->requests[ODESS_IO_FLUSH] - COUNTER(device_flushes);
	for (size_t i = 0; i < ARRAY_SIZE(sources); i++)
		rig_put(i * 100 * MIB, FILE_BYTES, sources[i]);
	assert_int_equal(odess_flush(rig.vol), 0);
	assert_int_equal(COUNTER(written_bytes), 5 * FILE_BYTES);
	assert_int_equal(COUNTER(device_written_bytes), rig.sim->bytes[ODESS_IO_WRITE] - written);
	assert_int_equal(COUNTER(device_flushes), rig.sim->requests[ODESS_IO_FLUSH] - flushes);

	data = COUNTER(data_bytes);
	expect_counts();
	rig_crash();
	expect_counts();
	rig_restart();
	expect_counts();
	assert_int_equal(COUNTER(data_bytes), data);

	assert_int_equal(odess_discard(rig.vol, 0, GIB), 0);
	rig_settle();
	expect_sums();
	assert_int_equal(COUNTER(logical_bytes), 0);
	assert_in_range(COUNTER(used_bytes), 0, 4 * BLOCK);
}

static void compaction_releases_pinned_bases(void **state)
{
	create();
	rig_put(0, FILE_BYTES, NOISE(1));
	rig_put(100 * MIB, FILE_BYTES, SIMILAR(1));
	assert_int_equal(odess_discard(rig.vol, 0, FILE_BYTES), 0);
	rig_settle();
	assert_true(COUNTER(pinned_bytes) > FILE_BYTES * 9 / 10);
	expect_sums();
	rig_expect(100 * MIB, FILE_BYTES, SIMILAR(1));

	rig_compact(0);
	assert_int_equal(COUNTER(pinned_bytes), 0);
	assert_in_range(COUNTER(used_bytes), FILE_BYTES, FILE_BYTES * 103 / 100);
	rig_crash();
	rig_expect(100 * MIB, FILE_BYTES, SIMILAR(1));
}

static void more_deltas_than_a_base_can_count(void **state)
{
	u8 base[BLOCK], block[BLOCK];
	u64 seed = 1;

	create();
	fill_noise(&seed, base, BLOCK);
	for (u64 i = 0; i < 2 * ODESS_MAX_DELTA_REFS; i++) {
		memcpy(block, base, BLOCK);
		put_unaligned_le64(i, block);
		assert_int_equal(odess_pwrite(rig.vol, block, BLOCK, i * BLOCK), 0);
	}
	assert_in_range(COUNTER(logical_bytes) / BLOCK - COUNTER(delta_blocks), 2, 16);
	rig_restart();
	assert_int_equal(odess_discard(rig.vol, 0, GIB), 0);
	rig_settle();
	assert_in_range(COUNTER(used_bytes), 0, 3 * BLOCK);
}

static void compaction_recompresses(void **state)
{
	create();
	rig_set("compression", "none");
	rig_put(0, FILE_BYTES, TEXT(1));
	rig_compact(6);
	assert_in_range(COUNTER(used_bytes), 1, FILE_BYTES / 2);
	rig_crash();
	rig_expect(0, FILE_BYTES, TEXT(1));
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(old_data_is_found_after_a_restart),
		RIG_TEST(old_data_is_found_after_a_crash),
		RIG_TEST(zero_detection_can_be_switched_off),
		RIG_TEST(dedup_can_be_switched_off),
		RIG_TEST(delta_can_be_switched_off),
		RIG_TEST(compression_can_be_switched_off),
		RIG_TEST(passing_discards_down_can_be_switched_off),
		RIG_TEST(the_saving_is_proportional),
		RIG_TEST(counters_add_up_and_survive),
		RIG_TEST(compaction_releases_pinned_bases),
		RIG_TEST(more_deltas_than_a_base_can_count),
		RIG_TEST(compaction_recompresses),
	};

	cmocka_set_test_filter(argv[1]);
	return cmocka_run_group_tests_name("savings", tests, NULL, NULL);
}
