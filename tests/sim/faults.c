// SPDX-License-Identifier: GPL-2.0
/* What the engine does when the device or an allocation fails. */
#include "rig.h"
#include "store/io.h"
#include "store/item.h"
#include "store/volume.h"

/* The request of this kind with this number, counted from 1, fails. */
static struct {
	enum odess_io_op op;
	u64 countdown;
} fault;

static int fail_once(void *context, const struct sim_request *request)
{
	return request->op == fault.op && fault.countdown && !--fault.countdown ? -EIO : 0;
}

static void plan_fault(enum odess_io_op op, u64 number)
{
	fault.op = op;
	fault.countdown = number;
	rig.sim->intercept = fail_once;
}

/* Commits, checkpoints, cleaning and discards below. */
static void work_regardless(void)
{
	struct odess_job job = {};
	int error;

	for (u64 i = 0; i < 2; i++) {
		rig_try_put(MIB, 384 * KIB, NOISE(10 + i), &error);
		odess_flush(rig.vol);
	}
	while (!job.finished && !odess_compact(rig.vol, &job, 0))
		;
}

static void expect_failed(const char *cause)
{
	u64 writes = rig.sim->requests[ODESS_IO_WRITE];
	const char *why;
	int error;

	assert_int_equal(odess_mode(rig.vol), ODESS_MODE_FAILED);
	assert_string_equal(odess_failure(rig.vol), cause);
	assert_int_equal(COUNTER(write_errors), 1);
	assert_int_equal(odess_flush(rig.vol), -EIO);
	assert_int_equal(odess_flush(rig.vol), -EIO);
	rig_try_put(0, BLOCK, NOISE(2), &error);
	assert_int_equal(error, -EIO);
	assert_int_equal(odess_discard(rig.vol, 0, BLOCK), -EIO);
	assert_int_equal(odess_maintain(rig.vol), ODESS_IDLE);
	assert_int_equal(odess_stop(rig.vol), -EIO);
	assert_int_equal(odess_start(rig.vol, &why), -EIO);
	assert_int_equal(rig.sim->requests[ODESS_IO_WRITE], writes);
}

static void fail_each(enum odess_io_op op, const char *cause)
{
	for (u64 number = 1;; number++) {
		rig_create(16 * MIB, GIB);
		rig_put(0, 128 * KIB, TEXT(1));
		assert_int_equal(odess_flush(rig.vol), 0);
		plan_fault(op, number);
		work_regardless();
		if (fault.countdown) {
			assert_true(number > 6);
			return;
		}
		expect_failed(cause);
		rig_expect(0, 128 * KIB, TEXT(1));
		rig_crash();
		rig_expect(0, 128 * KIB, TEXT(1));
		rig_teardown(NULL);
	}
}

static void any_failed_write_fails_every_later_flush(void **state)
{
	fail_each(ODESS_IO_WRITE, "write-error");
}

static void any_failed_flush_fails_every_later_flush(void **state)
{
	fail_each(ODESS_IO_FLUSH, "flush-error");
}

static void acknowledged_writes_stay_readable_after_a_failure(void **state)
{
	rig_create(16 * MIB, GIB);
	rig_put(0, 64 * KIB, NOISE(1));
	rig.sim->dead = true;
	assert_int_equal(odess_flush(rig.vol), -EIO);
	rig.sim->dead = false;
	rig_expect(0, 64 * KIB, NOISE(1));
}

static struct sim_request failed_request;

static int fail_and_note(void *context, const struct sim_request *request)
{
	int r = fail_once(context, request);

	if (r)
		failed_request = *request;
	return r;
}

static void data_stays_readable_when_the_cleaner_cannot_write(void **state)
{
	for (u64 number = 1;; number++) {
		struct odess_job job = {};

		rig_create(16 * MIB, GIB);
		for (u64 at = 0; at < 768 * KIB; at += 128 * KIB)
			rig_put(at, 128 * KIB, NOISE(at));
		for (u64 at = 0; at < 768 * KIB; at += 128 * KIB)
			assert_int_equal(odess_discard(rig.vol, at + 96 * KIB, 32 * KIB), 0);
		assert_int_equal(odess_flush(rig.vol), 0);

		plan_fault(ODESS_IO_WRITE, number);
		rig.sim->intercept = fail_and_note;
		while (!job.finished && !odess_compact(rig.vol, &job, 0))
			;
		if (fault.countdown) {
			assert_true(COUNTER(cleaner_moved_bytes) > ODESS_MIN_SEGMENT_BYTES);
			return;
		}
		memset(rig.sim->image + failed_request.offset, 0, failed_request.bytes);
		for (u64 at = 0; at < 768 * KIB; at += 128 * KIB)
			rig_expect(at, 96 * KIB, NOISE(at));
		rig_teardown(NULL);
	}
}

/* Another thread's work during a checkpoint: all that needs no waiting. Then the power goes. */
static int write_meanwhile(void *context, const struct sim_request *request)
{
	u64 *written = context;
	int error = 0;

	if (request->op != ODESS_IO_WRITE)
		return 0;
	rig.sim->intercept = NULL;
	odess_unlock(&rig.sim->lock);
	while (!error && *written < 16 * MIB && odess_has_room(rig.vol, ODESS_FOR_WRITE))
		*written += rig_try_put(*written, 128 * KIB, NOISE(*written), &error);
	assert_int_equal(odess_flush(rig.vol), 0);
	odess_lock(&rig.sim->lock);
	rig.sim->dead = true;
	return -EIO;
}

static void writes_flushed_during_growth_survive_a_cut(void **state)
{
	u64 written = 0;
	const char *why;

	rig_create(16 * MIB, GIB);
	rig.sim->device.bytes = 64 * MIB;
	rig.sim->context = &written;
	rig.sim->intercept = write_meanwhile;
	assert_int_equal(odess_grow(rig.vol, GIB, &why), -EIO);
	assert_true(written > MIB);

	rig_crash();
	for (u64 at = 0; at < written; at += 128 * KIB)
		rig_expect(at, 128 * KIB, NOISE(at));
}

static void damage_pages(enum odess_table table, unsigned int level)
{
	struct odess_scan scan = {
		.at = rig.sim->image,
		.end = rig.sim->image + rig.device->bytes,
		.salt = le64_to_cpu(((struct odess_disk_super *)rig.sim->image)->salt),
	};
	struct odess_disk_item *item;
	struct odess_page_id id;
	u64 address;

	while ((item = odess_scan_next(&scan, &address)))
		if (!odess_page_identify(item, &id) && id.table == table && id.level == level)
			item->checksum = ~item->checksum;
}

/* Leaves of the map with a block each, and nothing cached. */
static void store_leaves(u64 count)
{
	rig_create(16 * MIB, GIB);
	for (u64 leaf = 0; leaf < count; leaf++)
		rig_put(leaf * ODESS_MAP_PER_PAGE * BLOCK, BLOCK, TEXT(1));
	assert_int_equal(odess_stop(rig.vol), 0);
	rig_close();
}

static void read_leaves(u64 count)
{
	const char *why;

	assert_int_equal(rig_try_open(&why), 0);
	for (u64 leaf = 0; leaf < count; leaf++)
		rig_expect(leaf * ODESS_MAP_PER_PAGE * BLOCK, BLOCK, TEXT(1));
}

static void leaves_are_read_ahead(void **state)
{
	store_leaves(256);
	read_leaves(256);
	assert_in_range(COUNTER(device_reads) - COUNTER(frame_cache_misses), 1, 40);
}

/* Stores 64 leaves, and returns the address of a byte near the end of one's first copy. */
static u64 byte_of_leaf(u64 index)
{
	struct odess_page_id id = { .table = ODESS_TABLE_MAP, .index = index };
	struct odess_disk_pointer pointer;

	store_leaves(64);
	read_leaves(1);
	odess_lock(&rig.vol->lock);
	assert_int_equal(odess_retry(odess_table_pointer(rig.vol->workers, id, &pointer)), 0);
	odess_unlock(&rig.vol->lock);
	rig_close();
	return le64_to_cpu(pointer.address[0]) + le16_to_cpu(pointer.bytes) - 8;
}

static void a_bad_leaf_that_is_read_ahead_comes_from_its_mirror(void **state)
{
	u64 address = byte_of_leaf(9);

	rig.sim->image[address] ^= 1;
	read_leaves(64);
	assert_int_equal(COUNTER(checksum_errors), 1);
}

/* As if only long reads reached it, since other leaves share its sector. */
static int fail_long_reads_of(void *address, const struct sim_request *request)
{
	return *(u64 *)address - request->offset < request->bytes && request->bytes > 1024 ? -EIO :
											     0;
}

static void reading_ahead_does_not_hammer_a_bad_sector(void **state)
{
	u64 address = byte_of_leaf(31);

	rig.sim->context = &address;
	rig.sim->intercept = fail_long_reads_of;
	read_leaves(64);
	assert_in_range(COUNTER(read_errors), 1, 2 * ODESS_READ_ATTEMPTS);
}

/* Each of them makes the engine skip some chunk ids. */
static void writes_that_fail_on_a_bad_page_do_not_spoil_recovery(void **state)
{
	unsigned int failures = 0;
	const char *why;
	int error;

	rig_create(16 * MIB, GIB);
	rig_put(0, BLOCK, NOISE(1));
	rig.vol->next_chunk = (ODESS_CHUNKS_PER_PAGE << 3 * ODESS_FANOUT_SHIFT) -
			      ODESS_CRASH_ID_GAP - 8 * ODESS_REFS_PER_PAGE;
	assert_int_equal(odess_stop(rig.vol), 0);
	rig_close();
	damage_pages(ODESS_TABLE_CHUNKS, 3);
	assert_int_equal(rig_try_open(&why), 0);
	rig_start();

	while (!rig_try_put(MIB, BLOCK, NOISE(3), &error))
		assert_in_range(++failures, 1, 4096);
	assert_true(failures > ODESS_CRASH_ID_GAP / ODESS_REFS_PER_PAGE);
	assert_int_equal(odess_flush(rig.vol), 0);
	rig_close();
	assert_int_equal(rig_try_open(&why), 0);
	rig_expect(MIB, BLOCK, NOISE(3));
}

/* Gigabytes of discards would leave such a ledger. */
static void the_reaper_gives_up_on_an_unreadable_segment_table(void **state)
{
	rig_create(8 * GIB, GIB);
	odess_lock(&rig.vol->lock);
	rig.vol->tables.roots[ODESS_TABLE_SEGMENTS].bytes = cpu_to_le16(100);
	for (u32 segment = 0; segment < ODESS_LEDGER_LONG; segment++)
		odess_ledger_add(rig.vol, &rig.vol->ledger, 2048 + segment, 0);
	odess_unlock(&rig.vol->lock);

	rig_put(0, BLOCK, NOISE(1));
	rig_put(0, BLOCK, NOISE(2));
	for (int step = 0; odess_maintain(rig.vol) != ODESS_IDLE; step++, rig.now_ms += 1000)
		assert_true(step < 100);
}

static void a_failed_discard_below_is_harmless(void **state)
{
	rig_create(16 * MIB, GIB);
	plan_fault(ODESS_IO_DISCARD, 1);
	work_regardless();
	assert_int_equal(fault.countdown, 0);
	assert_int_equal(odess_mode(rig.vol), ODESS_MODE_READ_WRITE);
	rig_expect(MIB, 384 * KIB, NOISE(11));
}

/* From the superblocks and the journal to table pages and frames. */
static void any_one_failed_read_is_tried_again(void **state)
{
	const char *why;

	rig_create(16 * MIB, GIB);
	rig_put(0, 64 * KIB, NOISE(1));
	rig_restart();
	rig_put(MIB, 64 * KIB, SIMILAR(1));
	assert_int_equal(odess_flush(rig.vol), 0);
	for (u64 number = 1; number == 1 || !fault.countdown; number++) {
		rig_close();
		plan_fault(ODESS_IO_READ, number);
		assert_int_equal(rig_try_open(&why), 0);
		rig_expect(0, 64 * KIB, NOISE(1));
		rig_expect(MIB, 64 * KIB, SIMILAR(1));
		assert_int_equal(COUNTER(logical_bytes), 128 * KIB);
		assert_int_equal(COUNTER(checksum_errors), 0);
	}
}

static int fail_reads(void *context, const struct sim_request *request)
{
	return request->op == ODESS_IO_READ ? -EIO : 0;
}

static void a_spell_of_failed_reads_leaves_no_trace(void **state)
{
	u8 block[BLOCK];

	rig_create(16 * MIB, GIB);
	rig_put(0, 2 * MIB, NOISE(1));
	for (u64 offset = 0; offset < 2 * MIB; offset += 128 * KIB)
		assert_int_equal(odess_discard(rig.vol, offset + BLOCK, 128 * KIB - BLOCK), 0);
	rig_restart();

	rig.sim->intercept = fail_reads;
	assert_int_equal(odess_pread(rig.vol, block, BLOCK, 0), -EIO);
	rig_settle();
	assert_true(COUNTER(read_errors) > 0);
	rig.sim->intercept = NULL;

	rig_expect(0, BLOCK, NOISE(1));
	rig_compact(0);
	rig_check();
	assert_int_equal(COUNTER(damaged_segments), 0);
	assert_in_range(COUNTER(reclaimable_bytes), 0, 768 * KIB);
}

static void writes_go_on_after_a_spell_in_which_the_cleaner_was_blind(void **state)
{
	const u64 blocks = 1024;
	u64 seed = 1, tries = 0;
	int error = 0;

	rig_create(16 * MIB, GIB);
	rig_put(0, blocks * BLOCK, NOISE(0));
	rig.sim->intercept = fail_reads;
	while (!error && ++tries < 100 * blocks)
		rig_try_put(random_below(&seed, blocks) * BLOCK, BLOCK, NOISE(tries), &error);
	assert_int_equal(error, -EIO);
	rig_settle();
	rig.sim->intercept = NULL;

	assert_int_equal(COUNTER(damaged_segments), 0);
	for (u64 i = 1; i < 8 * blocks; i++)
		rig_put(random_below(&seed, blocks) * BLOCK, BLOCK, NOISE(tries + i));
	rig_check();
}

static void chunks_that_died_in_a_spell_of_failed_reads_are_reaped(void **state)
{
	u64 filled;

	/* Tiny chunks, so that their table is larger than the cache. */
	rig_create(64 * MIB, 4 * GIB);
	filled = rig_fill(0, (struct source){ CONTENT_NOISE, 1, 98 });
	rig_restart();
	assert_int_equal(odess_discard(rig.vol, 0, filled), 0);
	rig.sim->intercept = fail_reads;
	rig_settle();
	rig.sim->intercept = NULL;

	assert_true(COUNTER(read_errors) > 0);
	rig_put(filled, 48 * MIB, NOISE(2));
	rig_check();
}

static u64 allocations_left;

static bool fail_allocation(size_t bytes)
{
	return !allocations_left--;
}

static void open_survives_each_failed_allocation(void **state)
{
	const char *why = NULL;
	u64 number = 0, writes;
	int r;

	rig_create(16 * MIB, GIB);
	rig_put(0, 64 * KIB, TEXT(1));
	assert_int_equal(odess_flush(rig.vol), 0);
	rig_close();
	writes = rig.sim->requests[ODESS_IO_WRITE];

	odess_overrides.fail_alloc = fail_allocation;
	for (allocations_left = 0; (r = rig_try_open(&why)); allocations_left = ++number) {
		assert_int_equal(r, -ENOMEM);
		assert_non_null(strstr(why, "memory"));
		assert_int_equal(atomic64_read(&odess_allocations.live), 0);
	}
	assert_true(number > 20);
	assert_int_equal(rig.sim->requests[ODESS_IO_WRITE], writes);
	rig_expect(0, 64 * KIB, TEXT(1));
}

static void memory_is_fixed_and_as_predicted(void **state)
{
	s64 calls, bytes;
	const char *why;

	rig_create(256 * MIB, GIB);
	rig_put(0, MIB, TEXT(1));
	assert_int_equal(odess_flush(rig.vol), 0);
	rig_close();

	bytes = atomic64_read(&odess_allocations.bytes);
	assert_int_equal(rig_try_open(&why), 0);
	bytes = atomic64_read(&odess_allocations.bytes) - bytes;
	assert_int_equal(COUNTER(memory_bytes), odess_memory_needed(256 * MIB, &rig.options));
	assert_in_range(bytes, COUNTER(memory_bytes) - MIB, COUNTER(memory_bytes) + MIB);

	calls = atomic64_read(&odess_allocations.calls);
	rig_start();
	work_regardless();
	rig_settle();
	assert_int_equal(odess_stop(rig.vol), 0);
	assert_int_equal(atomic64_read(&odess_allocations.calls), calls);
}

static int expect_flush_first(void *context, const struct sim_request *request)
{
	if (request->op != ODESS_IO_READ) {
		assert_int_equal(request->op, ODESS_IO_FLUSH);
		rig.sim->intercept = NULL;
	}
	return 0;
}

/* What a crashed host left in the device's cache must be durable before anything builds on it. */
static void recovery_flushes_before_it_writes(void **state)
{
	rig_create(16 * MIB, GIB);
	rig_put(0, MIB, NOISE(1));
	rig.sim->intercept = expect_flush_first;
	rig_crash();
	assert_null(rig.sim->intercept);
}

/* An old volume's commits lie just where the new one's would. */
static void a_new_format_replays_nothing_old(void **state)
{
	struct odess_info info;
	const char *why;

	rig_create(16 * MIB, GIB);
	rig_put(0, MIB, NOISE(1));
	assert_int_equal(odess_flush(rig.vol), 0);
	odess_get_info(rig.vol, &info);
	rig_close();
	assert_int_equal(odess_format(rig.device, &info, &why), 0);
	rig_crash();
	rig_crash();
	assert_int_equal(COUNTER(logical_bytes), 0);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(any_failed_write_fails_every_later_flush),
		RIG_TEST(any_failed_flush_fails_every_later_flush),
		RIG_TEST(acknowledged_writes_stay_readable_after_a_failure),
		RIG_TEST(data_stays_readable_when_the_cleaner_cannot_write),
		RIG_TEST(writes_flushed_during_growth_survive_a_cut),
		RIG_TEST(leaves_are_read_ahead),
		RIG_TEST(a_bad_leaf_that_is_read_ahead_comes_from_its_mirror),
		RIG_TEST(reading_ahead_does_not_hammer_a_bad_sector),
		RIG_TEST(writes_that_fail_on_a_bad_page_do_not_spoil_recovery),
		RIG_TEST(the_reaper_gives_up_on_an_unreadable_segment_table),
		RIG_TEST(a_failed_discard_below_is_harmless),
		RIG_TEST(any_one_failed_read_is_tried_again),
		RIG_TEST(a_spell_of_failed_reads_leaves_no_trace),
		RIG_TEST(writes_go_on_after_a_spell_in_which_the_cleaner_was_blind),
		RIG_TEST(chunks_that_died_in_a_spell_of_failed_reads_are_reaped),
		RIG_TEST(open_survives_each_failed_allocation),
		RIG_TEST(memory_is_fixed_and_as_predicted),
		RIG_TEST(recovery_flushes_before_it_writes),
		RIG_TEST(a_new_format_replays_nothing_old),
	};

	cmocka_set_test_filter(argv[1]);
	return cmocka_run_group_tests_name("faults", tests, NULL, NULL);
}
