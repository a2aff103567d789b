/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Changes to the segments' live bytes that the segment table has yet to receive.
 *
 * Writing a table page changes the live bytes of two segments, so a checkpoint could never hold
 * an exact segment table. It holds the ledger beside the table instead. Writers post to a ledger
 * of the journal's, and so never wait for a page of that table.
 */
#ifndef ODESS_LEDGER_H
#define ODESS_LEDGER_H

#include "store/format.h"

struct odess_worker;

/* Settle at this length. Twice as long stops writers, which leaves room for a checkpoint. */
#define ODESS_LEDGER_LONG 4096U

struct odess_posting {
	u32 segment;
	s32 change;
};

struct odess_ledger {
	struct odess_posting *postings;
	u32 count;
	u32 capacity;
	/* Where a segment was last posted, if it still is there. */
	u16 hints[1024];
};

/* All are called with the volume's lock held. A ledger that overflows fails the volume. */
void odess_ledger_add(struct odess_volume *vol, struct odess_ledger *ledger, u32 segment,
		      s32 change);

/* The rest is for the holder of the role, and works on the volume's own ledger. */
void odess_ledger_post(struct odess_volume *vol, u64 address, s32 change);
/* Takes over the journal's postings. */
void odess_ledger_collect(struct odess_volume *vol);
/* Moves postings into the segment table, as far as there is room. Drops the lock meanwhile. */
void odess_ledger_settle(struct odess_worker *w);

#endif
