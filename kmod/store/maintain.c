// SPDX-License-Identifier: GPL-2.0
#include "store/io.h"
#include "store/volume.h"

#define TICK_MS 500U
/* Acknowledged writes are flushed after this long. */
#define FLUSH_MS 2000U
/* Tidying waits for this long a pause in I/O. Without one, it is done slowly in the end. */
#define QUIET_MS 2000U
#define UNTIDY_MS 30000U
#define BUSY_PACE_MS 100U
#define TIDY_BUDGET (4U << 20)
#define MAX_STALLED_ROUNDS 64U
#define MAX_STALLED_TIDYING 4U
/* Cleaning a segment leaves about half of this as padding. */
#define MIN_GAIN_BYTES 8192U

static struct odess_worker *seize_role(struct odess_volume *vol)
{
	vol->maintenance.running = true;
	return &vol->workers[vol->plan.nr_workers];
}

struct odess_worker *odess_role_take(struct odess_volume *vol)
{
	struct odess_maintenance *maintenance = &vol->maintenance;

	maintenance->waiting++;
	while (maintenance->running)
		odess_cond_wait(&maintenance->progress, &vol->lock);
	maintenance->waiting--;
	return seize_role(vol);
}

void odess_role_drop(struct odess_volume *vol)
{
	vol->maintenance.ledger_is_long = vol->ledger.count >= 2 * ODESS_LEDGER_LONG;
	vol->maintenance.running = false;
	odess_update_mode(vol);
	odess_cond_broadcast(&vol->maintenance.progress);
}

void odess_wake(struct odess_volume *vol)
{
	struct odess_maintenance *maintenance = &vol->maintenance;

	if (maintenance->woken)
		return;
	maintenance->woken = true;
	maintenance->asleep = false;
	if (vol->hooks.wake)
		vol->hooks.wake(vol->hooks.context);
}

static bool needs_cleaning(const struct odess_volume *vol)
{
	return odess_under_pressure(vol) && !vol->space.futile;
}

static bool has_urgent_work(const struct odess_volume *vol)
{
	return odess_stock_is_low(vol) || odess_checkpoint_is_due(vol) || needs_cleaning(vol) ||
	       vol->reaper.urgent;
}

void odess_note_change(struct odess_volume *vol)
{
	vol->space.futile = false;
	vol->cleaner.stalled_rounds = 0;
	vol->maintenance.untidy = true;
	vol->maintenance.unsaved = true;
	odess_update_mode(vol);
	if (vol->maintenance.asleep || has_urgent_work(vol))
		odess_wake(vol);
}

int odess_save(struct odess_worker *w)
{
	struct odess_volume *vol = w->vol;
	u32 before = vol->ledger.count;

	if (before >= ODESS_LEDGER_LONG)
		odess_ledger_settle(w);
	/* With no page in the way, only an unreadable segment table keeps the ledger this long. */
	if (vol->ledger.count >= 2 * ODESS_LEDGER_LONG && !vol->tables.nr_dirty)
		odess_fail(vol, "segment-table-unreadable");
	odess_stock_refill(w);
	vol->maintenance.unsaved = false;
	return odess_checkpoint(w);
}

/* Segments with at least the average of dead bytes always exist, and are far better than any. */
static u32 clean_emptiest(struct odess_worker *w)
{
	struct odess_volume *vol = w->vol;
	u32 least = max(MIN_GAIN_BYTES, vol->segment_bytes / 128);
	u64 average = odess_dead_bytes(vol) / max(vol->totals[ODESS_TOTAL_SEGMENTS], 1ULL);
	struct odess_goal goal = {
		.max_live = vol->segment_bytes - clamp_t(u64, average, least, vol->segment_bytes),
		.budget = odess_working_bytes(vol) / 2,
	};
	u32 count = odess_clean(w, &goal);

	if (count || goal.max_live == vol->segment_bytes - least)
		return count;
	goal.max_live = vol->segment_bytes - least;
	return odess_clean(w, &goal);
}

/* A round can leave as much dead as it frees, above all one that moves many small pages. */
static void judge_round(struct odess_volume *vol)
{
	struct odess_cleaner *cleaner = &vol->cleaner;
	u64 dead = odess_dead_bytes(vol);

	if (cleaner->stalled_rounds++ && dead >= cleaner->least_dead)
		return;
	cleaner->least_dead = dead;
	cleaner->stalled_rounds = 1;
}

static bool device_is_back(struct odess_worker *w)
{
	struct odess_volume *vol = w->vol;
	int r;

	vol->space.read_errors = atomic64_read(&vol->events[ODESS_COUNTER_read_errors]);
	odess_unlock(&vol->lock);
	r = odess_ping(vol, w->stage);
	odess_lock(&vol->lock);
	vol->space.outage = r;
	/* Sweeps and refills pass over the chunks and the free segments that they cannot read. */
	vol->reaper.pending |= !r;
	vol->space.unstocked |= !r;
	return !r;
}

static void relieve_pressure(struct odess_worker *w)
{
	struct odess_volume *vol = w->vol;
	struct odess_cleaner *cleaner = &vol->cleaner;
	u64 work = vol->journal.work;
	bool hopeful, was_saved = !vol->tables.nr_dirty;

	if (odess_reads_have_failed(vol) && !device_is_back(w)) {
		vol->space.futile = true;
		return;
	}
	odess_stock_refill(w);
	odess_reap(w);
	hopeful = clean_emptiest(w);
	/* Dirty pages may have been all that kept the reaper and the cleaner from working. */
	hopeful |= !was_saved || odess_reaper_is_due(&vol->reaper);
	if (vol->tables.nr_dirty)
		odess_save(w);

	judge_round(vol);
	if (vol->journal.work == work && (!hopeful || cleaner->stalled_rounds > MAX_STALLED_ROUNDS))
		vol->space.futile = odess_under_pressure(vol);
}

bool odess_reap_and_save(struct odess_worker *w)
{
	struct odess_volume *vol = w->vol;
	bool removed = odess_reap(w);

	if (!vol->reaper.sweeping)
		return removed;
	if (vol->ledger.count >= ODESS_LEDGER_LONG)
		odess_ledger_settle(w);
	/* It was not for want of room, so the segment table is unreadable: waiting will not help. */
	if (vol->ledger.count >= ODESS_LEDGER_LONG && odess_has_room(vol, ODESS_FOR_LEDGER)) {
		vol->reaper.sweeping = false;
		return removed;
	}
	if (odess_checkpoint_is_due(vol) || (!removed && !odess_has_room(vol, ODESS_FOR_CLEANER)))
		return vol->tables.nr_dirty && !odess_save(w);
	return true;
}

bool odess_do_urgent_work(struct odess_worker *w)
{
	struct odess_volume *vol = w->vol;

	if (odess_check_writable(vol) || !has_urgent_work(vol))
		return false;

	if (odess_stock_is_low(vol)) {
		odess_stock_refill(w);
	} else if (needs_cleaning(vol)) {
		relieve_pressure(w);
	} else if (odess_checkpoint_is_due(vol)) {
		odess_save(w);
	} else {
		vol->reaper.urgent = false;
		odess_reap_and_save(w);
	}
	return true;
}

int odess_assist(struct odess_volume *vol)
{
	if (vol->maintenance.running || vol->maintenance.waiting) {
		odess_cond_wait(&vol->maintenance.progress, &vol->lock);
	} else {
		odess_do_urgent_work(seize_role(vol));
		odess_role_drop(vol);
	}
	return -EAGAIN;
}

/* Returns true while there is something that it will have to flush. */
static bool flush_on_time(struct odess_volume *vol, u64 now)
{
	struct odess_maintenance *maintenance = &vol->maintenance;
	struct odess_journal *journal = &vol->journal;

	if (journal->flushed < maintenance->flush_sequence && now >= maintenance->flush_ms) {
		odess_journal_close(vol);
		odess_journal_flush(vol, false);
	}
	if (journal->flushed >= maintenance->flush_sequence) {
		maintenance->flush_sequence = odess_journal_latest(journal);
		maintenance->flush_ms = now + FLUSH_MS;
	}
	return journal->flushed < maintenance->flush_sequence;
}

/* One step towards a volume with no dead chunks, no mostly dead segments and nothing to replay. */
static void tidy(struct odess_worker *w, bool quiet)
{
	struct odess_volume *vol = w->vol;
	struct odess_goal goal = {
		.max_live = vol->segment_bytes / (quiet ? 2 : 4),
		.budget = TIDY_BUDGET,
	};
	bool reaped = odess_reaper_is_due(&vol->reaper) && odess_reap_and_save(w);

	vol->maintenance.unsaved |= reaped;
	/* Chunks never stop dying on a busy volume, so there each sweep is followed by cleaning. */
	if (reaped && (quiet || vol->reaper.sweeping))
		return;

	if ((vol->cleaner.stalled_rounds <= MAX_STALLED_TIDYING && odess_clean(w, &goal)) ||
	    (quiet && vol->maintenance.unsaved)) {
		odess_save(w);
		judge_round(vol);
	} else {
		vol->maintenance.untidy = vol->maintenance.unsaved;
		vol->maintenance.untidy_ms = 0;
	}
}

static u64 activity(struct odess_volume *vol)
{
	return atomic64_read(&vol->events[ODESS_COUNTER_read_bytes]) +
	       atomic64_read(&vol->events[ODESS_COUNTER_written_bytes]) +
	       atomic64_read(&vol->events[ODESS_COUNTER_discarded_bytes]);
}

static u32 maintain(struct odess_worker *w, u64 now)
{
	struct odess_volume *vol = w->vol;
	struct odess_maintenance *maintenance = &vol->maintenance;
	bool unflushed = flush_on_time(vol, now), quiet;

	if (activity(vol) != maintenance->activity) {
		maintenance->activity = activity(vol);
		maintenance->active_ms = now;
	}
	if (odess_do_urgent_work(w) || odess_hints_load(w))
		return 0;
	if (!maintenance->untidy)
		return unflushed || odess_journal_latest(&vol->journal) > vol->journal.flushed ?
			       TICK_MS :
			       ODESS_IDLE;

	maintenance->untidy_ms = maintenance->untidy_ms ?: now + UNTIDY_MS;
	quiet = now >= maintenance->active_ms + QUIET_MS;
	if (!quiet && now < maintenance->untidy_ms)
		return TICK_MS;
	tidy(w, quiet);
	return quiet ? 0 : BUSY_PACE_MS;
}

u32 odess_maintain(struct odess_volume *vol)
{
	struct odess_maintenance *maintenance = &vol->maintenance;
	u32 delay = ODESS_IDLE;
	struct odess_worker *w;

	odess_lock(&vol->lock);
	/* Jobs go first, or work that never ends here would starve them. */
	while (maintenance->waiting)
		odess_cond_wait(&maintenance->progress, &vol->lock);
	w = odess_role_take(vol);
	maintenance->woken = false;
	if (!odess_check_writable(vol))
		delay = maintain(w, odess_now_ms());
	maintenance->asleep = delay == ODESS_IDLE;
	odess_role_drop(vol);
	odess_unlock(&vol->lock);
	return delay;
}
