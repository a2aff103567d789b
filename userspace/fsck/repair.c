// SPDX-License-Identifier: GPL-2.0
/* Check and repair of a whole device, from its superblocks on. */
#include "repair.h"
#include "store/io.h"
#include "store/super.h"

/* The tables are read past the cache, and only writes use the index. */
static const struct odess_options options = {
	.given = BIT(ODESS_OPT_INDEX_SIZE) | BIT(ODESS_OPT_CACHE_SIZE),
	.value = { [ODESS_OPT_INDEX_SIZE] = 1 << 20, [ODESS_OPT_CACHE_SIZE] = 8 << 20 },
};

struct job {
	struct odess_device *device;
	struct fsck_report *report;
	struct odess_disk_super *super;
	struct odess_copies copies;
	/* Where @super was found, if it is a spare. */
	u64 spare;
	const char **why;
};

static int read_supers(struct job *job)
{
	int r;

	job->super = odess_alloc(ODESS_SUPER_MAX_BYTES);
	if (!job->super)
		return odess_refuse(job->why, -ENOMEM, "Out of memory");
	r = odess_super_read(job->device, job->super, &job->copies, job->why);
	for (unsigned int copy = 0; !r && copy < ODESS_NR_SUPERS; copy++) {
		if (!(job->copies.good & BIT(copy)))
			report_problem(job->report, "the superblock at byte %llu is damaged",
				       ODESS_SUPER_OFFSET(copy));
	}
	return r;
}

/* Returns -EUCLEAN, having reported why, if the volume is too damaged to open. */
static int open_and_check(struct job *job, enum fsck_depth depth)
{
	struct odess_volume *vol;
	int r = odess_open(job->device, &options, NULL, &vol, job->why);

	if (r == -EUCLEAN || r == -EIO) {
		report_problem(job->report, "the volume cannot be started: %s", *job->why);
		return -EUCLEAN;
	}
	if (r)
		return r;
	if (atomic64_read(&vol->events[ODESS_COUNTER_checksum_errors]))
		report_problem(job->report, "recovery has met damage in the journal or the tables");
	fsck_check(vol, depth, job->report);
	odess_close(vol);
	return 0;
}

/* The older copy may need segments that the newer one has freed, so this goes before all else. */
static int restore_super(struct job *job, struct odess_volume *vol)
{
	int r;

	if (job->spare || job->copies.newest == ODESS_ALL_SUPERS)
		return 0;
	memcpy(vol->super, job->super, odess_super_bytes(job->super));
	odess_journal_resume(&vol->journal);
	odess_lock(&vol->lock);
	r = odess_write_supers(vol, ODESS_ALL_SUPERS & ~job->copies.newest);
	odess_unlock(&vol->lock);
	return r;
}

/* Its problems have been reported by the check, or would only follow from the one that was. */
static int rebuild(struct job *job, struct odess_volume *vol, bool writing)
{
	struct fsck_report quiet = *job->report;
	struct repair repair = { .first_new_chunk = le64_to_cpu(job->super->next_chunk) };
	int r = 0;

	quiet.problem = NULL;
	census_begin(&repair.census, vol, &quiet);
	repair.segments_unknown = job->spare ||
				  repair.census.incomplete & BIT(ODESS_TABLE_SEGMENTS);
	if (job->spare)
		note_opened(&repair, odess_segment_of(vol, job->spare));
	for (u32 i = 0; i < vol->ledger.count; i++)
		note_opened(&repair, vol->ledger.postings[i].segment);
	if (!job->super->clean)
		apply_journal(&repair);
	odess_journal_resume(&vol->journal);
	salvage_chunks(&repair);

	list_unreadable(&repair.census);
	job->report->unreadable_blocks = quiet.unreadable_blocks;
	job->report->doubt = job->report->doubt ?: quiet.doubt;

	if (writing)
		r = rewrite_tables(&repair);
	census_end(&repair.census);
	sparse_free(&repair.opened);
	return r;
}

static int mend(struct job *job, bool tables, bool writing)
{
	struct odess_volume *vol;
	int r = odess_open_checkpoint(job->device, job->super, &options, &vol, job->why);

	if (r)
		return r;
	r = writing ? restore_super(job, vol) : 0;
	/* What a crashed volume's superblock refers to may still be in the device's cache. */
	if (!r && tables && writing)
		r = odess_device_io(job->device, ODESS_IO_FLUSH, 0, NULL, 0);
	if (!r && tables)
		r = rebuild(job, vol, writing);
	odess_close(vol);
	if (r == -ENOSPC)
		return odess_refuse(job->why, r, "No room for the new tables: enlarge the device");
	return r ? odess_refuse(job->why, r, "Cannot write to the device: I/O error") : 0;
}

int fsck_check_device(struct odess_device *device, struct fsck_report *report, const char **why)
{
	struct job job = { .device = device, .report = report, .why = why };
	int r = read_supers(&job);

	if (!r) {
		r = open_and_check(&job, FSCK_DATA);
		if (r == -EUCLEAN)
			r = mend(&job, true, false);
	}
	odess_free(job.super);
	return r;
}

static int repair_from_super(struct job *job, bool writing)
{
	struct fsck_report *report = job->report, unlisted = *report;
	bool sound;
	int r;

	/* What the check cannot read, repair may yet find. */
	unlisted.unreadable = NULL;
	job->report = &unlisted;
	r = open_and_check(job, FSCK_DATA);
	job->report = report;
	if (r && r != -EUCLEAN)
		return r;
	sound = unlisted.problems == report->problems;
	report->problems = unlisted.problems;
	strcpy(report->first_problem, unlisted.first_problem);

	if (sound && unlisted.unreadable_blocks)
		open_and_check(job, FSCK_TABLES);
	return report->problems ? mend(job, !sound, writing) : 0;
}

static int repair_from_spare(struct job *job, bool writing)
{
	int r = find_spare(job->device, job->super, &job->spare, job->report);

	if (r)
		return odess_refuse(job->why, r,
				    r == -ENODATA ? "No superblock and no spare of one was found" :
						    "Out of memory");
	report_problem(job->report, "both superblocks are gone; using a spare of checkpoint %llu",
		       le64_to_cpu(job->super->generation));
	job->report->doubt = "a newer checkpoint may have been destroyed with the superblocks";
	return mend(job, true, writing);
}

int fsck_repair(struct odess_device *device, unsigned int flags, struct fsck_report *report,
		const char **why)
{
	struct job job = { .device = device, .report = report, .why = why };
	bool writing = !(flags & FSCK_DRY_RUN);
	int r = read_supers(&job);

	if (!r)
		r = repair_from_super(&job, writing);
	else if (flags & FSCK_SEARCH && !job.copies.good && r != -EOPNOTSUPP && r != -ENOMEM)
		r = repair_from_spare(&job, writing);
	odess_free(job.super);
	return r;
}
