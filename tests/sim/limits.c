// SPDX-License-Identifier: GPL-2.0
/* Full volumes, growing ones and huge ones. */
#include "rig.h"

#define TIB (1ULL << 40)
#define PIB (1ULL << 50)

static void expect_no_room(void)
{
	assert_int_equal(odess_mode(rig.vol), ODESS_MODE_FULL);
	assert_in_range(COUNTER(free_bytes), 0, 2 * ODESS_BATCH_BYTES);
}

static void a_warning_comes_before_enospc(void **state)
{
	unsigned int changes;
	u64 offset = 0, capacity;

	rig_create(64 * MIB, GIB);
	capacity = COUNTER(free_bytes);
	for (changes = rig.mode_changes; rig.mode_changes == changes; offset += 128 * KIB)
		rig_put(offset, 128 * KIB, NOISE(offset));
	assert_int_equal(odess_mode(rig.vol), ODESS_MODE_LOW_SPACE);
	assert_in_range(COUNTER(free_bytes), capacity * 9 / 100, capacity / 10);

	assert_true(rig_fill(offset, NOISE(1)) > capacity / 12);
	expect_no_room();
	assert_int_equal(rig.mode_changes, changes + 2);
	assert_int_equal(COUNTER(no_space_errors), 1);
	assert_int_equal(odess_discard(rig.vol, 0, offset), 0);
	assert_int_equal(odess_mode(rig.vol), ODESS_MODE_READ_WRITE);
}

static void duplicates_then_unique_data_use_all_that_is_free(void **state)
{
	rig_create(64 * MIB, 4 * GIB);
	for (u64 copy = 0; copy < 32; copy++)
		rig_put(copy * 8 * MIB, 8 * MIB, copy % 4 ? NOISE(1) : SIMILAR(1));
	rig_fill(GIB, TEXT(2));
	expect_no_room();
}

static void a_full_volume_still_works(void **state)
{
	u64 bytes;

	rig_create(32 * MIB, GIB);
	bytes = rig_fill(0, NOISE(1));
	assert_int_equal(odess_flush(rig.vol), 0);
	for (int i = 0; i < 50; i++) {
		rig_restart();
		rig_crash();
	}
	rig_compact(0);
	rig_settle();
	rig_expect(0, bytes, NOISE(1));

	rig_put(100 * MIB, 400 * MIB, ZEROS);
	rig_put(bytes - 4 * MIB, MIB, NOISE(2));
	rig_put(bytes - MIB, MIB, ZEROS);
	assert_int_equal(odess_discard(rig.vol, bytes - 2 * MIB + 512, MIB - 512), 0);
	rig_put(600 * MIB, MIB, NOISE(3));
	rig_restart();
	rig_expect(0, bytes - 4 * MIB, NOISE(1));
}

static void copy_noise(void *seed, u64 offset, void *buffer, size_t bytes)
{
	fill_noise(seed, buffer, bytes);
}

static void vital_writes_go_further_but_not_too_far(void **state)
{
	u64 seed = 1, bytes, end;

	rig_create(32 * MIB, GIB);
	bytes = rig_fill(0, NOISE(1));
	for (end = bytes; !odess_write(rig.vol, end, BLOCK, copy_noise, &seed, ODESS_WRITE_VITAL);)
		end += BLOCK;
	assert_in_range(end - bytes, 256 * KIB, 2 * MIB);
	rig_restart();
	assert_int_equal(odess_discard(rig.vol, 0, GIB), 0);
	assert_true(rig_fill(0, NOISE(2)) >= bytes - ODESS_BATCH_BYTES);
}

/* Each discard frees as little, and dirties as much, as it can. */
static void a_full_volume_is_emptied_block_by_block(void **state)
{
	u64 blocks;

	rig_create(32 * MIB, GIB);
	blocks = rig_fill(0, NOISE(1)) / BLOCK;
	for (u64 i = 0; i < blocks; i++) {
		assert_int_equal(odess_discard(rig.vol, i * 7919 % blocks * BLOCK, BLOCK), 0);
		assert_int_equal(odess_flush(rig.vol), 0);
	}
	assert_true(rig_fill(0, NOISE(2)) >= blocks * BLOCK * 99 / 100);
}

static u64 scattered(u64 n)
{
	return random_below(&n, COUNTER(size_bytes) / BLOCK) * BLOCK;
}

/* Here many small table pages, not the data, take the space. */
static void scatter_duplicates(u64 device_bytes, u64 logical_bytes)
{
	u64 blocks = 0, free;
	int error = 0;

	rig_create(device_bytes, logical_bytes);
	free = COUNTER(free_bytes);
	for (; !error; blocks++)
		rig_try_put(scattered(blocks), BLOCK, NOISE(1), &error);
	assert_int_equal(error, -ENOSPC);
	expect_no_room();
	rig_restart();

	for (u64 i = 0; i < blocks / 2; i++) {
		assert_int_equal(odess_discard(rig.vol, scattered(i), BLOCK), 0);
		if (i > blocks / 16)
			rig_put(scattered(blocks + i), BLOCK, NOISE(1));
	}
	assert_int_equal(odess_discard(rig.vol, 0, logical_bytes), 0);
	assert_true(rig_fill(0, NOISE(2)) > free * 9 / 10);
}

static void duplicates_scattered_over_a_petabyte(void **state)
{
	scatter_duplicates(16 * MIB, PIB);
}

static void duplicates_scattered_over_a_terabyte(void **state)
{
	scatter_duplicates(24 * MIB, TIB);
}

/* Here the cleaner has most to do for each byte that it frees. */
static void tiny_chunks_are_overwritten_on_a_full_volume(void **state)
{
	struct source tiny = { CONTENT_NOISE, 1, 99 };
	u64 seed = 1, blocks;

	rig_create(16 * MIB, GIB);
	rig_set("delta", "off");
	blocks = rig_fill(0, tiny) / BLOCK;
	for (u64 i = 0; i < 3 * blocks; i++) {
		u64 offset = random_below(&seed, blocks) * BLOCK;
		int error;

		tiny.seed++;
		/* Scattered blocks take more than those written together. */
		if (rig_try_put(offset, BLOCK, tiny, &error))
			continue;
		assert_int_equal(error, -ENOSPC);
		assert_int_equal(COUNTER(free_bytes), 0);
		assert_int_equal(odess_discard(rig.vol, offset, BLOCK), 0);
	}
	rig_check();
}

static void overwrites_go_on_at_95_percent(void **state)
{
	u64 seed = 1, blocks;

	rig_create(64 * MIB, GIB);
	blocks = rig_fill(0, NOISE(1)) / BLOCK * 95 / 100;
	assert_int_equal(odess_discard(rig.vol, blocks * BLOCK, GIB - blocks * BLOCK), 0);
	for (u64 i = 0; i < 4 * blocks; i++) {
		rig_put(random_below(&seed, blocks) * BLOCK, BLOCK, NOISE(2 + i));
		if (one_in(&seed, 16))
			assert_int_equal(odess_flush(rig.vol), 0);
	}
	rig_check();
}

static void a_small_device_takes_80_percent_twice(void **state)
{
	rig_create(512 * MIB, GIB);
	for (u64 round = 0; round < 2; round++) {
		u64 bytes = rig_fill(0, NOISE(round));

		print_message("# took %llu of 512 MiB\n", bytes / MIB);
		assert_true(bytes >= 512 * MIB * 8 / 10);
		expect_no_room();
		rig_expect(0, bytes, NOISE(round));
		assert_int_equal(odess_discard(rig.vol, 0, GIB), 0);
	}
}

static void a_full_volume_grows_a_hundredfold(void **state)
{
	const char *why;
	u64 bytes, free;

	rig_create(256 * MIB, GIB);
	free = COUNTER(free_bytes);
	bytes = rig_fill(0, NOISE(1));
	rig.device->bytes *= 100;
	assert_int_equal(odess_grow(rig.vol, 100 * GIB, &why), 0);
	assert_int_equal(odess_mode(rig.vol), ODESS_MODE_READ_WRITE);
	rig_put(100 * GIB - 128 * MIB, 128 * MIB, NOISE(2));
	assert_int_equal(odess_flush(rig.vol), 0);
	rig_crash();
	assert_true(COUNTER(free_bytes) > 100 * free);
	rig_expect(0, bytes, NOISE(1));
	rig_expect(100 * GIB - 128 * MIB, 128 * MIB, NOISE(2));
	assert_int_equal(odess_grow(rig.vol, GIB, &why), -EINVAL);
}

static void a_stopped_volume_takes_up_growth(void **state)
{
	rig_create(32 * MIB, GIB);
	rig_fill(0, NOISE(1));
	assert_int_equal(odess_stop(rig.vol), 0);
	rig.device->bytes *= 2;
	rig_restart();
	assert_true(rig_fill(512 * MIB, NOISE(2)) > 28 * MIB);
}

static void a_huge_volume_costs_what_is_in_it(void **state)
{
	u64 read;

	rig_set("index_size", "16m");
	rig_create(100 * TIB, PIB);
	assert_in_range(COUNTER(device_written_bytes), 1, MIB);
	assert_true(COUNTER(free_bytes) > 95 * TIB);
	for (u64 i = 1; i <= 64; i++)
		rig_put(i * (PIB / 64) - 256 * KIB, 256 * KIB, NOISE(i));
	assert_int_equal(odess_flush(rig.vol), 0);
	rig_crash();
	for (u64 i = 1; i <= 64; i++)
		rig_expect(i * (PIB / 64) - 256 * KIB, 256 * KIB, NOISE(i));

	rig_restart();
	read = COUNTER(device_read_bytes);
	assert_int_equal(odess_discard(rig.vol, 0, PIB), 0);
	assert_in_range(COUNTER(device_read_bytes) - read, 1, MIB);
	assert_int_equal(COUNTER(logical_bytes), 0);
	rig_compact(0);
	rig_settle();
	assert_in_range(COUNTER(device_written_bytes), 1, MIB);
}

/* With no background work, so that the journal is as long as writers let it get. */
static void recovery_reads_a_bounded_amount(void **state)
{
	const char *why;

	rig_create(GIB, 4 * GIB);
	for (u64 i = 0; i < 4; i++) {
		struct odess_volume *copy;
		u64 read;

		rig_put(i * GIB, 150 * MIB, NOISE(i));
		assert_int_equal(odess_flush(rig.vol), 0);
		read = rig.sim->bytes[ODESS_IO_READ];
		assert_int_equal(odess_open(rig.device, NULL, NULL, &copy, &why), 0);
		odess_close(copy);
		assert_in_range(rig.sim->bytes[ODESS_IO_READ] - read, 1, 200 * MIB);
	}
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(a_warning_comes_before_enospc),
		RIG_TEST(duplicates_then_unique_data_use_all_that_is_free),
		RIG_TEST(a_full_volume_still_works),
		RIG_TEST(vital_writes_go_further_but_not_too_far),
		RIG_TEST(a_full_volume_is_emptied_block_by_block),
		RIG_TEST(duplicates_scattered_over_a_petabyte),
		RIG_TEST(duplicates_scattered_over_a_terabyte),
		RIG_TEST(tiny_chunks_are_overwritten_on_a_full_volume),
		RIG_TEST(overwrites_go_on_at_95_percent),
		RIG_TEST(a_small_device_takes_80_percent_twice),
		RIG_TEST(a_full_volume_grows_a_hundredfold),
		RIG_TEST(a_stopped_volume_takes_up_growth),
		RIG_TEST(a_huge_volume_costs_what_is_in_it),
		RIG_TEST(recovery_reads_a_bounded_amount),
	};

	cmocka_set_test_filter(argv[1]);
	return cmocka_run_group_tests_name("limits", tests, NULL, NULL);
}
