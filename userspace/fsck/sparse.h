/* SPDX-License-Identifier: GPL-2.0 */
/* An array of any length that takes memory only for the pages that were asked for. */
#ifndef ODESS_FSCK_SPARSE_H
#define ODESS_FSCK_SPARSE_H

#include "store/format.h"

struct sparse_page {
	u64 index;
	void *data;
};

/* All zeros is an empty array. */
struct sparse {
	/* In the order in which they were added. */
	struct sparse_page *pages;
	size_t count;
	/* A hash table of places in @pages, counted from 1. */
	size_t *slots;
	size_t nr_slots;
};

/* NULL if there is no such page. */
void *sparse_find(const struct sparse *sparse, u64 index);
/* Adds a page of zeros if there is none. A page never moves. */
void *sparse_add(struct sparse *sparse, u64 index);
void sparse_free(struct sparse *sparse);

/* Entry @n of an array of @type: to read, which adds nothing, and to change. */
#define sparse_get(type, sparse, n) (*(const type *)sparse_peek(sparse, n, sizeof(type)))
#define sparse_at(type, sparse, n) ((type *)sparse_entry(sparse, n, sizeof(type)))

extern const u64 sparse_zeros[ODESS_PAGE_SIZE / 8];

static inline const void *sparse_peek(const struct sparse *sparse, u64 n, size_t size)
{
	const void *page = sparse_find(sparse, n / (ODESS_PAGE_SIZE / size)) ?:
									       (void *)sparse_zeros;

	return (const u8 *)page + n % (ODESS_PAGE_SIZE / size) * size;
}

static inline void *sparse_entry(struct sparse *sparse, u64 n, size_t size)
{
	u8 *page = sparse_add(sparse, n / (ODESS_PAGE_SIZE / size));

	return page + n % (ODESS_PAGE_SIZE / size) * size;
}

/* Visits every entry of every page, also of those that are added meanwhile. */
struct sparse_cursor {
	size_t visited;
	u64 n;
};

static inline void *sparse_next(const struct sparse *sparse, struct sparse_cursor *cursor,
				size_t size)
{
	size_t per_page = ODESS_PAGE_SIZE / size;
	size_t page = cursor->visited / per_page, entry = cursor->visited % per_page;

	if (page == sparse->count)
		return NULL;
	cursor->visited++;
	cursor->n = sparse->pages[page].index * per_page + entry;
	return (u8 *)sparse->pages[page].data + entry * size;
}

#define sparse_for_each(entry, cursor, sparse) \
	for (struct sparse_cursor cursor = {}; \
	     ((entry) = sparse_next(sparse, &(cursor), sizeof(*(entry))));)

#endif
