// SPDX-License-Identifier: GPL-2.0
/*
 * Reading everything back: the superblocks, each copy of each page, and each chunk once, however
 * often it is shared. Only if that finds fault is every block read, to tell which are affected.
 */
#include "store/io.h"
#include "store/super.h"
#include "store/volume.h"

#define LEAVES_PER_STEP 256U
#define WINDOWS_PER_STEP 128U

enum phase {
	PHASE_SUPERS,
	PHASE_TABLES,
	PHASE_CHUNKS = PHASE_TABLES + ODESS_NR_TABLES,
	PHASE_MAP,
	PHASE_BLOCKS,
	PHASE_END,
};

static const u16 permille_at[] = { 0, 5, 15, 35, 45, 50, 850, 900, 1000 };

static_assert(ARRAY_SIZE(permille_at) == PHASE_END + 1);

static void scrub_supers(struct odess_volume *vol, struct odess_damage *damage)
{
	struct odess_copies copies = {};
	const char *why;

	odess_unlock(&vol->lock);
	odess_frame_cache_clear(&vol->frames);
	odess_super_read(vol->device, vol->super, &copies, &why);
	odess_lock(&vol->lock);

	damage->bad_copies = ODESS_NR_SUPERS - hweight64((u64)copies.good);
	odess_count(vol, checksum_errors, damage->bad_copies);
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

/* Both return -ENOENT at the end, and another error at the first sign of damage. */
static int verify_chunks(struct odess_worker *w, u64 *id)
{
	struct odess_search search = {
		.table = ODESS_TABLE_CHUNKS,
		.leaf = *id / ODESS_CHUNKS_PER_PAGE,
		.end = ODESS_MAX_LEAVES,
		.max_rank = ODESS_RANK_LAST,
	};
	int r = odess_table_find(w, &search);

	if (r)
		return r;
	*id = max(*id, search.leaf * ODESS_CHUNKS_PER_PAGE);
	r = odess_verify_chunks(w, *id, ODESS_BATCH_BLOCKS);
	*id += ODESS_BATCH_BLOCKS;
	return r == -ENOENT ? -EUCLEAN : r;
}

static int verify_entry(struct odess_worker *w, u64 block)
{
	struct odess_disk_chunk chunk;
	u64 id;
	int r = odess_map_get(w, block, &id);

	if (r || id < ODESS_LOST)
		return r;
	r = odess_is_chunk(id) ? odess_chunk_get(w, id, &chunk) : -ENOENT;
	return r == -ENOENT ? -EUCLEAN : r;
}

static int verify_map(struct odess_worker *w, u64 *block)
{
	u64 end;
	int r = odess_map_next(w, block, odess_nr_blocks(w->vol), true, &end);

	for (; !r && *block < end; ++*block)
		r = odess_retry(verify_entry(w, *block));
	odess_pause(w->vol);
	return r;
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
static bool scrub_blocks(struct odess_worker *w, u64 *block, struct odess_damage *damage)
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

static void scrub_data(struct odess_worker *w, struct odess_job *job, struct odess_damage *damage)
{
	unsigned int step;
	int r = 0;

	if (job->phase == PHASE_BLOCKS) {
		if (scrub_blocks(w, &job->position, damage))
			odess_job_advance(job);
		return;
	}

	for (step = 0; !r && step < WINDOWS_PER_STEP; step++)
		r = job->phase == PHASE_CHUNKS ? verify_chunks(w, &job->position) :
						 verify_map(w, &job->position);
	if (r == -ENOENT)
		*job = (struct odess_job){ .phase = job->phase == PHASE_MAP ? PHASE_END :
									      PHASE_MAP };
	else if (r)
		*job = (struct odess_job){ .phase = PHASE_BLOCKS };
}

static int scrub_metadata(struct odess_worker *w, struct odess_job *job,
			  struct odess_damage *damage)
{
	struct odess_volume *vol = w->vol;
	bool done = true;

	/* Frozen pages mean a failed checkpoint, and pointers to what was never written. */
	if (job->phase == PHASE_SUPERS)
		scrub_supers(vol, damage);
	else if (!vol->tables.nr_frozen)
		done = scrub_table(w, job->phase - PHASE_TABLES, &job->position, damage);
	if (done)
		odess_job_advance(job);
	return damage->bad_copies && !odess_check_writable(vol) ? odess_save(w) : 0;
}

int odess_scrub(struct odess_volume *vol, struct odess_job *job, struct odess_damage *damage)
{
	u64 total = 0;
	int r = 0;

	memset(damage, 0, sizeof(*damage));
	if (job->phase > PHASE_END)
		return -EINVAL;

	odess_lock(&vol->lock);
	if (job->phase < PHASE_CHUNKS) {
		r = scrub_metadata(odess_role_take(vol), job, damage);
		odess_role_drop(vol);
	} else if (job->phase < PHASE_END) {
		struct odess_worker *w = odess_worker_get(vol);

		scrub_data(w, job, damage);
		odess_worker_put(w);
		total = job->phase == PHASE_CHUNKS ? vol->next_chunk : odess_nr_blocks(vol);
	}
	odess_unlock(&vol->lock);

	odess_job_report(job, permille_at, PHASE_END, total);
	return odess_public_error(r);
}
