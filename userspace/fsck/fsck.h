/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Checking and repairing a volume. Both hold its tables in memory, and end the process if there
 * is too little of it.
 */
#ifndef ODESS_FSCK_H
#define ODESS_FSCK_H

#include "store/odess.h"

#define FSCK_TEXT_SIZE 160

/* Each includes those before it. */
enum fsck_depth {
	/* Every copy of every page, and all the counts. */
	FSCK_TABLES,
	/* Each frame's checksum, and its directory against the chunk table. */
	FSCK_FRAMES,
	/* Each chunk, decoded, against its fingerprint. */
	FSCK_DATA,
};

/* All zeros is a report that only counts. */
struct fsck_report {
	void (*problem)(void *context, const char *text);
	/* Logical ranges that cannot be read, in any order. They never overlap. */
	void (*unreadable)(void *context, u64 offset, u64 bytes);
	void (*progress)(void *context, const char *task, u64 done, u64 total);
	void *context;

	u64 problems;
	char first_problem[FSCK_TEXT_SIZE];
	/* Includes blocks that are marked as lost, which is not a problem. */
	u64 unreadable_blocks;
};

/*
 * Recounts an open volume that no other thread is using, started or not, and changes nothing.
 * The superblocks are odess_probe()'s matter. Returns -EUCLEAN if it found a problem, and -EBUSY
 * if a checkpoint has failed midway.
 */
int fsck_check(struct odess_volume *vol, enum fsck_depth depth, struct fsck_report *report);

#endif
