/* SPDX-License-Identifier: GPL-2.0 */
/* What table.c and table-load.c share. Called with the volume's lock held. */
#ifndef ODESS_TABLE_LOAD_H
#define ODESS_TABLE_LOAD_H

#include "store/table.h"

static inline u64 odess_page_key(struct odess_page_id id)
{
	return id.index << 5 | id.level << 2 | id.table;
}

static inline struct odess_disk_pointer *odess_pointer_in(struct odess_tables *tables,
							  struct odess_page *parent,
							  struct odess_page_id id)
{
	if (!parent)
		return &tables->roots[id.table];
	return (struct odess_disk_pointer *)parent->data + id.index % ODESS_FANOUT;
}

/* table.c. The page is NULL if the cache has none to spare. */
struct odess_page *odess_page_begin_load(struct odess_tables *tables, struct odess_page *parent,
					 struct odess_page_id id);
void odess_page_end_load(struct odess_tables *tables, struct odess_page *page, bool loaded);

/* table-load.c: for a page that exists and is not cached. Returns -EAGAIN or an error. */
int odess_page_load(struct odess_worker *w, struct odess_page *parent, struct odess_page_id id);

#endif
