// SPDX-License-Identifier: GPL-2.0
/*
 * make bench-scale: the engine on the host, on one core and a device in memory. What a sampled
 * index costs in space, and what ten times the data costs in time.
 */
#include "../../userspace/fsck/fsck.h"
#include "../sim/rig.h"
#include "clock.h"
#include "reduce/content.h"

#define MAX_DISKS 8
#define DISK_BYTES GIB
#define DEVICE_BYTES (128 * GIB)
#define COPIES 10
#define RANDOM_READS 100000

static const u8 *disks[MAX_DISKS];
static u64 set_bytes, seed = 1;
static u8 window[ODESS_BATCH_BYTES] __aligned(8), found[ODESS_BATCH_BYTES];
static double engine_seconds;

#define TIMED(call)                              \
	do {                                     \
		engine_seconds -= cpu_seconds(); \
		call;                            \
		engine_seconds += cpu_seconds(); \
	} while (0)

static double take_seconds(void)
{
	double seconds = engine_seconds;

	engine_seconds = 0;
	return seconds;
}

/* Copies of the set follow each other, and share nothing but their blocks of zeros. */
static const u8 *content_at(u64 offset, u64 bytes)
{
	u64 within = offset % set_bytes, mask = offset / set_bytes * 0x1717171717171717ULL;

	memcpy(window, disks[within / DISK_BYTES] + within % DISK_BYTES, bytes);
	for (u8 *block = window; mask && block < window + bytes; block += BLOCK) {
		if (odess_is_zero(block, BLOCK))
			continue;
		for (u8 *word = block; word < block + BLOCK; word += sizeof(u64))
			put_unaligned_le64(get_unaligned_le64(word) ^ mask, word);
	}
	return window;
}

static void put(u64 offset, u64 bytes)
{
	const u8 *content = content_at(offset, bytes);

	TIMED(assert_int_equal(odess_pwrite(rig.vol, content, bytes, offset), 0));
}

static void verify(u64 offset, u64 bytes)
{
	TIMED(assert_int_equal(odess_pread(rig.vol, found, bytes, offset), 0));
	assert_int_equal(memcmp(found, content_at(offset, bytes), bytes), 0);
}

static void over_copy(unsigned int copy, void (*action)(u64 offset, u64 bytes))
{
	for (u64 at = 0; at < set_bytes; at += sizeof(window))
		action(copy * set_bytes + at, sizeof(window));
}

static void put_shuffled(void)
{
	u64 count = set_bytes / BLOCK;
	u32 *order = shuffled_numbers(&seed, count);

	for (u64 i = 0; i < count; i++)
		put(order[i] * BLOCK, BLOCK);
	free(order);
}

/* Returns the number of chunks. An @index_bytes of 0 is the default. */
static u64 measure_space(u64 index_bytes, bool shuffled)
{
	char size[ODESS_OPTION_TEXT];
	u64 chunks;

	odess_option_print(ODESS_OPT_INDEX_SIZE, index_bytes, size);
	rig_set("index_size", size);
	rig_create(DEVICE_BYTES, set_bytes);
	if (shuffled)
		put_shuffled();
	else
		over_copy(0, put);
	rig_settle();
	over_copy(0, verify);

	chunks = COUNTER(logical_bytes) / BLOCK - COUNTER(zero_blocks) - COUNTER(dedup_blocks);
	printf("%-10s %-9s %8.1f %9.1f\n", size, shuffled ? "shuffled" : "in order",
	       (double)COUNTER(used_bytes) / MIB,
	       (double)(COUNTER(used_bytes) + COUNTER(reclaimable_bytes)) / MIB);
	rig_teardown(NULL);
	return chunks;
}

static void measure_sampling(void)
{
	u64 index_bytes;

	printf("The default index, and one of 2 bytes for each stored chunk\n");
	printf("index      order     used MiB  occupied\n");
	index_bytes = round_down(2 * measure_space(0, false), BLOCK);
	measure_space(index_bytes, false);
	measure_space(index_bytes, true);
}

static void reopen(void)
{
	const char *why;

	rig_close();
	TIMED(assert_int_equal(rig_try_open(&why), 0));
	TIMED(rig_start());
	verify(0, BLOCK);
}

static void read_at_random(u64 bytes)
{
	for (unsigned int done = 0; done < RANDOM_READS;) {
		u64 offset = random_below(&seed, bytes / BLOCK) * BLOCK;

		if (!odess_is_zero(content_at(offset, BLOCK), BLOCK)) {
			verify(offset, BLOCK);
			done++;
		}
	}
}

/* What odess export does, short of writing the image. */
static void read_all_data(u64 bytes)
{
	struct odess_range run = {};

	for (u64 at = 0; at < bytes; at = run.offset + run.bytes) {
		TIMED(assert_int_equal(odess_find_data(rig.vol, at, bytes - at, &run), 0));
		for (u64 done = 0; done < run.bytes; done += sizeof(window))
			verify(run.offset + done, min(run.bytes - done, sizeof(window)));
	}
}

static void measure_last_copy(unsigned int copies)
{
	struct fsck_report report = {};
	double mib = set_bytes / MIB;

	take_seconds();
	over_copy(copies - 1, put);
	assert_int_equal(odess_flush(rig.vol), 0);
	printf("%6u %8llu %8.0f", copies, COUNTER(used_bytes) / MIB, mib / take_seconds());
	over_copy(copies - 1, verify);
	printf(" %8.0f", mib / take_seconds());
	read_at_random(copies * set_bytes);
	printf(" %8.0f", RANDOM_READS / take_seconds());

	reopen();
	printf(" %9.2f", take_seconds());
	assert_int_equal(odess_stop(rig.vol), 0);
	TIMED(assert_int_equal(fsck_check(rig.vol, FSCK_FRAMES, &report), 0));
	printf(" %8.2f", take_seconds());
	read_all_data(COPIES * set_bytes);
	printf(" %8.2f", take_seconds());
	reopen();
	printf(" %8.2f\n", take_seconds());
	rig_settle();
}

static void measure_growth(void)
{
	printf("\nThe set once and ten times over: MiB/s for the last copy, IOPS over all, seconds\n");
	printf("copies used MiB    write     read   random  recovery    check   export    start\n");
	rig_create(DEVICE_BYTES, COPIES * set_bytes);
	measure_last_copy(1);
	for (unsigned int copy = 1; copy < COPIES - 1; copy++)
		over_copy(copy, put);
	measure_last_copy(COPIES);
	rig_teardown(NULL);
}

int main(int argc, char **argv)
{
	setlinebuf(stdout);
	setenv("CMOCKA_TEST_ABORT", "1", 1);
	assert_in_range(argc - 1, 1, MAX_DISKS);
	for (int i = 0; i < argc - 1; i++, set_bytes += DISK_BYTES)
		disks[i] = map_image(argv[i + 1], DISK_BYTES);
	measure_sampling();
	measure_growth();
	return 0;
}
