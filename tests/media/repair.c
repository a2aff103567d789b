// SPDX-License-Identifier: GPL-2.0
/* What check finds, and what repair brings back. */
#include <unistd.h>

#include "trial.h"
#include "store/item.h"
#include "store/super.h"
#include "store/volume.h"

#define EVERY_PAGE U64_MAX

/* Returns the blocks that are lost. */
static u64 repair_and_end(struct trial *trial, unsigned int flags)
{
	u64 before = changes_below(trial);
	struct slots foreseen;

	assert_int_equal(repair(trial, flags | FSCK_DRY_RUN), 0);
	assert_int_equal(changes_below(trial), before);
	foreseen = trial->reported;
	assert_int_equal(repair(trial, flags), 0);
	assert_true(trial->report.problems);
	assert_memory_equal(&trial->reported, &foreseen, sizeof(foreseen));
	assert_true(!trial->report.doubt == !(flags & FSCK_SEARCH));
	expect_repaired(trial);
	trial_end(trial);
	return foreseen.blocks;
}

static void test_a_sound_volume_is_left_alone(void **state)
{
	for (unsigned int crashed = 0; crashed < 2; crashed++) {
		struct trial trial;

		trial_begin(&trial, crashed);
		assert_int_equal(repair(&trial, FSCK_SEARCH), 0);
		assert_int_equal(trial.report.problems + trial.reported.blocks, 0);
		assert_int_equal(changes_below(&trial), 0);
		trial_end(&trial);
	}
}

enum slip {
	SLIP_BLOCK_REFS,
	SLIP_DELTA_REFS,
	SLIP_COST,
	SLIP_GHOST,
	SLIP_NO_ENTRY,
	SLIP_LIVE_BYTES,
	SLIP_FREED,
	SLIP_RANK,
	SLIP_HEAD,
	SLIP_TOTAL,
	NR_SLIPS
};

static void *entry_to_change(struct odess_worker *w, enum odess_table table, u64 n)
{
	assert_int_equal(odess_retry(odess_table_prepare(w, table, n)), 0);
	return odess_table_entry(w->vol, table, n);
}

/* Returns words of the complaint that it should cause. */
static const char *slip_up(struct odess_worker *w, enum slip slip)
{
	struct odess_volume *vol = w->vol;
	struct odess_disk_segment *segment;
	struct odess_disk_chunk *chunk;
	__le64 *refs;
	u64 id;

	odess_ledger_settle(w);
	assert_int_equal(odess_retry(odess_map_get(w, 0, &id)), 0);
	refs = entry_to_change(w, ODESS_TABLE_REFS, id);
	chunk = entry_to_change(w, ODESS_TABLE_CHUNKS, id);
	segment = entry_to_change(w, ODESS_TABLE_SEGMENTS,
				  odess_segment_of(vol, le64_to_cpu(chunk->address)));
	switch (slip) {
	case SLIP_BLOCK_REFS:
	case SLIP_DELTA_REFS:
		*refs ^= cpu_to_le64(slip == SLIP_BLOCK_REFS ? 1 : BIT_ULL(ODESS_REFS_BLOCKS_BITS));
		return "deltas, but recorded as";
	case SLIP_COST:
		*refs ^= cpu_to_le64(BIT_ULL(ODESS_REFS_BLOCKS_BITS + ODESS_REFS_DELTAS_BITS));
		return "cost";
	case SLIP_GHOST:
		*(__le64 *)entry_to_change(w, ODESS_TABLE_REFS, 99999) = *refs;
		return "has no entry";
	case SLIP_NO_ENTRY:
		memset(chunk, 0, sizeof(*chunk));
		return "has no entry";
	case SLIP_LIVE_BYTES:
		segment->live_bytes ^= cpu_to_le32(1);
		return "live bytes";
	case SLIP_FREED:
		memset(segment, 0, sizeof(*segment));
		return "free";
	case SLIP_RANK:
		vol->tables.roots[ODESS_TABLE_MAP].rank = ODESS_RANK_LAST;
		return "rank";
	case SLIP_HEAD:
		vol->heads[ODESS_HEAD_CLEANER].address = round_down(le64_to_cpu(chunk->address),
								    ODESS_BLOCK_SIZE);
		return "would be overwritten";
	default:
		vol->totals[ODESS_TOTAL_PINNED_COST]++;
		return "total of pinned";
	}
}

static void find_words(void *context, const char *text)
{
	const char **wanted = context;

	if (*wanted && strstr(text, *wanted))
		*wanted = NULL;
}

/* Mistakes of the kind that a bug would make, behind good checksums. */
static void test_every_miscount_is_found_and_corrected(void **state)
{
	for (unsigned int slip = 0; slip < NR_SLIPS; slip++) {
		struct odess_volume *vol;
		struct trial trial;
		const char *wanted;
		struct fsck_report report = { .problem = find_words, .context = &wanted };

		trial_begin(&trial, false);
		assert_int_equal(specimen_start(&trial.specimen), 0);
		vol = trial.specimen.vol;
		odess_lock(&vol->lock);
		wanted = slip_up(odess_role_take(vol), slip);
		odess_role_drop(vol);
		odess_unlock(&vol->lock);

		assert_int_equal(fsck_check(vol, FSCK_FRAMES, &report), -EUCLEAN);
		if (wanted)
			fail_msg("'%s' was not said, but '%s'", wanted, report.first_problem);
		assert_int_equal(odess_stop(vol), 0);
		assert_int_equal(repair_and_end(&trial, 0), 0);
	}
}

/* The module goes on with the volume first, as far as it will. */
static u64 lose_pages(bool crashed, enum odess_table table, unsigned int level, u64 index)
{
	struct trial trial;

	trial_begin(&trial, crashed);
	destroy_pages(&trial, table, level, index);
	if (!specimen_start(&trial.specimen))
		wear(&trial);
	return repair_and_end(&trial, 0);
}

static void test_all_tables_but_the_map_are_rebuilt(void **state)
{
	for (unsigned int table = ODESS_TABLE_CHUNKS; table < ODESS_NR_TABLES; table++) {
		for (unsigned int crashed = 0; crashed < 2; crashed++) {
			assert_int_equal(lose_pages(crashed, table, 0, EVERY_PAGE), 0);
			assert_int_equal(lose_pages(crashed, table, 1 + crashed * 6, EVERY_PAGE),
					 0);
		}
	}
}

static void test_a_lost_page_of_the_map_loses_just_its_blocks(void **state)
{
	static const unsigned int levels[] = { 0, 1, 2, ODESS_TOP_LEVEL };

	for (size_t i = 0; i < ARRAY_SIZE(levels); i++) {
		u64 span = min(odess_map_span(levels[i]),
			       SPECIMEN_LOGICAL_BYTES / ODESS_BLOCK_SIZE);

		assert_int_equal(lose_pages(false, ODESS_TABLE_MAP, levels[i], 0), span);
		/* What the journal has written since is not lost. */
		assert_in_range(lose_pages(true, ODESS_TABLE_MAP, levels[i], 0),
				span - min_t(u64, span - 1, SPECIMEN_SLOTS), span - 1);
	}
}

static void test_a_huge_lost_range_costs_nothing(void **state)
{
	const u64 size = (1ULL << 50) + ODESS_SECTOR_SIZE;
	u8 block[ODESS_BLOCK_SIZE] = {}, zeros[ODESS_BLOCK_SIZE] = {};
	struct odess_damage damage;
	struct odess_volume *vol;
	struct trial trial;
	const char *why;

	trial_begin(&trial, false);
	for (unsigned int copy = 0; copy < ODESS_NR_SUPERS; copy++) {
		super_of(&trial, copy)->logical_bytes = cpu_to_le64(size);
		odess_super_seal(super_of(&trial, copy));
	}
	destroy_pages(&trial, ODESS_TABLE_MAP, ODESS_TOP_LEVEL, 0);
	assert_int_equal(repair(&trial, 0), 0);
	assert_int_equal(trial.report.unreadable_blocks, DIV_ROUND_UP(size, ODESS_BLOCK_SIZE));

	assert_int_equal(specimen_start(&trial.specimen), 0);
	vol = trial.specimen.vol;
	assert_int_equal(odess_pread(vol, block, sizeof(block), size / 4 & -4096ULL), -EIO);
	/* Part of a block cannot make the rest of it zeros. */
	assert_int_equal(odess_pwrite(vol, block, ODESS_SECTOR_SIZE, 1ULL << 45), -EIO);
	assert_int_equal(odess_pwrite(vol, zeros, sizeof(zeros), 1ULL << 45), 0);
	assert_int_equal(odess_pread(vol, block, sizeof(block), 1ULL << 45), 0);
	assert_int_equal(odess_grow(vol, 1ULL << 51, &why), 0);
	assert_int_equal(odess_pread(vol, block, sizeof(block), (1ULL << 50) + sizeof(block)), 0);
	assert_memory_equal(block, zeros, sizeof(block));
	assert_int_equal(scrub(&trial, &damage).blocks, counted(&trial, lost_blocks));
	assert_int_equal(damage.bad_copies + damage.lost_pages, 0);
	assert_int_equal(specimen_compact(&trial.specimen), 0);
	assert_int_equal(odess_stop(vol), 0);
	assert_int_equal(check(&trial), 0);
	assert_int_equal(trial.report.problems, 0);
	trial_end(&trial);
}

static void test_the_age_of_the_journal_costs_nothing(void **state)
{
	struct trial trial;

	trial_begin(&trial, false);
	for (unsigned int copy = 0; copy < ODESS_NR_SUPERS; copy++) {
		super_of(&trial, copy)->journal.sequence = cpu_to_le64(BIT_ULL(50));
		odess_super_seal(super_of(&trial, copy));
	}
	destroy_pages(&trial, ODESS_TABLE_REFS, 0, 0);
	alarm(600);
	assert_int_equal(repair_and_end(&trial, 0), 0);
	alarm(0);
}

static void test_lost_commit_headers_lose_nothing(void **state)
{
	const struct organ *organ;
	struct trial trial;
	u64 seed = 1;

	trial_begin(&trial, true);
	for_each_organ(organ, trial.anatomy) {
		if (organ->kind == ORGAN_COMMIT && organ->address != trial.anatomy->last_commit)
			overwrite(&trial, organ->address, organ->bytes, &seed);
	}
	assert_int_equal(specimen_open(&trial.specimen), -EUCLEAN);
	assert_int_equal(repair_and_end(&trial, 0), 0);
}

/* The commit before the last wrote new text to the last eight slots of the first run. */
static void test_lost_changes_are_owned_up_to(void **state)
{
	const struct organ *organ, *changes = NULL;
	struct trial trial;

	trial_begin(&trial, true);
	for_each_organ(organ, trial.anatomy) {
		if (organ->kind == ORGAN_CHANGES && organ->address < trial.anatomy->last_commit)
			changes = organ;
	}
	overwrite(&trial, changes->address, changes->bytes, NULL);
	assert_int_equal(specimen_open(&trial.specimen), -EUCLEAN);
	assert_int_equal(repair(&trial, 0), 0);
	assert_non_null(trial.report.doubt);
	for (unsigned int slot = SPECIMEN_RUN_SLOTS - 8; slot < SPECIMEN_RUN_SLOTS; slot++)
		assert_true(trial.reported.has[slot]);
	assert_int_equal(check(&trial), 0);
	assert_int_equal(trial.report.problems, 0);
	trial_end(&trial);
}

/* The commits after it are found through the successor, and all of them count. */
static void test_the_journal_goes_on_past_a_lost_segment(void **state)
{
	u64 segments[32], lost;
	struct trial trial = {};
	struct odess_volume *vol;

	specimen_format(&trial.specimen, 4);
	vol = trial.specimen.vol;
	for (unsigned int i = 0; i < ARRAY_SIZE(segments); i++) {
		segments[i] = odess_segment_of(vol, vol->journal.position.address);
		assert_int_equal(specimen_write(&trial.specimen, 8 * i, 8, CONTENT_NOISE), 0);
		assert_int_equal(odess_flush(vol), 0);
	}
	lost = odess_segment_start(vol, segments[10]);
	assert_int_equal(counted(&trial, checkpoints), 1);
	specimen_close(&trial.specimen);
	memset(trial.specimen.sim->image + lost, 0, ODESS_MIN_SEGMENT_BYTES);
	assert_int_equal(specimen_open(&trial.specimen), -EUCLEAN);
	assert_int_equal(repair(&trial, 0), 0);
	assert_non_null(trial.report.doubt);

	/* Nothing names the blocks that those commits wrote, so they read as they did before. */
	for (unsigned int i = 0; i < ARRAY_SIZE(segments); i++) {
		if (segments[i] == segments[10])
			memset(trial.specimen.content[8 * i], 0, 8 * ODESS_BLOCK_SIZE);
	}
	expect_repaired(&trial);
	trial_end(&trial);
}

/* As a guest could: with a salt of its own, for the address at which it lands. */
static void forge_spare(struct trial *trial, u64 address)
{
	struct odess_disk_item *item = (void *)(trial->specimen.sim->image + address);
	struct odess_disk_super *super = memcpy(item + 1, super_of(trial, 0), ODESS_SPARE_BYTES);

	super->salt = cpu_to_le64(42);
	super->nr_postings = 0;
	super->generation = cpu_to_le64(1000);
	odess_item_seal(item, sizeof(*item) + ODESS_SPARE_BYTES, ODESS_ITEM_SPARE, 0, 42);
	odess_item_bind(item, address);
}

static void test_both_superblocks_are_lost(void **state)
{
	for (unsigned int crashed = 0; crashed < 2; crashed++) {
		struct trial trial;

		trial_begin(&trial, crashed);
		forge_spare(&trial, ODESS_SEGMENTS_START + ODESS_MIN_SEGMENT_BYTES - 1000);
		overwrite(&trial, 0, ODESS_SEGMENTS_START, NULL);
		assert_int_equal(repair(&trial, 0), -ENODATA);
		assert_int_equal(repair_and_end(&trial, FSCK_SEARCH), 0);
	}
}

/* The earlier volume has left spares of higher generations. */
static void test_the_search_finds_the_latest_of_two_volumes(void **state)
{
	struct odess_info info;
	struct trial trial;
	const char *why;

	trial_begin(&trial, false);
	assert_int_equal(odess_probe(&trial.specimen.sim->device, &info, &why), 0);
	assert_int_equal(odess_format(&trial.specimen.sim->device, &info, &why), 0);
	memset(trial.specimen.content, 0, SPECIMEN_SLOTS * ODESS_BLOCK_SIZE);
	assert_int_equal(specimen_start(&trial.specimen), 0);
	assert_int_equal(specimen_write(&trial.specimen, 0, 8, CONTENT_TEXT), 0);
	assert_int_equal(odess_stop(trial.specimen.vol), 0);
	memset(trial.specimen.sim->image, 0, ODESS_SEGMENTS_START);
	assert_int_equal(repair_and_end(&trial, FSCK_SEARCH), 0);
}

struct fuse {
	struct sim_device *sim;
	unsigned int left;
};

static int burn(void *context, const struct sim_request *request)
{
	struct fuse *fuse = context;

	if (request->op == ODESS_IO_READ || fuse->left--)
		return 0;
	fuse->sim->dead = true;
	return -EIO;
}

/* Returns false if the repair got to its end first. */
static bool interrupt_repair(unsigned int requests, unsigned int flags, u64 seed)
{
	struct trial trial;
	struct fuse fuse;
	int error;

	trial_begin(&trial, true);
	fuse = (struct fuse){ trial.specimen.sim, requests };
	fuse.sim->seed = seed;
	overwrite(&trial, 0, flags & FSCK_SEARCH ? ODESS_SEGMENTS_START : ODESS_BLOCK_SIZE, NULL);
	destroy_pages(&trial, ODESS_TABLE_CHUNKS, 0, 1);
	destroy_pages(&trial, ODESS_TABLE_MAP, 0, 4);
	flip_bit(&trial, (trial.anatomy->needs[0].frames[0] + 100) * 8);

	fuse.sim->intercept = burn;
	fuse.sim->context = &fuse;
	error = repair(&trial, flags);
	assert_int_equal(error, fuse.sim->dead ? -EIO : 0);
	sim_device_cut(fuse.sim);
	fuse.sim->intercept = NULL;

	if (!specimen_open(&trial.specimen))
		read_slots(&trial, &trial.hurt);
	assert_int_equal(repair(&trial, flags), 0);
	assert_true(error || !trial.report.problems);
	expect_repaired(&trial);
	trial_end(&trial);
	return error;
}

static void test_repair_survives_a_power_cut_at_any_point(void **state)
{
	for (u64 seed = 0; seed < setting("MEDIA_TRIALS", 20) / 10; seed++) {
		unsigned int requests = 0;

		while (interrupt_repair(requests, seed % 2 ? FSCK_SEARCH : 0, seed << 8 | requests))
			requests++;
		assert_true(requests > 8);
	}
}

static void fill_up(struct trial *trial)
{
	static u8 data[ODESS_BATCH_BYTES];
	u64 offset = 1 << 30;
	int error;

	assert_int_equal(specimen_start(&trial->specimen), 0);
	do {
		fill_noise(&trial->specimen.seed, data, sizeof(data));
		offset += sizeof(data);
		error = odess_pwrite(trial->specimen.vol, data, sizeof(data), offset);
	} while (!error);
	assert_int_equal(error, -ENOSPC);
	assert_int_equal(odess_flush(trial->specimen.vol), 0);
	specimen_close(&trial->specimen);
}

/* Often enough to use up the reserve, if each repair kept some of it. */
static void test_a_full_volume_is_repaired_again_and_again(void **state)
{
	struct trial trial;

	trial_begin(&trial, false);
	fill_up(&trial);
	for (unsigned int round = 0; round < 8; round++) {
		struct anatomy *anatomy = dissect(&trial.specimen);
		const struct organ *organ;

		for_each_organ(organ, anatomy) {
			if (organ->kind == ORGAN_PAGE && !organ->copy)
				trial.specimen.sim->image[organ->address] ^= 1;
		}
		free(anatomy);
		assert_int_equal(repair(&trial, 0), 0);
		assert_true(trial.report.problems && !trial.reported.blocks);
	}
	expect_repaired(&trial);
	assert_int_equal(odess_discard(trial.specimen.vol, 1 << 30, 1 << 30), 0);
	assert_int_equal(specimen_write(&trial.specimen, 0, 64, CONTENT_NOISE), 0);
	trial_end(&trial);
}

/* The ledger claims every segment, and no head has one open. */
static void test_without_room_repair_waits_for_a_larger_device(void **state)
{
	struct trial trial;

	trial_begin(&trial, false);
	destroy_pages(&trial, ODESS_TABLE_CHUNKS, 0, 1);
	for (unsigned int copy = 0; copy < ODESS_NR_SUPERS; copy++) {
		struct odess_disk_super *super = super_of(&trial, copy);

		memset(super->heads, 0, sizeof(super->heads));
		super->nr_postings = super->nr_segments;
		for (u32 i = 0; i < le32_to_cpu(super->nr_segments); i++)
			super->postings[i].segment = cpu_to_le32(i);
		odess_super_seal(super);
	}
	assert_int_equal(repair(&trial, 0), -ENOSPC);
	assert_int_equal(trial.specimen.sim->requests[ODESS_IO_WRITE], 0);
	trial.specimen.sim->device.bytes += 1 << 20;
	assert_int_equal(repair_and_end(&trial, 0), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_sound_volume_is_left_alone),
		cmocka_unit_test(test_every_miscount_is_found_and_corrected),
		cmocka_unit_test(test_all_tables_but_the_map_are_rebuilt),
		cmocka_unit_test(test_a_lost_page_of_the_map_loses_just_its_blocks),
		cmocka_unit_test(test_a_huge_lost_range_costs_nothing),
		cmocka_unit_test(test_the_age_of_the_journal_costs_nothing),
		cmocka_unit_test(test_lost_commit_headers_lose_nothing),
		cmocka_unit_test(test_lost_changes_are_owned_up_to),
		cmocka_unit_test(test_the_journal_goes_on_past_a_lost_segment),
		cmocka_unit_test(test_both_superblocks_are_lost),
		cmocka_unit_test(test_the_search_finds_the_latest_of_two_volumes),
		cmocka_unit_test(test_repair_survives_a_power_cut_at_any_point),
		cmocka_unit_test(test_a_full_volume_is_repaired_again_and_again),
		cmocka_unit_test(test_without_room_repair_waits_for_a_larger_device),
	};

	return cmocka_run_group_tests_name("repair", tests, make_specimens, free_specimens);
}
