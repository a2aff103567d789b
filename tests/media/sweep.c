// SPDX-License-Identifier: GPL-2.0
/*
 * Seeded damage to every kind of thing on the device, clean and crashed. MEDIA_TRIALS says how
 * many of each sort, MEDIA_SEED which, and MEDIA_FIRST where to start.
 */
#include "trial.h"

/* Before anything is written, a read, a scrub and a check all see the same. */
static void examine(struct trial *trial)
{
	struct slots failed = read_slots(trial, &trial->hurt), listed;
	struct odess_damage damage;

	for (unsigned int slot = 0; slot < SPECIMEN_SLOTS && !trial->page_lost; slot++)
		assert_int_equal(failed.has[slot], trial->doomed.has[slot]);
	listed = scrub(trial, &damage);
	assert_memory_equal(listed.has, failed.has, sizeof(failed.has));
	assert_true(listed.blocks == failed.blocks || trial->page_lost);
	assert_true(counted(trial, checksum_errors) + counted(trial, read_errors) || !trial->vital);

	assert_int_equal(check(trial), 0);
	assert_memory_equal(&trial->reported, &listed, sizeof(listed));
	assert_true(trial->report.problems || !trial->vital);
	assert_int_equal(changes_below(trial), 0);
}

/* What destroyed commits changed may read as anything that it once was, but must be owned up to. */
static void accept_doubt(struct trial *trial)
{
	struct specimen *specimen = &trial->specimen;

	assert_true(trial->commit_hurt || trial->unreadable.bytes);
	assert_int_equal(specimen_open(specimen), 0);
	for (unsigned int slot = 0; slot < SPECIMEN_SLOTS; slot++)
		trial->doomed.has[slot] = odess_pread(specimen->vol, specimen->content[slot],
						      ODESS_BLOCK_SIZE, slot_offset(slot));
}

static void follow_through(struct trial *trial, bool may_refuse)
{
	struct specimen *specimen = &trial->specimen;
	int error = specimen_open(specimen);

	assert_true(!error || may_refuse);
	if (!error)
		examine(trial);
	if (!error && one_in(&specimen->seed, 2)) {
		error = specimen_start(specimen);
		assert_true(!error || trial->page_lost);
		if (!error)
			wear(trial);
	}
	assert_int_equal(repair(trial, 0), 0);
	assert_true(trial->report.problems || !error);
	if (trial->report.doubt)
		accept_doubt(trial);
	expect_repaired(trial);
}

static void sweep(void (*harm)(struct trial *trial, u64 address, u64 *seed), bool one_bit)
{
	unsigned long first = setting("MEDIA_FIRST", 0), count = setting("MEDIA_TRIALS", 20);

	for (unsigned long n = first; n < first + count; n++) {
		u64 seed = setting("MEDIA_SEED", 1) << 32 | n;
		/* Only a crashed volume has commits, so it gets two turns in three. */
		bool crashed = n / NR_ORGAN_KINDS % 3 != 1;
		const struct organ *organ;
		struct trial trial;

		if (getenv("MEDIA_VERBOSE"))
			print_message("# trial %lu\n", n);
		trial_begin(&trial, crashed);
		trial.specimen.seed = next_random(&seed);
		organ = pick_organ(trial.anatomy, n % NR_ORGAN_KINDS, &seed) ?:
				pick_organ(trial.anatomy, ORGAN_PAGE, &seed);
		harm(&trial, organ->address + random_below(&seed, organ->bytes), &seed);
		follow_through(&trial, crashed && !one_bit);
		trial_end(&trial);
	}
}

static void one_bit(struct trial *trial, u64 address, u64 *seed)
{
	flip_bit(trial, address * 8 + random_below(seed, 8));
}

static void test_a_flipped_bit(void **state)
{
	sweep(one_bit, true);
}

/* Mostly one sector, and up to 64 KiB. A journal's end that is overwritten looks torn. */
static struct odess_range around(struct trial *trial, u64 address, u64 *seed)
{
	u64 bytes = one_in(seed, 2) ? 512 << 3 * random_below(seed, 2) :
				      512 << random_below(seed, 8);
	u64 offset = round_down(address, bytes), last = trial->anatomy->last_commit;

	if (last > offset && last < offset + bytes)
		bytes = last - offset;
	return (struct odess_range){ offset, bytes };
}

static void bad_sectors(struct trial *trial, u64 address, u64 *seed)
{
	struct odess_range range = around(trial, address, seed);

	overwrite(trial, range.offset, range.bytes, one_in(seed, 2) ? seed : NULL);
}

static void test_bad_sectors(void **state)
{
	sweep(bad_sectors, false);
}

static void unreadable_blocks(struct trial *trial, u64 address, u64 *seed)
{
	struct odess_range range = around(trial, address, seed);

	/* The engine salvages what it can in blocks. */
	make_unreadable(trial, round_down(range.offset, ODESS_BLOCK_SIZE),
			round_up(range.bytes, ODESS_BLOCK_SIZE));
}

static void test_unreadable_ranges(void **state)
{
	sweep(unreadable_blocks, false);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_flipped_bit),
		cmocka_unit_test(test_bad_sectors),
		cmocka_unit_test(test_unreadable_ranges),
	};

	return cmocka_run_group_tests_name("media sweep", tests, make_specimens, free_specimens);
}
