// SPDX-License-Identifier: GPL-2.0
/* Compaction: all that the reaper and the cleaner can do, and releasing pinned bases. */
#include "store/volume.h"

/* A base with more deltas than this earns its space. */
#define USEFUL_DELTAS 16U
#define WINDOWS_PER_STEP 128U
#define STEP_BYTES (16U << 20)
/* Each checkpoint leaves a little to clean, so the last phase needs a limit. */
#define LAST_ROUNDS 8U

enum phase {
	PHASE_REAP,
	PHASE_UNPIN,
	PHASE_REAP_BASES,
	PHASE_REWRITE,
	PHASE_LAST_ROUNDS,
	PHASE_END,
};

static const u16 permille_at[] = { 0, 20, 300, 320, 980, 1000 };

bool odess_pins_a_base(struct odess_worker *w, const struct odess_disk_chunk *chunk)
{
	struct odess_refs refs;
	unsigned int b;

	for (b = 0; b < chunk->nr_bases; b++)
		if (!odess_retry(odess_refs_get(w, le64_to_cpu(chunk->bases[b]), &refs)) &&
		    !refs.blocks && refs.deltas <= USEFUL_DELTAS)
			return true;
	return false;
}

/* Writes the blocks again, unless a user does meanwhile. Those that cannot be read stay. */
static int unpin_window(struct odess_worker *w, u64 block, u32 count)
{
	struct odess_disk_chunk chunk;
	u64 pinning = 0;
	unsigned int i;
	int r;

	for (i = 0; i < count; i++)
		if (odess_chunk_at(w, block + i, &chunk) && odess_pins_a_base(w, &chunk))
			pinning |= BIT_ULL(i);

	odess_batch_begin(w, block, count);
	w->batch.written = pinning;
	w->batch.unpinning = true;
	if (!pinning || odess_batch_load(w, pinning))
		return 0;
	r = odess_batch_store(w);
	return r == -ESTALE || r == -EIDRM ? 0 : r;
}

/* Like each phase: returns 1 at its end, 0 before that, or an error. */
static int unpin(struct odess_worker *w, u64 *block)
{
	u64 end = odess_nr_blocks(w->vol), resume;
	unsigned int step;

	for (step = 0; step < WINDOWS_PER_STEP; step++) {
		int r = odess_map_next(w, block, end, true, &resume);

		if (r == -ENOENT || !w->vol->totals[ODESS_TOTAL_PINNED_CHUNKS])
			return 1;
		if (!r) {
			resume = min(end, round_up(*block + 1, ODESS_BATCH_BLOCKS));
			r = unpin_window(w, *block, resume - *block);
			/* The later phases need no space, and free what this one has released. */
			if (r)
				return r == -ENOSPC ? 1 : r;
		}
		*block = resume;
	}
	return 0;
}

/* Two sweeps: bases die only when their deltas are reaped. Users' writes would never let it end. */
static int reap(struct odess_worker *w, u64 *sweeps)
{
	struct odess_reaper *reaper = &w->vol->reaper;
	bool going;

	/* An earlier sweep passed over the chunks that it could not read. */
	reaper->pending |= !*sweeps && !reaper->sweeping;
	going = odess_reap_and_save(w);
	*sweeps += !reaper->sweeping;
	return (!going && reaper->sweeping) || !odess_reaper_is_due(reaper) || *sweeps > 2;
}

/* The cleaner leaves open segments alone, so these are closed. */
static int close_segments(struct odess_volume *vol)
{
	unsigned int i;
	int r;

	if (odess_under_pressure(vol))
		return 0;
	r = odess_journal_make_room(vol, 0) ?: odess_check_writable(vol);
	if (r)
		return r;
	odess_journal_skip(vol);
	for (i = 0; i < ODESS_NR_HEADS; i++)
		vol->heads[i].address = 0;
	return 0;
}

static struct odess_goal goal_for(const struct odess_volume *vol, int zstd_level)
{
	return (struct odess_goal){
		.max_live = vol->segment_bytes - vol->segment_bytes / 16,
		.budget = STEP_BYTES,
		.codec = zstd_level ? ODESS_CODEC_ZSTD + zstd_level : ODESS_CODEC_NONE,
		.merge = true,
	};
}

static int rewrite(struct odess_worker *w, u64 *segment, int zstd_level)
{
	struct odess_goal goal = goal_for(w->vol, zstd_level);
	int r = *segment ? 0 : odess_retry(close_segments(w->vol));

	/* The role is held for the whole step, and high levels are slow. */
	if (zstd_level > 3)
		goal.budget = w->vol->segment_bytes;
	if (!r && odess_clean_from(w, &goal, segment))
		r = odess_save(w);
	return r ?: *segment >= w->vol->nr_segments;
}

/* Frees the segments whose table pages have moved by now, and what they in turn left dead. */
static int last_round(struct odess_worker *w, u64 *rounds)
{
	struct odess_goal goal = goal_for(w->vol, 0);
	u32 count = odess_clean(w, &goal);

	return odess_save(w) ?: !count || ++*rounds > LAST_ROUNDS + w->vol->nr_segments / 1024;
}

static int role_step(struct odess_worker *w, struct odess_job *job, int zstd_level)
{
	int r;

	odess_do_urgent_work(w);
	r = odess_check_writable(w->vol);
	if (r)
		return r;
	if (job->phase == PHASE_REWRITE)
		return rewrite(w, &job->position, zstd_level);
	if (job->phase == PHASE_LAST_ROUNDS)
		return last_round(w, &job->position);
	return reap(w, &job->position);
}

static int step(struct odess_volume *vol, struct odess_job *job, int zstd_level)
{
	struct odess_worker *w;
	int r;

	if (job->phase == PHASE_UNPIN) {
		w = odess_worker_get(vol);
		r = odess_check_writable(vol) ?: unpin(w, &job->position);
		odess_worker_put(w);
	} else {
		r = role_step(odess_role_take(vol), job, zstd_level);
		vol->maintenance.untidy = true;
		odess_wake(vol);
		odess_role_drop(vol);
	}
	return r;
}

int odess_compact(struct odess_volume *vol, struct odess_job *job, int zstd_level)
{
	u64 total = 0;
	int r = 0;

	if (job->phase > PHASE_END || zstd_level < 0 || zstd_level > ODESS_ZSTD_MAX_LEVEL)
		return -EINVAL;

	odess_lock(&vol->lock);
	if (job->phase < PHASE_END)
		r = step(vol, job, zstd_level);
	if (r > 0)
		odess_job_advance(job);
	if (job->phase == PHASE_UNPIN)
		total = odess_nr_blocks(vol);
	else if (job->phase == PHASE_REWRITE)
		total = vol->nr_segments;
	odess_unlock(&vol->lock);

	odess_job_report(job, permille_at, PHASE_END, total);
	return odess_public_error(min(r, 0));
}
