/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A volume's tables in memory, and what follows from them. The checker compares the two; repair
 * changes the tables and writes them back. All of it is called without the volume's lock.
 */
#ifndef ODESS_FSCK_CENSUS_H
#define ODESS_FSCK_CENSUS_H

#include "fsck.h"
#include "sparse.h"
#include "store/volume.h"

enum verdict {
	CHUNK_ABSENT,
	/* It has an entry, and nothing is known against it. */
	CHUNK_LISTED,
	/* Its frame is sound and agrees with the entry. */
	CHUNK_FRAMED,
	CHUNK_DECODED,
	CHUNK_BAD,
};

struct chunk_count {
	struct odess_refs refs;
	u8 verdict;
};

struct segment_count {
	u32 live_bytes;
	/* Where in the segment the last live item ends. */
	u32 end;
};

/* A range of blocks that is being extended. */
struct run {
	u64 first;
	u64 end;
};

struct census {
	struct odess_volume *vol;
	struct odess_worker *w;
	struct fsck_report *report;

	/* Every page by table and level. A page that is here has all its ancestors here. */
	struct sparse pages[ODESS_NR_TABLES][ODESS_TOP_LEVEL + 1];
	struct odess_disk_pointer roots[ODESS_NR_TABLES];
	/* Tables with a page that could not be read: the map has it as lost, others as zeros. */
	unsigned int incomplete;

	/* Of struct chunk_count and struct segment_count. */
	struct sparse chunks;
	struct sparse segments;
	u64 totals[ODESS_NR_TOTALS];
	struct run unreadable;
	/* Entries that repair has made from frames. */
	u64 adopted;
};

/* census.c */
/* Reads the tables as the volume has them now, and counts their pages. */
void census_begin(struct census *census, struct odess_volume *vol, struct fsck_report *report);
void census_end(struct census *census);
__printf(2, 3) void report_problem(struct fsck_report *report, const char *format, ...);
void report_progress(struct fsck_report *report, const char *task, u64 done, u64 total);

bool copies_lie_apart(struct odess_volume *vol, struct odess_page_id id,
		      const struct odess_disk_pointer *pointer);

/* Both add the pages that are missing, and the second returns a leaf's entry to be changed. */
struct odess_disk_pointer *census_pointer(struct census *census, struct odess_page_id id);
void *census_entry(struct census *census, enum odess_table table, u64 n);

static inline struct sparse *leaves_of(struct census *census, enum odess_table table)
{
	return &census->pages[table][0];
}

static inline struct odess_disk_chunk chunk_entry(struct census *census, u64 id)
{
	return sparse_get(struct odess_disk_chunk, leaves_of(census, ODESS_TABLE_CHUNKS), id);
}

static inline bool is_usable(struct census *census, u64 id)
{
	u8 verdict = sparse_get(struct chunk_count, &census->chunks, id).verdict;

	return verdict != CHUNK_ABSENT && verdict != CHUNK_BAD;
}

/* count.c */
void count_page(struct census *census, struct odess_page_id id,
		const struct odess_disk_pointer *pointer);
/* Counts the references to each chunk, from the map and from deltas. It may be repeated. */
void count_references(struct census *census);
/* Adds the chunks to the segments, and them and the map to the totals. */
void count_content(struct census *census);
/* Reports the blocks that are lost, or mapped to a chunk that is not usable. */
void list_unreadable(struct census *census);

/* chunks.c: gives a verdict on each chunk that has an entry and none yet. */
void verify_chunks(struct census *census, enum fsck_depth depth);

#endif
