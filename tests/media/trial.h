/* SPDX-License-Identifier: GPL-2.0 */
/* A copy of a specimen that is damaged, used and repaired, with what that may cost it. */
#ifndef ODESS_TRIAL_H
#define ODESS_TRIAL_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "../../userspace/fsck/fsck.h"
#include "anatomy.h"

struct slots {
	bool has[SPECIMEN_SLOTS];
	/* In a list of ranges: all the blocks, also those that are no slot. */
	u64 blocks;
};

struct trial {
	struct specimen specimen;
	const struct anatomy *anatomy;
	/* The slots that may fail to read until it is repaired, and those that may for good. */
	struct slots hurt;
	struct slots doomed;
	/* Something that is in use has been damaged. */
	bool vital;
	/* Some page has no copy left; some commit has lost its header or its changes. */
	bool page_lost;
	bool commit_hurt;
	/* Reads of this range fail until it is written. */
	struct odess_range unreadable;
	struct fsck_report report;
	struct slots reported;
};

/* A number from the environment. */
unsigned long setting(const char *name, unsigned long usual);

/* For cmocka: make and free the two specimens that trials copy. */
int make_specimens(void **state);
int free_specimens(void **state);

void trial_begin(struct trial *trial, bool crashed);
void trial_end(struct trial *trial);

static inline struct odess_disk_super *super_of(const struct trial *trial, unsigned int copy)
{
	return (void *)(trial->specimen.sim->image + ODESS_SUPER_OFFSET(copy));
}

/* Each adds what the damage may cost. */
void flip_bit(struct trial *trial, u64 bit);
/* With zeros, or with noise if there is a @seed. */
void overwrite(struct trial *trial, u64 offset, u64 bytes, u64 *seed);
void make_unreadable(struct trial *trial, u64 offset, u64 bytes);
/* Both copies. An @index of U64_MAX stands for all pages of the level. */
void destroy_pages(struct trial *trial, enum odess_table table, unsigned int level, u64 index);

u64 counter_value(struct trial *trial, enum odess_counter counter);
#define counted(trial, name) counter_value(trial, ODESS_COUNTER_##name)
/* Writes, flushes and discards so far. */
u64 changes_below(const struct trial *trial);

/* Each slot reads correctly, or fails and is @allowed to. Returns those that failed. */
struct slots read_slots(struct trial *trial, const struct slots *allowed);
/* Returns the ranges that it lists, and adds up the rest in @sum. */
struct slots scrub(struct trial *trial, struct odess_damage *sum);
/* Writes, discards, cleans and compacts as far as the damage lets it, then stops or crashes. */
void wear(struct trial *trial);

/* Both leave their findings in trial->report and trial->reported. */
int check(struct trial *trial);
int repair(struct trial *trial, unsigned int flags);
/* After a repair: check passes, just the reported slots are lost, and they can be used again. */
void expect_repaired(struct trial *trial);

#endif
