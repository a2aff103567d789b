/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The four tables: sparse, copy-on-write arrays behind one fixed cache of pages.
 *
 * Everything here is called with the volume's lock held. A call that finds its page missing
 * drops the lock, reads the page and returns -EAGAIN, so that the caller starts over. Whatever
 * completes a pass without -EAGAIN has therefore seen, or changed, the tables in one instant.
 */
#ifndef ODESS_TABLE_H
#define ODESS_TABLE_H

#include "store/page.h"

struct odess_worker;

/* The most pages that one step can dirty after it was told that there is room. */
#define ODESS_STEP_PAGES 640U

/* The most leaves that are read ahead at once, and their length on the device. */
#define ODESS_RUN_PAGES 32U
#define ODESS_RUN_BYTES 65536U

/* Evaluates to the first result of @attempt that is not -EAGAIN. */
#define odess_retry(attempt)                  \
	({                                    \
		int result_;                  \
		do {                          \
			result_ = (attempt);  \
		} while (result_ == -EAGAIN); \
		result_;                      \
	})

struct odess_page {
	struct odess_page_id id;
	void *data;
	struct odess_page *hash_next;
	/* Stays cached while this page is. */
	struct odess_page *parent;
	/* On the dirty list, or on the idle list if nothing keeps it in the cache. */
	struct list_head list;
	/* Cached children. */
	u32 users;
	bool loading;
	bool dirty;
	/* Belongs to the running checkpoint, which has yet to copy it unless @captured. */
	bool frozen;
	bool captured;
	/* The frozen content, if the page was changed before the checkpoint got to it. */
	struct odess_page *shadow;
};

struct odess_tables {
	struct odess_disk_pointer roots[ODESS_NR_TABLES];
	struct odess_page *pages;
	void *memory;
	u32 nr_pages;
	struct odess_page **buckets;
	u32 nr_buckets;
	/* The leaf last used in each table, or NULL. */
	struct odess_page *last[ODESS_NR_TABLES];
	/* Least recently used first. */
	struct list_head idle;
	struct list_head dirty;
	u32 nr_dirty;
	u32 dirty_limit;
	/* Children before their parents, once the checkpoint has sorted them. */
	struct odess_page **frozen;
	u32 nr_frozen;
	struct odess_cond loaded;
	/* The leaves that follow those last loaded. A miss on one of them loads a run. */
	u64 expected[13];
	/* Loads that are to take one page each, as a run failed there: bad sectors are slow. */
	u32 single_loads;
	/* Whoever sets this owns the other two. */
	bool loading_run;
	struct odess_page *run[ODESS_RUN_PAGES];
	u8 *run_buffer;
	u64 hits;
	u64 misses;
};

/* A search for the next leaf, from @leaf and before @end, that may have a suitable entry. */
struct odess_search {
	enum odess_table table;
	u64 leaf;
	u64 end;
	/* Either an unused entry, or one ranked no higher than this. */
	bool vacancy;
	u8 max_rank;
	/* Otherwise a lost pointer is an error, which passes over all below it in one step. */
	bool into_lost;
	/* After an error: the first leaf past the page that could not be read. */
	u64 resume;
};

/* The fewest pages that can hold @dirty_pages changed ones. */
u32 odess_tables_min_pages(u32 dirty_pages, unsigned int nr_workers);
void odess_tables_setup(struct odess_tables *tables, unsigned int nr_workers);
/* The most pages that can be changed and not yet in a finished checkpoint. */
u32 odess_tables_max_unsaved(const struct odess_tables *tables);

static inline u32 odess_table_per_page(enum odess_table table)
{
	return table == ODESS_TABLE_CHUNKS ? ODESS_CHUNKS_PER_PAGE : ODESS_PAGE_SIZE / 8;
}

/* @entry, and the rest of its leaf, are valid until the next call that may load or change. */
int odess_table_get(struct odess_worker *w, enum odess_table table, u64 n, const void **entry);
/* The same without I/O: NULL if the page is not in memory. */
const void *odess_table_peek(struct odess_volume *vol, enum odess_table table, u64 n);

/* Makes a page dirty. Until the lock is dropped, odess_table_entry() cannot fail for it. */
int odess_table_prepare(struct odess_worker *w, enum odess_table table, u64 n);
int odess_table_touch(struct odess_worker *w, struct odess_page_id id);
void *odess_table_entry(struct odess_volume *vol, enum odess_table table, u64 n);
/* Gives up a page that cannot be read: all below it becomes zeros. */
int odess_table_abandon(struct odess_worker *w, struct odess_page_id id);

/* The page if it is in memory or on its way, or NULL. */
const struct odess_page *odess_table_cached(struct odess_tables *tables, struct odess_page_id id);
/* Where the last checkpoint put a page. */
int odess_table_pointer(struct odess_worker *w, struct odess_page_id id,
			struct odess_disk_pointer *pointer);
/* Returns 0 with search->leaf set, or -ENOENT at the end. Never returns -EAGAIN. */
int odess_table_find(struct odess_worker *w, struct odess_search *search);

/* Reads one copy of a page into @data, past the cache. Called without the lock. */
int odess_table_read_copy(struct odess_worker *w, struct odess_page_id id,
			  const struct odess_disk_pointer *pointer, unsigned int copy, void *data);

/* For the checkpoint: freeze the dirty pages, capture each, store its pointer, and thaw. */
void odess_tables_freeze(struct odess_tables *tables);
void odess_page_capture(struct odess_tables *tables, struct odess_page *page, void *data);
struct odess_disk_pointer *odess_page_pointer(struct odess_tables *tables, struct odess_page *page);
void odess_tables_thaw(struct odess_tables *tables);

#endif
