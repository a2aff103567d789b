// SPDX-License-Identifier: GPL-2.0
/* When the engine turns to the device, and how often. */
#include "rig.h"

static u64 requests(void)
{
	const u64 *count = rig.sim->requests;

	return count[ODESS_IO_READ] + count[ODESS_IO_WRITE] + count[ODESS_IO_FLUSH] +
	       count[ODESS_IO_DISCARD];
}

static void an_idle_volume_does_nothing(void **state)
{
	unsigned int wakes;
	u64 before;

	rig_create(16 * MIB, GIB);
	for (u64 i = 0; i < 8; i++)
		rig_put(i * 64 * KIB, 2 * MIB, NOISE(i));
	rig_settle();

	before = requests();
	wakes = rig.wakes;
	for (int hour = 0; hour < 24; hour++, rig.now_ms += 3600 * 1000)
		assert_int_equal(odess_maintain(rig.vol), ODESS_IDLE);
	assert_int_equal(odess_flush(rig.vol), 0);
	assert_int_equal(requests(), before);
	assert_int_equal(rig.wakes, wakes);

	rig_put(0, BLOCK, NOISE(9));
	assert_int_equal(rig.wakes, wakes + 1);
}

/* Reads put tidying off, but must not use up its patience. */
static void cleaning_waits_for_a_pause(void **state)
{
	u64 cleaned;

	rig_create(32 * MIB, GIB);
	rig_put(0, 8 * MIB, NOISE(1));
	for (u64 offset = 0; offset < 8 * MIB; offset += 128 * KIB)
		assert_int_equal(odess_discard(rig.vol, offset + 48 * KIB, 80 * KIB), 0);
	for (int second = 0; second < 600; second++) {
		rig_expect(0, BLOCK, NOISE(1));
		rig_wait(1000);
	}
	cleaned = COUNTER(cleaned_segments);
	assert_in_range(cleaned, 0, 4);
	rig_settle();
	assert_true(COUNTER(cleaned_segments) >= cleaned + 24);
}

static void writes_become_durable_unasked(void **state)
{
	rig_create(16 * MIB, GIB);
	for (u64 i = 0; i < 8; i++) {
		rig_put(i * BLOCK, BLOCK, NOISE(i));
		/* Later writes must not put it off. */
		for (int tick = 0; tick < 50; tick++) {
			rig_put(MIB, BLOCK, NOISE(100 * i + tick));
			rig_wait(100);
		}
		rig_crash();
		rig_expect(i * BLOCK, BLOCK, NOISE(i));
	}
}

static void a_minute_of_writes_brings_no_storm_of_flushes(void **state)
{
	u64 flushes;

	rig_create(256 * MIB, GIB);
	flushes = rig.sim->requests[ODESS_IO_FLUSH];
	for (u64 i = 0; i < 6000; i++) {
		rig_put(i * 37 % 6000 * BLOCK, BLOCK, NOISE(i));
		rig_wait(10);
	}
	assert_in_range(rig.sim->requests[ODESS_IO_FLUSH] - flushes, 12, 40);
}

static void a_write_and_flush_cost_one_flush_and_8k(void **state)
{
	rig_create(256 * MIB, GIB);
	for (u64 i = 0; i < 1000; i++) {
		u64 flushes = rig.sim->requests[ODESS_IO_FLUSH];
		u64 bytes = rig.sim->bytes[ODESS_IO_WRITE];

		rig_put(i * 61 % 1000 * BLOCK, BLOCK, NOISE(i));
		assert_int_equal(odess_flush(rig.vol), 0);
		assert_int_equal(odess_flush(rig.vol), 0);
		assert_int_equal(rig.sim->requests[ODESS_IO_FLUSH] - flushes, 1);
		assert_in_range(rig.sim->bytes[ODESS_IO_WRITE] - bytes, BLOCK, 2 * BLOCK);
	}
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(an_idle_volume_does_nothing),
		RIG_TEST(cleaning_waits_for_a_pause),
		RIG_TEST(writes_become_durable_unasked),
		RIG_TEST(a_minute_of_writes_brings_no_storm_of_flushes),
		RIG_TEST(a_write_and_flush_cost_one_flush_and_8k),
	};

	cmocka_set_test_filter(argv[1]);
	return cmocka_run_group_tests_name("pacing", tests, NULL, NULL);
}
