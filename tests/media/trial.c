// SPDX-License-Identifier: GPL-2.0
#include "trial.h"
#include "store/volume.h"

static struct specimen originals[2];
static struct anatomy *anatomies[2];

unsigned long setting(const char *name, unsigned long usual)
{
	return getenv(name) ? strtoul(getenv(name), NULL, 0) : usual;
}

int make_specimens(void **state)
{
	for (unsigned int crashed = 0; crashed < 2; crashed++) {
		specimen_make(&originals[crashed], setting("MEDIA_SEED", 1), crashed);
		anatomies[crashed] = dissect(&originals[crashed]);
	}
	return 0;
}

int free_specimens(void **state)
{
	for (unsigned int crashed = 0; crashed < 2; crashed++) {
		specimen_free(&originals[crashed]);
		free(anatomies[crashed]);
	}
	return 0;
}

void trial_begin(struct trial *trial, bool crashed)
{
	*trial = (struct trial){ .anatomy = anatomies[crashed] };
	specimen_copy(&trial->specimen, &originals[crashed]);
}

void trial_end(struct trial *trial)
{
	specimen_free(&trial->specimen);
}

static bool overlaps(struct odess_range range, u64 offset, u64 bytes)
{
	return max(range.offset, offset) < min(range.offset + range.bytes, offset + bytes);
}

static bool is_harmed(const struct trial *trial, const struct organ *organ)
{
	const u8 *original = originals[trial->anatomy == anatomies[1]].sim->image;

	return overlaps(trial->unreadable, organ->address, organ->bytes) ||
	       memcmp(trial->specimen.sim->image + organ->address, original + organ->address,
		      organ->bytes);
}

static bool has_sound_copy(const struct trial *trial, struct odess_page_id id)
{
	const struct organ *organ;

	for_each_organ(organ, trial->anatomy) {
		if (organ->kind == ORGAN_PAGE && organ->page.table == id.table &&
		    organ->page.level == id.level && organ->page.index == id.index &&
		    !is_harmed(trial, organ))
			return true;
	}
	return false;
}

static void assess_slot(struct trial *trial, unsigned int slot, const struct organ *organ)
{
	const struct needs *needs = &trial->anatomy->needs[slot];
	struct odess_page_id page = organ->page;

	if (organ->kind == ORGAN_PAGE && page.table == ODESS_TABLE_MAP)
		trial->doomed.has[slot] |= slot_offset(slot) / ODESS_BLOCK_SIZE /
						   odess_map_span(page.level) ==
					   page.index;
	for (unsigned int i = 0; i < needs->count; i++) {
		if (organ->kind == ORGAN_FRAME)
			trial->doomed.has[slot] |= needs->frames[i] == organ->address;
		else if (page.table == ODESS_TABLE_CHUNKS)
			trial->hurt.has[slot] |=
				needs->leaves[i] >> (page.level * ODESS_FANOUT_SHIFT) == page.index;
	}
	trial->hurt.has[slot] |= trial->doomed.has[slot];
}

static void assess(struct trial *trial)
{
	const struct organ *organ;

	for_each_organ(organ, trial->anatomy) {
		bool lost_page;

		if (organ->kind == ORGAN_DEAD || !is_harmed(trial, organ))
			continue;
		/* Nothing tells rot in the last commit from a torn write. */
		trial->vital |= organ->address - trial->anatomy->last_commit >= ODESS_BLOCK_SIZE ||
				organ->kind == ORGAN_SUPER;
		trial->commit_hurt |= organ->kind == ORGAN_COMMIT || organ->kind == ORGAN_CHANGES;
		lost_page = organ->kind == ORGAN_PAGE && !has_sound_copy(trial, organ->page);
		trial->page_lost |= lost_page;
		for (unsigned int slot = 0; slot < SPECIMEN_SLOTS; slot++) {
			if (lost_page || organ->kind == ORGAN_FRAME)
				assess_slot(trial, slot, organ);
		}
	}
}

void flip_bit(struct trial *trial, u64 bit)
{
	trial->specimen.sim->image[bit / 8] ^= BIT(bit % 8);
	assess(trial);
}

void overwrite(struct trial *trial, u64 offset, u64 bytes, u64 *seed)
{
	if (seed)
		fill_random(seed, trial->specimen.sim->image + offset, bytes);
	else
		memset(trial->specimen.sim->image + offset, 0, bytes);
	assess(trial);
}

/* As a disk remaps a sector that is written; here the whole range does once its start is. */
static int fail_reads(void *context, const struct sim_request *request)
{
	struct odess_range *bad = context;

	if (!overlaps(*bad, request->offset, request->bytes))
		return 0;
	if (request->op == ODESS_IO_WRITE)
		bad->bytes = 0;
	return request->op == ODESS_IO_READ ? -EIO : 0;
}

void make_unreadable(struct trial *trial, u64 offset, u64 bytes)
{
	trial->unreadable = (struct odess_range){ offset, bytes };
	trial->specimen.sim->intercept = fail_reads;
	trial->specimen.sim->context = &trial->unreadable;
	overwrite(trial, offset, bytes, NULL);
}

void destroy_pages(struct trial *trial, enum odess_table table, unsigned int level, u64 index)
{
	const struct organ *organ;
	bool found = false;

	for_each_organ(organ, trial->anatomy) {
		if (organ->kind != ORGAN_PAGE || organ->page.table != table ||
		    organ->page.level != level || (index != U64_MAX && organ->page.index != index))
			continue;
		memset(trial->specimen.sim->image + organ->address, 0, organ->bytes);
		found = true;
	}
	assert_true(found);
	assess(trial);
}

u64 counter_value(struct trial *trial, enum odess_counter counter)
{
	u64 values[ODESS_NR_COUNTERS];

	odess_read_counters(trial->specimen.vol, values);
	return values[counter];
}

u64 changes_below(const struct trial *trial)
{
	const u64 *requests = trial->specimen.sim->requests;

	return requests[ODESS_IO_WRITE] + requests[ODESS_IO_FLUSH] + requests[ODESS_IO_DISCARD];
}

struct slots read_slots(struct trial *trial, const struct slots *allowed)
{
	struct specimen *specimen = &trial->specimen;
	struct slots failed = {};
	u8 block[ODESS_BLOCK_SIZE];

	for (unsigned int slot = 0; slot < SPECIMEN_SLOTS; slot++) {
		int error = odess_pread(specimen->vol, block, sizeof(block), slot_offset(slot));

		if (error && (error != -EIO || !allowed || !allowed->has[slot]))
			fail_msg("slot %u was not harmed, but gives error %d", slot, error);
		if (!error && memcmp(block, specimen->content[slot], sizeof(block)))
			fail_msg("slot %u reads wrong data", slot);
		failed.has[slot] = error;
		failed.blocks += error != 0;
	}
	return failed;
}

static void add_range(void *context, u64 offset, u64 bytes)
{
	struct slots *slots = context;

	slots->blocks += bytes / ODESS_BLOCK_SIZE;
	for (unsigned int slot = 0; slot < SPECIMEN_SLOTS; slot++)
		slots->has[slot] |= slot_offset(slot) - offset < bytes;
}

struct slots scrub(struct trial *trial, struct odess_damage *sum)
{
	struct odess_damage damage;
	struct odess_job job = {};
	struct slots listed = {};

	*sum = (struct odess_damage){};
	while (!job.finished) {
		assert_int_equal(odess_scrub(trial->specimen.vol, &job, &damage), 0);
		sum->bad_copies += damage.bad_copies;
		sum->lost_pages += damage.lost_pages;
		for (unsigned int i = 0; i < damage.nr_ranges; i++)
			add_range(&listed, damage.ranges[i].offset, damage.ranges[i].bytes);
	}
	return listed;
}

/* Eight slots lie in one window, so the request happens whole or not at all. */
static void change_slots(struct trial *trial, unsigned int slot)
{
	struct specimen *specimen = &trial->specimen;
	int error = one_in(&specimen->seed, 4) ?
			    specimen_discard(specimen, slot, 8) :
			    specimen_write(specimen, slot, 8,
					   random_below(&specimen->seed, NR_CONTENTS));

	if (error && (error != -EIO || !trial->page_lost))
		fail_msg("slot %u cannot be changed: error %d", slot, error);
	if (error)
		return;
	memset(&trial->hurt.has[slot], 0, 8);
	memset(&trial->doomed.has[slot], 0, 8);
}

void wear(struct trial *trial)
{
	struct specimen *specimen = &trial->specimen;

	for (unsigned int round = 0; round < 2; round++) {
		int error;

		for (unsigned int i = 0; i < 12; i++)
			change_slots(trial, random_below(&specimen->seed, SPECIMEN_SLOTS / 8) * 8);
		error = round && one_in(&specimen->seed, 2) ? 0 : specimen_compact(specimen);
		assert_true(!error || trial->page_lost);
	}
	read_slots(trial, &trial->hurt);
	assert_int_equal(one_in(&specimen->seed, 2) ? odess_stop(specimen->vol) :
						      odess_flush(specimen->vol),
			 0);
	specimen_close(specimen);
}

static void begin_report(struct trial *trial)
{
	specimen_close(&trial->specimen);
	trial->reported = (struct slots){};
	trial->report = (struct fsck_report){ .unreadable = add_range,
					      .context = &trial->reported };
}

int check(struct trial *trial)
{
	u64 before = changes_below(trial);
	const char *why;
	int error;

	begin_report(trial);
	error = fsck_check_device(&trial->specimen.sim->device, &trial->report, &why);
	assert_int_equal(changes_below(trial), before);
	return error;
}

int repair(struct trial *trial, unsigned int flags)
{
	const char *why;

	begin_report(trial);
	return fsck_repair(&trial->specimen.sim->device, flags, &trial->report, &why);
}

static void expect_sound(struct trial *trial)
{
	struct fsck_report report = {};

	if (fsck_check(trial->specimen.vol, FSCK_FRAMES, &report))
		fail_msg("%s", report.first_problem);
	assert_int_equal(report.unreadable_blocks, counted(trial, lost_blocks));
}

void expect_repaired(struct trial *trial)
{
	struct specimen *specimen = &trial->specimen;
	struct slots reported = trial->reported, lost;

	assert_int_equal(check(trial), 0);
	if (trial->report.problems)
		fail_msg("after repair: %s", trial->report.first_problem);
	assert_memory_equal(&trial->reported, &reported, sizeof(reported));

	assert_int_equal(specimen_start(specimen), 0);
	lost = read_slots(trial, &trial->doomed);
	assert_memory_equal(lost.has, reported.has, sizeof(lost.has));
	assert_int_equal(counted(trial, lost_blocks), reported.blocks);

	for (unsigned int slot = 0; slot < SPECIMEN_SLOTS; slot++) {
		if (lost.has[slot])
			assert_int_equal(slot % 2 ? specimen_discard(specimen, slot, 1) :
						    specimen_write(specimen, slot, 1, CONTENT_TEXT),
					 0);
	}
	assert_int_equal(counted(trial, lost_blocks), reported.blocks - lost.blocks);
	assert_int_equal(specimen_compact(specimen), 0);
	read_slots(trial, NULL);
	expect_sound(trial);
	assert_int_equal(counted(trial, checksum_errors), 0);
}
