/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Repair takes the last checkpoint's tables into memory, applies the journal to them there, and
 * drops what cannot be read. The pages that then differ go to unused space, and a checkpoint
 * switches to them.
 */
#ifndef ODESS_FSCK_REPAIR_H
#define ODESS_FSCK_REPAIR_H

#include "census.h"

struct repair {
	struct census census;
	/* A bool for each segment that the journal or the ledger has put to use. */
	struct sparse opened;
	/* No frame with an id from here on is older than the checkpoint. */
	u64 first_new_chunk;
	/* Nothing tells which segments are in use. */
	bool segments_unknown;
};

static inline void note_opened(struct repair *repair, u64 segment)
{
	*sparse_at(bool, &repair->opened, segment) = true;
}

/* journal.c: applies the journal to the map and the chunk table, going past what is lost. */
void apply_journal(struct repair *repair);

/* salvage.c */
/* Enters those of a frame's chunks that @wanted accepts in the chunk table. */
void adopt_frame(struct census *census, const void *item, u64 address,
		 bool (*wanted)(struct census *census, u64 id, u64 address));
/* Leaves only chunks that decode, and a map that names only those or says that a block is lost. */
void salvage_chunks(struct repair *repair);

/* rewrite.c: recounts, and makes the tables in memory the volume's. -ENOSPC changes nothing. */
int rewrite_tables(struct repair *repair);

/* spare.c: fills @super from the newest spare. Returns -ENODATA if there is none. */
int find_spare(struct odess_device *device, struct odess_disk_super *super, u64 *address,
	       struct fsck_report *report);

#endif
