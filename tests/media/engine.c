// SPDX-License-Identifier: GPL-2.0
/* What the engine does by itself about particular kinds of damage. */
#include "trial.h"
#include "store/item.h"
#include "store/super.h"
#include "store/volume.h"

static void lose_start_of_device(bool crashed, u64 bytes)
{
	struct trial trial;

	trial_begin(&trial, crashed);
	overwrite(&trial, 0, bytes, NULL);
	assert_int_equal(specimen_start(&trial.specimen), 0);
	assert_int_equal(counted(&trial, checksum_errors), 1);
	read_slots(&trial, NULL);
	specimen_close(&trial.specimen);

	/* Starting has restored the first copy, so now the second can go. */
	memset(trial.specimen.sim->image + ODESS_SUPER_OFFSET(1), 0, ODESS_BLOCK_SIZE);
	assert_int_equal(specimen_open(&trial.specimen), 0);
	read_slots(&trial, NULL);
	trial_end(&trial);
}

static void test_the_start_of_the_device_is_zeroed(void **state)
{
	for (unsigned int crashed = 0; crashed < 2; crashed++) {
		lose_start_of_device(crashed, 4 << 10);
		lose_start_of_device(crashed, 1 << 20);
	}
}

static void test_a_newer_format_is_refused_untouched(void **state)
{
	for (unsigned int n = 0; n < 6; n++) {
		unsigned int copies = 1 + n % 3;
		struct trial trial;

		trial_begin(&trial, true);
		for (unsigned int copy = 0; copy < ODESS_NR_SUPERS; copy++) {
			struct odess_disk_super *super = super_of(&trial, copy);

			if (copies & BIT(copy) && n % 2)
				super->version = cpu_to_le32(ODESS_VERSION + 1);
			else if (copies & BIT(copy))
				super->flags = cpu_to_le64(BIT_ULL(63 - n));
			odess_super_seal(super);
		}
		assert_int_equal(specimen_start(&trial.specimen), -EOPNOTSUPP);
		assert_int_equal(check(&trial), -EOPNOTSUPP);
		assert_int_equal(repair(&trial, FSCK_SEARCH), -EOPNOTSUPP);
		assert_int_equal(changes_below(&trial), 0);
		trial_end(&trial);
	}
}

static u64 journal_address(const struct trial *trial)
{
	return trial->specimen.vol->journal.position.address;
}

static void commit_without_flush(struct odess_volume *vol)
{
	odess_lock(&vol->lock);
	odess_journal_close(vol);
	assert_int_equal(odess_journal_drain(vol), 0);
	odess_unlock(&vol->lock);
}

/* The next activation's commit ends just where a whole one of the last lies, next in sequence. */
static void test_commits_past_a_torn_one_stay_dead(void **state)
{
	struct trial trial = {};
	struct specimen *specimen = &trial.specimen;
	u64 addresses[3];

	specimen_format(specimen, 2);
	for (unsigned int slot = 0; slot < ARRAY_SIZE(addresses); slot++) {
		addresses[slot] = journal_address(&trial);
		assert_int_equal(specimen_write(specimen, slot, 1, CONTENT_NOISE), 0);
		commit_without_flush(specimen->vol);
	}
	specimen_close(specimen);
	memset(specimen->sim->image + addresses[0], 0, ODESS_SECTOR_SIZE);
	memset(specimen->content, 0, ARRAY_SIZE(addresses) * ODESS_BLOCK_SIZE);

	assert_int_equal(specimen_start(specimen), 0);
	assert_int_equal(specimen_write(specimen, 9, 1, CONTENT_NOISE), 0);
	assert_int_equal(odess_flush(specimen->vol), 0);
	assert_int_equal(journal_address(&trial), addresses[1]);
	specimen_close(specimen);
	assert_int_equal(specimen_open(specimen), 0);
	read_slots(&trial, NULL);
	trial_end(&trial);
}

static void test_an_earlier_volume_stays_dead(void **state)
{
	struct trial trial;
	struct odess_info info;
	const char *why;

	trial_begin(&trial, true);
	assert_int_equal(odess_probe(&trial.specimen.sim->device, &info, &why), 0);
	assert_int_equal(odess_format(&trial.specimen.sim->device, &info, &why), 0);
	memset(trial.specimen.content, 0, SPECIMEN_SLOTS * ODESS_BLOCK_SIZE);
	assert_int_equal(specimen_start(&trial.specimen), 0);
	specimen_close(&trial.specimen);
	assert_int_equal(specimen_open(&trial.specimen), 0);
	read_slots(&trial, NULL);
	assert_int_equal(counted(&trial, logical_bytes), 0);
	trial_end(&trial);
}

static void store_verbatim(struct odess_volume *vol)
{
	struct odess_options options = specimen_options;

	options.given |= BIT(ODESS_OPT_DEDUP) | BIT(ODESS_OPT_DELTA) | BIT(ODESS_OPT_COMPRESSION);
	odess_configure(vol, &options);
}

/* The header of a late commit of a volume with this seed, which vouches for all before it. */
static struct odess_disk_commit header_from_the_future(u64 seed)
{
	struct odess_disk_commit header;
	struct trial trial = {};

	specimen_format(&trial.specimen, seed);
	for (unsigned int slot = 0; slot < 100; slot++) {
		u64 address = journal_address(&trial);

		assert_int_equal(specimen_write(&trial.specimen, slot, 1, CONTENT_TEXT), 0);
		assert_int_equal(odess_flush(trial.specimen.vol), 0);
		memcpy(&header, trial.specimen.sim->image + address, sizeof(header));
	}
	trial_end(&trial);
	return header;
}

/* With the right salt and nonce, and on a block's boundary inside a commit that is then torn. */
static void test_a_header_in_user_data_is_not_believed(void **state)
{
	struct odess_disk_commit header = header_from_the_future(3);
	static u8 data[ODESS_BATCH_BYTES];
	bool aligned = false;

	for (unsigned int shift = 0; !aligned; shift++) {
		struct trial trial = {};
		u8 *commit;

		assert_true(shift < sizeof(header));
		specimen_format(&trial.specimen, 3);
		assert_int_equal(trial.specimen.vol->journal.nonce, le64_to_cpu(header.nonce));
		store_verbatim(trial.specimen.vol);
		commit = trial.specimen.sim->image + journal_address(&trial);
		for (size_t at = 0; at < sizeof(data); at++)
			data[at] = ((u8 *)&header)[(at + shift) % sizeof(header)];
		assert_int_equal(odess_pwrite(trial.specimen.vol, data, sizeof(data), 0), 0);
		commit_without_flush(trial.specimen.vol);
		specimen_close(&trial.specimen);

		for (size_t at = ODESS_BLOCK_SIZE; at < sizeof(data); at += ODESS_BLOCK_SIZE)
			aligned |= !memcmp(commit + at, &header, sizeof(header));
		memset(commit, 0, ODESS_SECTOR_SIZE);
		assert_int_equal(specimen_open(&trial.specimen), 0);
		read_slots(&trial, NULL);
		trial_end(&trial);
	}
}

static void test_a_volume_can_store_its_own_image(void **state)
{
	const size_t bytes = 4 << 20;
	u8 *image = must(malloc(bytes)), *back = must(malloc(bytes));
	struct trial trial;

	trial_begin(&trial, true);
	assert_int_equal(specimen_start(&trial.specimen), 0);
	store_verbatim(trial.specimen.vol);
	for (unsigned int round = 0; round < 2; round++) {
		memcpy(image, trial.specimen.sim->image, bytes);
		assert_int_equal(odess_pwrite(trial.specimen.vol, image, bytes, 1 << 30), 0);
		assert_int_equal(round ? odess_flush(trial.specimen.vol) :
					 specimen_compact(&trial.specimen),
				 0);
	}
	assert_int_equal(check(&trial), 0);
	assert_int_equal(trial.report.problems, 0);
	assert_int_equal(specimen_open(&trial.specimen), 0);
	read_slots(&trial, NULL);
	assert_int_equal(odess_pread(trial.specimen.vol, back, bytes, 1 << 30), 0);
	assert_memory_equal(back, image, bytes);
	trial_end(&trial);
	free(image);
	free(back);
}

/* Writes and discards until every free segment has been used. */
static void churn(struct trial *trial)
{
	static u8 data[ODESS_BATCH_BYTES];

	for (size_t done = 0; done < SPECIMEN_DEVICE_BYTES; done += sizeof(data)) {
		fill_noise(&trial->specimen.seed, data, sizeof(data));
		assert_int_equal(odess_pwrite(trial->specimen.vol, data, sizeof(data),
					      (1 << 30) + done % (5 << 20)),
				 0);
	}
}

/* The error may pass, as with a loose cable, and then nothing must have been lost. */
static void test_the_cleaner_sets_a_damaged_segment_aside(void **state)
{
	struct specimen *specimen;
	struct trial trial;
	u64 bit;

	trial_begin(&trial, false);
	specimen = &trial.specimen;
	bit = (trial.anatomy->needs[0].frames[0] + 100) * 8;
	flip_bit(&trial, bit);
	assert_int_equal(specimen_start(specimen), 0);
	assert_int_equal(specimen_compact(specimen), 0);
	assert_int_equal(counted(&trial, damaged_segments), 1);
	churn(&trial);
	assert_true(counted(&trial, cleaned_segments) > 20);
	assert_true(read_slots(&trial, &trial.doomed).has[0]);

	specimen->sim->image[bit / 8] ^= 1;
	read_slots(&trial, NULL);
	assert_int_equal(specimen_compact(specimen), 0);
	assert_int_equal(counted(&trial, damaged_segments), 0);
	read_slots(&trial, NULL);
	trial_end(&trial);
}

static void heal_copy(unsigned int copy)
{
	struct odess_damage damage;
	const struct organ *organ;
	unsigned int harmed = 0;
	struct trial trial;

	trial_begin(&trial, false);
	assert_int_equal(specimen_start(&trial.specimen), 0);
	for_each_organ(organ, trial.anatomy) {
		if (organ->kind > ORGAN_PAGE || organ->copy != copy ||
		    odess_page_copies(organ->page) == 1 ||
		    organ->page.table == ODESS_TABLE_SEGMENTS)
			continue;
		trial.specimen.sim->image[organ->address + organ->bytes / 2] ^= 1;
		harmed++;
	}
	assert_int_equal(scrub(&trial, &damage).blocks, 0);
	assert_int_equal(damage.bad_copies, harmed);
	assert_int_equal(damage.lost_pages, 0);

	/* Even without a clean stop. */
	assert_int_equal(check(&trial), 0);
	assert_int_equal(trial.report.problems, 0);
	trial_end(&trial);
}

static void test_scrub_heals_either_copy(void **state)
{
	heal_copy(0);
	heal_copy(1);
}

static void test_one_stretch_of_damage_takes_only_one_copy(void **state)
{
	const struct organ *organ, *other;
	struct trial trial;

	trial_begin(&trial, false);
	for_each_organ(organ, trial.anatomy) {
		for_each_organ(other, trial.anatomy) {
			if (organ->kind == ORGAN_PAGE && other->kind == ORGAN_PAGE &&
			    other->address > organ->address &&
			    odess_item_checksum(trial.specimen.sim->image + organ->address,
						organ->address) ==
				    odess_item_checksum(trial.specimen.sim->image + other->address,
							other->address))
				assert_true(other->address - organ->address >
					    SPECIMEN_DEVICE_BYTES / 2);
		}
	}
	trial_end(&trial);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_the_start_of_the_device_is_zeroed),
		cmocka_unit_test(test_a_newer_format_is_refused_untouched),
		cmocka_unit_test(test_commits_past_a_torn_one_stay_dead),
		cmocka_unit_test(test_an_earlier_volume_stays_dead),
		cmocka_unit_test(test_a_header_in_user_data_is_not_believed),
		cmocka_unit_test(test_a_volume_can_store_its_own_image),
		cmocka_unit_test(test_the_cleaner_sets_a_damaged_segment_aside),
		cmocka_unit_test(test_scrub_heals_either_copy),
		cmocka_unit_test(test_one_stretch_of_damage_takes_only_one_copy),
	};

	return cmocka_run_group_tests_name("bad media", tests, make_specimens, free_specimens);
}
