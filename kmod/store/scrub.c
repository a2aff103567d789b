// SPDX-License-Identifier: GPL-2.0
/* Reading everything back: the superblocks, each copy of each page, then each mapped block. */
#include "store/io.h"
#include "store/super.h"
#include "store/volume.h"

#define LEAVES_PER_STEP 256U
#define WINDOWS_PER_STEP 128U

enum phase {
	PHASE_SUPERS,
	PHASE_TABLES,
	PHASE_DATA = PHASE_TABLES + ODESS_NR_TABLES,
	PHASE_END,
};

/* Metadata is a small part of the work. */
#define PERMILLE_PER_PHASE 10U

static int scrub_supers(struct odess_worker *w, struct odess_damage *damage)
{
	struct odess_volume *vol = w->vol;
	struct odess_copies copies = {};
	const char *why;

	odess_unlock(&vol->lock);
	odess_frame_cache_clear(&vol->frames);
	odess_super_read(vol->device, vol->super, &copies, &why);
	odess_lock(&vol->lock);

	damage->bad_copies = ODESS_NR_SUPERS - hweight64((u64)copies.good);
	odess_count(vol, checksum_errors, damage->bad_copies);
	return damage->bad_copies && !odess_check_writable(vol) ? odess_save(w) : 0;
}

static int rewrite_page(struct odess_worker *w, struct odess_page_id id)
{
	if (odess_check_writable(w->vol))
		return 0;
	if (!odess_has_room(w->vol, ODESS_FOR_CLEANER))
		return w->vol->tables.nr_dirty ? odess_save(w) ?: -EAGAIN : -ENOSPC;
	return odess_table_touch(w, id);
}

/* The role keeps pages where they are. */
static void scrub_page(struct odess_worker *w, struct odess_page_id id, struct odess_damage *damage)
{
	struct odess_disk_pointer pointer;
	unsigned int copy, bad = 0;

	if (odess_retry(odess_table_pointer(w, id, &pointer)) || !pointer.bytes)
		return;

	odess_unlock(&w->vol->lock);
	for (copy = 0; copy < odess_page_copies(id); copy++)
		bad += odess_table_read_copy(w, id, &pointer, copy, w->block) != 0;
	odess_yield();
	odess_lock(&w->vol->lock);
	if (!bad)
		return;

	/* Even with no good copy on the device, the cache may have one. */
	if ((odess_retry(rewrite_page(w, id)) || odess_check_writable(w->vol)) &&
	    bad == odess_page_copies(id))
		damage->lost_pages++;
	else
		damage->bad_copies += bad;
}

/* The leaf, and those of its ancestors that no leaf before @from lies under. */
static void scrub_path(struct odess_worker *w, enum odess_table table, u64 leaf, u64 from,
		       struct odess_damage *damage)
{
	int level;

	for (level = ODESS_TOP_LEVEL; level >= 0; level--) {
		unsigned int shift = level * ODESS_FANOUT_SHIFT;
		struct odess_page_id id = { .table = table,
					    .level = level,
					    .index = leaf >> shift };

		if (id.index << shift >= from)
			scrub_page(w, id, damage);
	}
}

/* Returns true at the end of the table. */
static bool scrub_table(struct odess_worker *w, enum odess_table table, u64 *position,
			struct odess_damage *damage)
{
	struct odess_search search = {
		.table = table,
		.end = ODESS_MAX_LEAVES,
		.max_rank = ODESS_RANK_LAST,
	};
	unsigned int step;

	for (step = 0; step < LEAVES_PER_STEP; step++) {
		search.leaf = *position;
		if (odess_table_find(w, &search) == -ENOENT)
			return true;
		scrub_path(w, table, search.leaf, *position, damage);
		*position = search.resume;
	}
	return false;
}

static void add_damage(struct odess_volume *vol, struct odess_damage *damage, u64 block, u64 end)
{
	struct odess_range *range = &damage->ranges[damage->nr_ranges];
	u64 offset = block * ODESS_BLOCK_SIZE;

	if (damage->nr_ranges && range[-1].offset + range[-1].bytes == offset) {
		range--;
	} else {
		range->offset = offset;
		damage->nr_ranges++;
	}
	range->bytes = min(end * ODESS_BLOCK_SIZE, READ_ONCE(vol->logical_bytes)) - range->offset;
}

struct findings {
	struct odess_volume *vol;
	struct odess_damage *damage;
};

static int note_block(void *context, u64 block, u64 id, const u8 *data, int error)
{
	const struct findings *findings = context;

	if (error)
		add_damage(findings->vol, findings->damage, block, block + 1);
	return 0;
}

/* Returns true at the end of the volume. It stops while another window's ranges would still fit. */
static bool scrub_data(struct odess_worker *w, u64 *block, struct odess_damage *damage)
{
	struct findings findings = { .vol = w->vol, .damage = damage };
	u64 end = odess_nr_blocks(w->vol), resume;
	unsigned int step;

	for (step = 0; step < WINDOWS_PER_STEP && damage->nr_ranges <= ODESS_BATCH_BLOCKS / 2;
	     step++) {
		int r = odess_map_next(w, block, end, true, &resume);

		if (r == -ENOENT)
			return true;
		if (r) {
			add_damage(w->vol, damage, *block, resume);
		} else {
			resume = min(end, round_up(*block + 1, ODESS_BATCH_BLOCKS));
			odess_read_blocks(w, *block, odess_first_bits(resume - *block), note_block,
					  &findings);
		}
		*block = resume;
	}
	return false;
}

static int scrub_metadata(struct odess_volume *vol, struct odess_job *job,
			  struct odess_damage *damage, bool *done)
{
	struct odess_worker *w = odess_role_take(vol);
	int r = 0;

	if (job->phase == PHASE_SUPERS) {
		r = scrub_supers(w, damage);
		*done = true;
	} else if (vol->tables.nr_frozen) {
		/* A checkpoint failed, and some pointers lead to pages that were never written. */
		*done = true;
	} else {
		*done = scrub_table(w, job->phase - PHASE_TABLES, &job->position, damage);
		if (damage->bad_copies && !odess_check_writable(vol))
			r = odess_save(w);
	}
	odess_role_drop(vol);
	return r;
}

int odess_scrub(struct odess_volume *vol, struct odess_job *job, struct odess_damage *damage)
{
	bool done = false;
	int r = 0;

	memset(damage, 0, sizeof(*damage));
	if (job->phase > PHASE_END)
		return -EINVAL;

	odess_lock(&vol->lock);
	if (job->phase < PHASE_DATA) {
		r = scrub_metadata(vol, job, damage, &done);
	} else if (job->phase == PHASE_DATA) {
		struct odess_worker *w = odess_worker_get(vol);

		done = scrub_data(w, &job->position, damage);
		odess_worker_put(w);
	}
	odess_unlock(&vol->lock);

	if (done)
		odess_job_advance(job);
	job->finished = job->phase == PHASE_END;
	job->permille = job->finished ? 1000 : job->phase * PERMILLE_PER_PHASE;
	if (job->phase == PHASE_DATA)
		job->permille += odess_share_of(1000 - job->permille, job->position,
						odess_nr_blocks(vol));
	return odess_public_error(r);
}
