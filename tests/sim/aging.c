// SPDX-License-Identifier: GPL-2.0
/* The measurements of tests/sim/bench-aging. Each prints rows of its table. */
#include "../bench/clock.h"
#include "reduce/content.h"
#include "rig.h"

#define MAX_DISKS 8
#define DISK_STRIDE (4 * GIB)
#define OVERWRITES 10

static u64 seed = 1;

static struct {
	const u8 *images[MAX_DISKS];
	unsigned int count;
	u64 bytes;
	u64 changed;
} disks;

static double mib(u64 bytes)
{
	return (double)bytes / MIB;
}

/* As if the volume took 64,000 requests a second. */
static void tick(void)
{
	static unsigned int requests;

	if (++requests % 64 == 0)
		rig_wait(1);
}

static void measure_capacity(u64 device_bytes)
{
	rig_create(device_bytes, 2 * device_bytes);
	printf("%6llu MiB %9.1f%%\n", device_bytes / MIB,
	       100.0 * rig_fill(0, NOISE(1)) / device_bytes);
	rig_teardown(NULL);
}

static void overwrite(u64 blocks)
{
	for (u64 i = 0; i < blocks; i++, tick())
		rig_put(random_below(&seed, blocks) * BLOCK, BLOCK, NOISE(next_random(&seed)));
}

static void measure_amplification(u64 device_bytes, unsigned int percent)
{
	u64 blocks = 0, written;

	rig_create(device_bytes, device_bytes);
	for (u64 free = COUNTER(free_bytes) / 100 * (100 - percent); COUNTER(free_bytes) > free;
	     blocks += 32)
		rig_put(blocks * BLOCK, 32 * BLOCK, NOISE(blocks));
	printf("%3u%% %9.1f%%", percent, 100.0 * blocks * BLOCK / device_bytes);
	for (int pass = 0; pass < 4; pass++) {
		written = COUNTER(device_written_bytes);
		overwrite(blocks);
		printf(" %8.2f",
		       (double)(COUNTER(device_written_bytes) - written) / blocks / BLOCK);
	}
	printf("\n");
	rig_check();
	rig_teardown(NULL);
}

/* Versions differ in their first @changed bytes. Blocks that were alike stay alike. */
static bool get_block(u64 n, unsigned int version, u8 *block, u64 *offset)
{
	u64 disk = n * BLOCK / disks.bytes, at = n * BLOCK % disks.bytes;

	*offset = disk * DISK_STRIDE + at;
	memcpy(block, disks.images[disk] + at, BLOCK);
	if (odess_is_zero(block, BLOCK))
		return false;
	for (u64 i = 0; i < disks.changed; i += sizeof(u64))
		put_unaligned_le64(get_unaligned_le64(block + i) ^ version * 0x0101010101010101ULL,
				   block + i);
	return true;
}

static u64 first_block(unsigned int disk)
{
	return disk * disks.bytes / BLOCK;
}

static void copy_disks(unsigned int first, unsigned int version)
{
	static u8 window[ODESS_BATCH_BLOCKS][BLOCK];
	u64 offset;

	rig_create(2 * GIB, MAX_DISKS * DISK_STRIDE);
	for (u64 n = first_block(first); n < first_block(disks.count); n += ARRAY_SIZE(window)) {
		for (size_t i = ARRAY_SIZE(window); i--;)
			get_block(n + i, version, window[i], &offset);
		assert_int_equal(odess_pwrite(rig.vol, window, sizeof(window), offset), 0);
	}
}

static void shuffle_in(unsigned int version)
{
	u64 count = first_block(disks.count), offset;
	u32 *order = shuffled_numbers(&seed, count);
	u8 block[BLOCK];

	for (u64 i = 0; i < count; i++, tick())
		if (get_block(order[i], version, block, &offset))
			assert_int_equal(odess_pwrite(rig.vol, block, BLOCK, offset), 0);
	free(order);
}

/* All that is not free for writing, dead bytes included. */
static u64 occupied(void)
{
	rig_settle();
	return COUNTER(used_bytes) + COUNTER(reclaimable_bytes);
}

static void compare_with_fresh(const char *name, const char *history, unsigned int first,
			       unsigned int version)
{
	u64 before = occupied(), after, fresh, offset;
	u8 expected[BLOCK], found[BLOCK];

	rig_compact(0);
	after = occupied();
	rig_restart();
	for (u64 n = first_block(first); n < first_block(disks.count); n++) {
		get_block(n, version, expected, &offset);
		assert_int_equal(odess_pread(rig.vol, found, BLOCK, offset), 0);
		assert_int_equal(memcmp(found, expected, BLOCK), 0);
	}
	rig_teardown(NULL);

	copy_disks(first, version);
	fresh = occupied();
	rig_teardown(NULL);
	printf("%-4s %-12s %7.1f %8.1f (%.2fx) %8.1f (%.2fx)\n", name, history, mib(fresh),
	       mib(before), (double)before / fresh, mib(after), (double)after / fresh);
}

static void measure_overwrites(const char *name, const char *history, u64 changed)
{
	disks.changed = changed;
	copy_disks(0, 0);
	for (unsigned int version = 1; version <= OVERWRITES; version++)
		shuffle_in(version);
	compare_with_fresh(name, history, 0, OVERWRITES);
}

static void measure_compaction(const char *name, u64 bytes, int count, char **paths)
{
	assert_in_range(count, 2, MAX_DISKS);
	for (disks.bytes = bytes; disks.count < (unsigned int)count; disks.count++)
		disks.images[disks.count] = map_image(paths[disks.count], bytes);

	copy_disks(0, 0);
	assert_int_equal(odess_discard(rig.vol, 0, count / 2 * DISK_STRIDE), 0);
	compare_with_fresh(name, "half deleted", count / 2, 0);
	measure_overwrites(name, "edited", 64);
	measure_overwrites(name, "replaced", BLOCK);
}

/* With no background work, the first flush is that of a checkpoint which writers had to force. */
static int cut_before_superblock(void *context, const struct sim_request *request)
{
	return request->op == ODESS_IO_FLUSH ? -EIO : 0;
}

static void measure_recovery(const char *name, struct source source, u64 piece, u64 spread)
{
	u8 block[BLOCK];
	const char *why;
	double start;
	int error = 0;

	rig_create(2 * GIB, 1024 * GIB);
	/* What replay changes is on the device already, and has to be read. */
	rig_put(0, 512 * MIB, NOISE(0));
	for (u64 offset = GIB; offset < spread; offset += 16 * MIB)
		rig_put(offset, BLOCK, NOISE(0));
	rig_restart();
	rig.sim->intercept = cut_before_superblock;
	for (u64 offset = GIB; !error; offset += piece, source.seed++)
		rig_try_put(spread ? random_below(&seed, spread / piece) * piece : offset, piece,
			    source, &error);
	rig.sim->intercept = NULL;
	rig_close();

	start = cpu_seconds();
	assert_int_equal(rig_try_open(&why), 0);
	rig_start();
	assert_int_equal(odess_pread(rig.vol, block, BLOCK, 0), 0);
	printf("%-28s %6.2f %9.1f %8llu\n", name, cpu_seconds() - start,
	       mib(COUNTER(device_read_bytes)), COUNTER(device_reads));
	rig_teardown(NULL);
}

static void measure_recoveries(void)
{
	measure_recovery("incompressible, in order", NOISE(1), ODESS_BATCH_BYTES, 0);
	measure_recovery("text, in order", TEXT(1), ODESS_BATCH_BYTES, 0);
	measure_recovery("nearly empty blocks", (struct source){ CONTENT_NOISE, 1, 98 },
			 ODESS_BATCH_BYTES, 0);
	measure_recovery("text, 4 KiB overwrites", TEXT(1), BLOCK, 512 * MIB);
	measure_recovery("text, 4 KiB all over 1 TiB", TEXT(1), BLOCK, 1024 * GIB);
}

int main(int argc, char **argv)
{
	const char *what = argc > 1 ? argv[1] : "";

	setlinebuf(stdout);
	setenv("CMOCKA_TEST_ABORT", "1", 1);
	if (!strcmp(what, "capacity") && argc == 3)
		measure_capacity(atoi(argv[2]) * MIB);
	else if (!strcmp(what, "amplification") && argc == 4)
		measure_amplification(atoi(argv[2]) * MIB, atoi(argv[3]));
	else if (!strcmp(what, "compaction") && argc > 4)
		measure_compaction(argv[2], atoi(argv[3]) * MIB, argc - 4, argv + 4);
	else if (!strcmp(what, "recovery"))
		measure_recoveries();
	else
		return 2;
	return 0;
}
