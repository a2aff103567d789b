/* SPDX-License-Identifier: GPL-2.0 */
/* The maintenance role, and when it does what. Called with the volume's lock held. */
#ifndef ODESS_MAINTAIN_H
#define ODESS_MAINTAIN_H

#include "store/format.h"

struct odess_worker;

struct odess_maintenance {
	/* Someone holds the role; and how many wait to take it for a job. */
	bool running;
	u32 waiting;
	/* Broadcast when the role is given up, and whenever writers may find more room. */
	struct odess_cond progress;
	/* odess_maintain() has asked not to be called, or the wake hook has asked for it. */
	bool asleep;
	bool woken;
	bool ledger_is_long;
	/* There have been changes since the volume was last tidied, and last checkpointed. */
	bool untidy;
	bool unsaved;

	/* The rest is owned by the role. */
	u64 activity;
	u64 active_ms;
	u64 untidy_ms;
	/* The commit that the timer will flush, if nobody else has by then. */
	u64 flush_sequence;
	u64 flush_ms;
};

/* Waits for the role, and returns the worker that goes with it. Not while holding a fetch. */
struct odess_worker *odess_role_take(struct odess_volume *vol);
void odess_role_drop(struct odess_volume *vol);

/* For a writer that cannot go on: waits for maintenance, or does it. Returns -EAGAIN. */
int odess_assist(struct odess_volume *vol);
/* After each change to the map. */
void odess_note_change(struct odess_volume *vol);
void odess_wake(struct odess_volume *vol);

/* For the holder of the role: a checkpoint, with the bookkeeping that goes before and after. */
int odess_save(struct odess_worker *w);
/* Does one piece of the work that writers depend on. Returns false if there was none. */
bool odess_do_urgent_work(struct odess_worker *w);

/* For the holder of the role: reaps for a while. Returns false if nothing more can be reaped. */
bool odess_reap_and_save(struct odess_worker *w);

static inline void odess_job_advance(struct odess_job *job)
{
	job->phase++;
	job->position = 0;
}

/* Each phase has a span of the progress, which its position crosses on the way to @total. */
static inline void odess_job_report(struct odess_job *job, const u16 *permille_at, u32 end,
				    u64 total)
{
	job->finished = job->phase == end;
	job->permille = permille_at[job->phase];
	if (!job->finished)
		job->permille += (permille_at[job->phase + 1] - job->permille) *
				 min(job->position, total) / (total + 1);
}

#endif
