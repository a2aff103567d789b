// SPDX-License-Identifier: GPL-2.0
#include "rig.h"
#include "../../userspace/fsck/fsck.h"
#include "store/format.h"

#define MAX_SIMULATED_BYTES (64 * GIB)
#define MAX_STEPS 1000000

struct rig rig;

static u64 engine_seed;
static u8 expected[ODESS_BATCH_BYTES], found[ODESS_BATCH_BYTES];

static u64 fake_now(void)
{
	return rig.now_ms;
}

static u64 fake_random(void)
{
	return next_random(&engine_seed);
}

static void count_wake(void *context)
{
	rig.wakes++;
}

static void count_mode_change(void *context)
{
	rig.mode_changes++;
}

void rig_create(u64 device_bytes, u64 logical_bytes)
{
	struct odess_info info = { .logical_bytes = logical_bytes, .features = 4, .group = 1 };
	const char *why;

	odess_overrides.now_ms = fake_now;
	odess_overrides.random = fake_random;
	odess_overrides.cpu_count = 2;
	engine_seed = 1;
	if (device_bytes <= MAX_SIMULATED_BYTES)
		rig.sim = sim_device_create(device_bytes, MAX_SIMULATED_BYTES, 512, 1);
	rig.device = rig.sim ? &rig.sim->device : must(odess_memory_device(device_bytes));
	if (device_bytes < ODESS_MIN_DEVICE_BYTES) {
		info.segment_bytes = ODESS_MIN_SEGMENT_BYTES;
		rig_set("cache_size", "64k");
		rig_set("index_size", "1m");
	}
	assert_int_equal(odess_format(rig.device, &info, &why), 0);
	assert_int_equal(rig_try_open(&why), 0);
	rig_start();
}

int rig_teardown(void **state)
{
	rig_close();
	odess_device_close(rig.device);
	rig = (struct rig){};
	odess_overrides.fail_alloc = NULL;
	return atomic64_read(&odess_allocations.live) != 0;
}

int rig_try_open(const char **why)
{
	static const struct odess_hooks hooks = { count_wake, count_mode_change, NULL };

	return odess_open(rig.device, &rig.options, &hooks, &rig.vol, why);
}

void rig_start(void)
{
	const char *why;

	if (odess_start(rig.vol, &why))
		fail_msg("start: %s", why);
}

void rig_close(void)
{
	if (rig.vol)
		odess_close(rig.vol);
	rig.vol = NULL;
}

void rig_check(void)
{
	struct fsck_report report = {};

	if (fsck_check(rig.vol, FSCK_FRAMES, &report))
		fail_msg("the checker says: %s", report.first_problem);
	assert_int_equal(report.unreadable_blocks, 0);
}

static void reopen(void)
{
	const char *why;

	if (rig_try_open(&why))
		fail_msg("open: %s", why);
	rig_check();
	rig_start();
}

void rig_restart(void)
{
	assert_int_equal(odess_stop(rig.vol), 0);
	rig_close();
	reopen();
}

void rig_crash(void)
{
	rig_close();
	if (rig.sim)
		sim_device_cut(rig.sim);
	reopen();
}

void rig_set(const char *key, const char *value)
{
	const char *why;

	assert_int_equal(odess_options_parse(&rig.options, key, value, &why), 0);
	if (rig.vol)
		odess_configure(rig.vol, &rig.options);
}

u64 rig_counter(enum odess_counter counter)
{
	u64 values[ODESS_NR_COUNTERS];

	odess_read_counters(rig.vol, values);
	return values[counter];
}

bool rig_wait(u64 ms)
{
	u64 end = rig.now_ms + ms;

	for (unsigned int steps = 0; steps < MAX_STEPS; steps++) {
		u32 delay = odess_maintain(rig.vol);

		rig.now_ms = min(rig.now_ms + delay, end);
		if (rig.now_ms == end && delay)
			return delay == ODESS_IDLE;
	}
	fail_msg("background work never pauses");
	return false;
}

void rig_settle(void)
{
	assert_true(rig_wait(600 * 1000));
}

void rig_compact(int zstd_level)
{
	struct odess_job job = {};

	while (!job.finished) {
		u32 permille = job.permille;

		assert_int_equal(odess_compact(rig.vol, &job, zstd_level), 0);
		assert_in_range(job.permille, permille, 1000);
	}
}

static void make(struct source source, u64 at, u64 bytes)
{
	u64 zeros = BLOCK * source.percent_zeros / 100;

	for (u8 *block = expected; block < expected + bytes; block += BLOCK, at += BLOCK) {
		u64 key[] = { source.seed, at }, seed = xxh64(key, sizeof(key), 0);

		if (source.content == CONTENT_SIMILAR) {
			fill_noise(&seed, block, BLOCK);
			edit_slightly(&seed, block, BLOCK);
		} else {
			fill_content(&seed, source.content, block, BLOCK, NULL, 0, 0);
		}
		memset(block + BLOCK - zeros, 0, zeros);
	}
}

u64 rig_try_put(u64 offset, u64 bytes, struct source source, int *error)
{
	u64 done, piece;

	*error = 0;
	for (done = 0; done < bytes; done += piece) {
		piece = min(bytes - done, sizeof(expected));
		make(source, done, piece);
		*error = odess_pwrite(rig.vol, expected, piece, offset + done);
		if (*error)
			break;
	}
	return done;
}

void rig_put(u64 offset, u64 bytes, struct source source)
{
	int error;

	rig_try_put(offset, bytes, source, &error);
	assert_int_equal(error, 0);
}

u64 rig_fill(u64 offset, struct source source)
{
	int error;
	u64 bytes = rig_try_put(offset, COUNTER(size_bytes) - offset, source, &error);

	assert_int_equal(error, -ENOSPC);
	return bytes;
}

void rig_expect(u64 offset, u64 bytes, struct source source)
{
	for (u64 done = 0, piece; done < bytes; done += piece) {
		piece = min(bytes - done, sizeof(expected));
		make(source, done, piece);
		assert_int_equal(odess_pread(rig.vol, found, piece, offset + done), 0);
		if (memcmp(found, expected, piece))
			fail_msg("wrong data at %llu", offset + done);
	}
}
