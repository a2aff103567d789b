/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Checking and repairing a volume. Both hold its tables in memory, and end the process if there
 * is too little of it.
 */
#ifndef ODESS_FSCK_H
#define ODESS_FSCK_H

#include "store/odess.h"

#define FSCK_TEXT_SIZE 160

/* As in fsck(8). */
enum {
	EXIT_SOUND = 0,
	EXIT_CORRECTED = 1,
	EXIT_UNCORRECTED = 4,
	EXIT_OPERATIONAL = 8,
	EXIT_USAGE = 16,
};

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
	/* Set by repair if writes may be missing whose blocks cannot be named: why that is. */
	const char *doubt;
};

/*
 * Recounts an open volume that no other thread is using, started or not, and changes nothing.
 * The superblocks are odess_probe()'s matter. Returns -EUCLEAN if it found a problem, and -EBUSY
 * if a checkpoint has failed midway.
 */
int fsck_check(struct odess_volume *vol, enum fsck_depth depth, struct fsck_report *report);

/* The rest takes a device that is not in use. An error comes with its cause in @why. */

/*
 * Checks the superblocks and the journal too, and at full depth. Returns 0 if it got to the end,
 * whatever it found. For a volume that does not open, it lists what repair would find lost.
 */
int fsck_check_device(struct odess_device *device, struct fsck_report *report, const char **why);

/* Writes nothing. */
#define FSCK_DRY_RUN BIT(0)
/* If both superblocks are gone, searches the whole device for a spare. */
#define FSCK_SEARCH BIT(1)

/*
 * Reports the problems that it finds and the ranges that are lost in the end. The volume changes
 * in one step, so an interruption leaves it either as it was or repaired.
 */
int fsck_repair(struct odess_device *device, unsigned int flags, struct fsck_report *report,
		const char **why);

#endif
