/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Who may take space. All of it is called with the volume's lock held.
 *
 * Two things are rationed. Capacity limits what is live: a write that would exceed it gets
 * ENOSPC. The stock of empty segments limits what is written before the cleaner has caught up:
 * each kind of work stops at a floor of its own, which leaves room for the kinds that free space.
 */
#ifndef ODESS_SPACE_H
#define ODESS_SPACE_H

#include "store/ledger.h"
#include "store/page.h"

struct odess_worker;

#define ODESS_STOCK_SIZE 1024U
#define ODESS_LIMBO_SIZE 512U

/* What capacity is charged: the longest that tables can get, so a discard never adds to it. */
#define ODESS_BLOCK_CHARGE (2 * sizeof(__le64))
#define ODESS_CHUNK_CHARGE (sizeof(struct odess_disk_chunk) + 2 * sizeof(__le64))
/* Far above a small page's length: cleaning cannot keep such pages more than a fifth dense. */
#define ODESS_PAGE_CHARGE 640U

/* Lowest floor first. */
enum odess_purpose {
	ODESS_FOR_LEDGER,
	ODESS_FOR_CLEANER,
	ODESS_FOR_DISCARD,
	ODESS_FOR_WRITE,
};

/* How far past its capacity a write may take the volume. */
enum odess_grace {
	ODESS_GRACE_NONE,
	ODESS_GRACE_OVERWRITE,
	ODESS_GRACE_VITAL,
};

struct odess_space {
	/* A ring of segments that are ready for use. */
	u32 stock[ODESS_STOCK_SIZE];
	u32 first_stock;
	u32 nr_stock;
	/* The segment table may have free segments that the stock lacks. */
	bool unstocked;
	/* Free in the table, but not in both superblocks yet. Owned by the role. */
	u32 limbo[ODESS_LIMBO_SIZE];
	u32 nr_limbo;
	/* Cleaning has stopped gaining, and nothing has changed since. */
	bool futile;
	/* The count of failed reads when the last round began, and whether all reads failed then. */
	u64 read_errors;
	bool outage;
	bool full;
};

u64 odess_capacity(const struct odess_volume *vol);
u64 odess_free_bytes(const struct odess_volume *vol);
/* Bytes in segments that are neither free, live nor still to be written. */
u64 odess_dead_bytes(const struct odess_volume *vol);
/* The bytes that one round of cleaning has to work with. */
u64 odess_working_bytes(const struct odess_volume *vol);

/* The bytes that @purpose may take, after those that the changed pages could need. */
s64 odess_room(const struct odess_volume *vol, enum odess_purpose purpose);
/* True if one step, of at most ODESS_STEP_PAGES and a batch of data, may go ahead. */
bool odess_has_room(const struct odess_volume *vol, enum odess_purpose purpose);
bool odess_under_pressure(const struct odess_volume *vol);
/* Since the last round of cleaning began. The next may then do better, even after a futile one. */
bool odess_reads_have_failed(struct odess_volume *vol);

/*
 * Both return 0 to go ahead without dropping the lock, -EAGAIN after waiting for maintenance or
 * doing it, or an error.
 */
int odess_admit_step(struct odess_volume *vol, enum odess_purpose purpose);
int odess_admit_charge(struct odess_volume *vol, u64 bytes, enum odess_grace grace);

void odess_update_mode(struct odess_volume *vol);

/* Returns ODESS_NO_SEGMENT, and fails the volume, if the floors did not hold. */
u32 odess_segment_take(struct odess_volume *vol, struct odess_ledger *ledger);

/* Makes the last segment of the stock, which tends to lie far from the first, the next to go. */
void odess_stock_turn(struct odess_space *space);

/* The rest is for the holder of the role. */

/* One bit for each segment of a leaf of the segment table. */
struct odess_segment_set {
	u64 bits[ODESS_SEGMENTS_PER_PAGE / 64];
};

static inline bool odess_set_has(const struct odess_segment_set *set, u32 segment)
{
	return set->bits[segment % ODESS_SEGMENTS_PER_PAGE / 64] & BIT_ULL(segment % 64);
}

/* The segments whose entries do not tell all: open, stocked, in limbo or in a ledger. */
void odess_busy_segments(const struct odess_volume *vol, u64 leaf, struct odess_segment_set *busy);

struct odess_segment_leaf {
	const struct odess_disk_segment *entries;
	u64 first;
	u32 count;
	struct odess_segment_set busy;
};

int odess_segment_leaf_get(struct odess_worker *w, u64 number, struct odess_segment_leaf *leaf);
bool odess_stock_is_low(const struct odess_volume *vol);
void odess_stock_refill(struct odess_worker *w);
/* After a checkpoint: waits for readers, discards the segments in limbo and stocks them. */
void odess_limbo_release(struct odess_volume *vol);

#endif
