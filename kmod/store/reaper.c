// SPDX-License-Identifier: GPL-2.0
/* Sweeping in the order of ids lets the deaths of many chunks share each page that they dirty. */
#include "store/volume.h"

#define LEAVES_PER_STEP 256U

struct sweep {
	s64 min_room;
	bool removed;
};

static bool may_go_on(struct odess_volume *vol, const struct sweep *sweep)
{
	return odess_has_room(vol, ODESS_FOR_CLEANER) && vol->ledger.count < ODESS_LEDGER_LONG &&
	       (!sweep->removed || odess_room(vol, ODESS_FOR_CLEANER) > sweep->min_room);
}

static int reap_chunk(struct odess_worker *w, u64 id, struct sweep *sweep)
{
	int r = may_go_on(w->vol, sweep) ? odess_chunk_remove(w, id) : -ENOSPC;

	sweep->removed |= !r;
	return r;
}

/* Returns false if it had to stop. A chunk whose entries cannot be read stays dead. */
static bool reap_leaf(struct odess_worker *w, u64 leaf, struct sweep *sweep)
{
	u64 id = leaf * ODESS_REFS_PER_PAGE, end = id + ODESS_REFS_PER_PAGE;
	u64 bad_leaf = U64_MAX;

	for (; id < end; id++) {
		struct odess_refs refs;
		int r;

		if (odess_retry(odess_refs_get(w, id, &refs)))
			break;
		if (!odess_refs_are_dead(refs) || id / ODESS_CHUNKS_PER_PAGE == bad_leaf)
			continue;
		r = odess_retry(reap_chunk(w, id, sweep));
		if (r == -ENOSPC)
			return false;
		if (r == -EIO)
			bad_leaf = id / ODESS_CHUNKS_PER_PAGE;
	}
	return true;
}

bool odess_reap(struct odess_worker *w)
{
	struct odess_volume *vol = w->vol;
	struct odess_reaper *reaper = &vol->reaper;
	/* Reaping frees no segment, so most of the room is left to the cleaner, which does. */
	struct sweep sweep = { .min_room = odess_room(vol, ODESS_FOR_CLEANER) / 4 * 3 };
	struct odess_search search = {
		.table = ODESS_TABLE_REFS,
		.end = ODESS_MAX_LEAVES,
		.max_rank = ODESS_RANK_FIRST,
	};
	unsigned int step;

	if (!reaper->sweeping) {
		reaper->sweeping = reaper->pending && vol->totals[ODESS_TOTAL_DEAD_CHUNKS];
		reaper->pending = false;
		reaper->leaf = 0;
	}

	for (step = 0; reaper->sweeping && step < LEAVES_PER_STEP; step++) {
		int r;

		search.leaf = reaper->leaf;
		r = odess_table_find(w, &search);
		if (!r && !reap_leaf(w, search.leaf, &sweep))
			break;
		reaper->leaf = search.resume;
		reaper->sweeping = r != -ENOENT && vol->totals[ODESS_TOTAL_DEAD_CHUNKS];
		odess_pause(vol);
	}
	if (sweep.removed)
		vol->cleaner.stalled_rounds = 0;
	return sweep.removed;
}
