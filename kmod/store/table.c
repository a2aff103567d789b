// SPDX-License-Identifier: GPL-2.0
#include "store/table.h"
#include "store/table-load.h"
#include "store/volume.h"

/* Marks a page that is in no table. */
#define NO_TABLE ODESS_NR_TABLES
#define MIN_DIRTY_LIMIT 128U
/* Replay reads this many pages at worst, twice over, so more would slow recovery. */
#define MAX_DIRTY_LIMIT 4096U

static const u64 zero_page[ODESS_PAGE_SIZE / 8];

/* Pages that stay clean: a path for each worker that is loading, a run, and some to evict. */
static u32 clean_pages(unsigned int nr_workers)
{
	return nr_workers * (ODESS_TOP_LEVEL + 1) + ODESS_RUN_PAGES + 224;
}

u32 odess_tables_min_pages(u32 dirty_pages, unsigned int nr_workers)
{
	return max(dirty_pages, 2 * (MIN_DIRTY_LIMIT + ODESS_STEP_PAGES)) + clean_pages(nr_workers);
}

u32 odess_tables_max_unsaved(const struct odess_tables *tables)
{
	return 2 * (tables->dirty_limit + ODESS_STEP_PAGES);
}

void odess_tables_setup(struct odess_tables *tables, unsigned int nr_workers)
{
	u32 i;

	/* One set of pages can be frozen while another grows dirty. */
	tables->dirty_limit = (tables->nr_pages - clean_pages(nr_workers)) / 2 - ODESS_STEP_PAGES;
	tables->dirty_limit = min(tables->dirty_limit, MAX_DIRTY_LIMIT);
	odess_cond_init(&tables->loaded);
	INIT_LIST_HEAD(&tables->idle);
	INIT_LIST_HEAD(&tables->dirty);
	for (i = 0; i < tables->nr_pages; i++) {
		struct odess_page *page = &tables->pages[i];

		page->id.table = NO_TABLE;
		page->data = (u8 *)tables->memory + (size_t)i * ODESS_PAGE_SIZE;
		list_add_tail(&page->list, &tables->idle);
	}
}

static struct odess_page_id ancestor(struct odess_page_id id, unsigned int level)
{
	id.index >>= (level - id.level) * ODESS_FANOUT_SHIFT;
	id.level = level;
	return id;
}

static struct odess_page **bucket_of(struct odess_tables *tables, struct odess_page_id id)
{
	u64 hash = (odess_page_key(id) * 0x9e3779b97f4a7c15ULL) >> 32;

	return &tables->buckets[hash * tables->nr_buckets >> 32];
}

static struct odess_page *lookup(struct odess_tables *tables, struct odess_page_id id)
{
	struct odess_page *page = *bucket_of(tables, id);

	while (page && (page->id.index != id.index || page->id.table != id.table ||
			page->id.level != id.level))
		page = page->hash_next;
	return page;
}

const struct odess_page *odess_table_cached(struct odess_tables *tables, struct odess_page_id id)
{
	return lookup(tables, id);
}

struct odess_disk_pointer *odess_page_pointer(struct odess_tables *tables, struct odess_page *page)
{
	return odess_pointer_in(tables, page->parent, page->id);
}

static bool is_idle(const struct odess_page *page)
{
	return !page->users && !page->loading && !page->dirty && !page->frozen;
}

static void mark_used(struct odess_tables *tables, struct odess_page *page)
{
	if (is_idle(page))
		list_move_tail(&page->list, &tables->idle);
}

static void hold(struct odess_page *page)
{
	if (!page)
		return;
	if (is_idle(page))
		list_del_init(&page->list);
	page->users++;
}

static void release(struct odess_tables *tables, struct odess_page *page)
{
	if (!page)
		return;
	page->users--;
	mark_used(tables, page);
}

static void evict(struct odess_tables *tables, struct odess_page *page)
{
	struct odess_page **link = bucket_of(tables, page->id);

	while (*link != page)
		link = &(*link)->hash_next;
	*link = page->hash_next;
	if (tables->last[page->id.table] == page)
		tables->last[page->id.table] = NULL;
	release(tables, page->parent);
	page->id.table = NO_TABLE;
}

/* The limit on dirty pages leaves some idle, unless a journal outgrows what it declared. */
static struct odess_page *take_page(struct odess_tables *tables)
{
	struct odess_page *page;

	if (list_empty(&tables->idle))
		return NULL;
	page = list_first_entry(&tables->idle, struct odess_page, list);
	list_del_init(&page->list);
	if (page->id.table != NO_TABLE)
		evict(tables, page);
	return page;
}

static struct odess_page *add_page(struct odess_tables *tables, struct odess_page *parent,
				   struct odess_page_id id)
{
	struct odess_page *page;

	hold(parent);
	page = take_page(tables);
	if (!page) {
		release(tables, parent);
		return NULL;
	}
	page->id = id;
	page->parent = parent;
	page->hash_next = *bucket_of(tables, id);
	*bucket_of(tables, id) = page;
	return page;
}

static struct odess_page *add_empty_page(struct odess_tables *tables, struct odess_page *parent,
					 struct odess_page_id id)
{
	struct odess_page *page = add_page(tables, parent, id);

	if (page) {
		memset(page->data, 0, ODESS_PAGE_SIZE);
		mark_used(tables, page);
	}
	return page;
}

/*
 * A page's place changes only after it has been dirty, and nobody can dirty it while it is
 * loading. So its pointer stays as it is, and its segment cannot be reused under the read.
 */
struct odess_page *odess_page_begin_load(struct odess_tables *tables, struct odess_page *parent,
					 struct odess_page_id id)
{
	struct odess_page *page = add_page(tables, parent, id);

	if (page)
		page->loading = true;
	return page;
}

void odess_page_end_load(struct odess_tables *tables, struct odess_page *page, bool loaded)
{
	page->loading = false;
	if (!loaded)
		evict(tables, page);
	mark_used(tables, page);
	odess_cond_broadcast(&tables->loaded);
}

static int await_load(struct odess_volume *vol)
{
	odess_cond_wait(&vol->tables.loaded, &vol->lock);
	return -EAGAIN;
}

/* The page itself or its lowest cached ancestor, and in @next the page below that. */
static struct odess_page *nearest(struct odess_tables *tables, struct odess_page_id id,
				  struct odess_page_id *next)
{
	unsigned int level;

	for (level = id.level; level <= ODESS_TOP_LEVEL; level++) {
		struct odess_page *page = lookup(tables, ancestor(id, level));

		if (page)
			return page;
		*next = ancestor(id, level);
	}
	return NULL;
}

/* Sets @result to NULL for a page that does not exist, unless told to @create it. */
static int get_page(struct odess_worker *w, struct odess_page_id id, bool create,
		    struct odess_page **result)
{
	struct odess_tables *tables = &w->vol->tables;

	odess_assert_held(&w->vol->lock);
	if (id.index >= ODESS_MAX_LEAVES)
		return odess_damage(w->vol);

	for (;;) {
		struct odess_page_id next = id;
		struct odess_page *page = nearest(tables, id, &next);

		if (page && page->loading)
			return await_load(w->vol);
		if (page && page->id.level == id.level) {
			tables->hits++;
			mark_used(tables, page);
			*result = page;
			return 0;
		}
		if (odess_pointer_in(tables, page, next)->bytes)
			return odess_page_load(w, page, next);
		if (!create) {
			*result = NULL;
			return 0;
		}
		if (!add_empty_page(tables, page, next))
			return -ENOMEM;
	}
}

/* The divisors are spelled out so that they are constants. */
static struct odess_page_id leaf_of(enum odess_table table, u64 n, size_t *offset)
{
	struct odess_page_id id = { .table = table };

	if (table == ODESS_TABLE_CHUNKS) {
		id.index = n / ODESS_CHUNKS_PER_PAGE;
		*offset = n % ODESS_CHUNKS_PER_PAGE * sizeof(struct odess_disk_chunk);
	} else {
		id.index = n / (ODESS_PAGE_SIZE / 8);
		*offset = n % (ODESS_PAGE_SIZE / 8) * 8;
	}
	return id;
}

static struct odess_page *cached_leaf(struct odess_tables *tables, struct odess_page_id id)
{
	struct odess_page *page = tables->last[id.table];

	if (page && page->id.index == id.index)
		return page;
	page = lookup(tables, id);
	if (!page || page->loading)
		return NULL;
	tables->hits++;
	tables->last[id.table] = page;
	mark_used(tables, page);
	return page;
}

const void *odess_table_peek(struct odess_volume *vol, enum odess_table table, u64 n)
{
	size_t offset;
	struct odess_page *page = cached_leaf(&vol->tables, leaf_of(table, n, &offset));

	odess_assert_held(&vol->lock);
	return page ? (u8 *)page->data + offset : NULL;
}

int odess_table_get(struct odess_worker *w, enum odess_table table, u64 n, const void **entry)
{
	struct odess_page *page = NULL;
	size_t offset;
	int r;

	*entry = odess_table_peek(w->vol, table, n);
	if (*entry)
		return 0;
	r = get_page(w, leaf_of(table, n, &offset), false, &page);
	*entry = (const u8 *)(page ? page->data : zero_page) + offset;
	return r;
}

static int make_dirty(struct odess_tables *tables, struct odess_page *page)
{
	/* Interior pages need no shadow: only the checkpoint itself changes them. */
	if (page->frozen && !page->captured && !page->id.level && !page->shadow) {
		page->shadow = take_page(tables);
		if (!page->shadow)
			return -ENOMEM;
		memcpy(page->shadow->data, page->data, ODESS_PAGE_SIZE);
	}

	for (; page && !page->dirty; page = page->parent) {
		page->dirty = true;
		list_move_tail(&page->list, &tables->dirty);
		tables->nr_dirty++;
	}
	return 0;
}

int odess_table_touch(struct odess_worker *w, struct odess_page_id id)
{
	struct odess_page *page;

	return get_page(w, id, true, &page) ?: make_dirty(&w->vol->tables, page);
}

int odess_table_prepare(struct odess_worker *w, enum odess_table table, u64 n)
{
	size_t offset;
	struct odess_page_id id = leaf_of(table, n, &offset);
	struct odess_page *page = cached_leaf(&w->vol->tables, id);

	return page && page->dirty ? 0 : odess_table_touch(w, id);
}

void *odess_table_entry(struct odess_volume *vol, enum odess_table table, u64 n)
{
	size_t offset;
	struct odess_page *page = cached_leaf(&vol->tables, leaf_of(table, n, &offset));

	odess_assert_held(&vol->lock);
	odess_warn_on(!page->dirty);
	return (u8 *)page->data + offset;
}

static int get_parent(struct odess_worker *w, struct odess_page_id id, bool create,
		      struct odess_page **parent)
{
	*parent = NULL;
	if (id.level == ODESS_TOP_LEVEL)
		return 0;
	return get_page(w, ancestor(id, id.level + 1), create, parent);
}

int odess_table_abandon(struct odess_worker *w, struct odess_page_id id)
{
	struct odess_tables *tables = &w->vol->tables;
	struct odess_page *parent;
	int r = get_parent(w, id, true, &parent);

	if (r)
		return r;
	if (!lookup(tables, id) && !add_empty_page(tables, parent, id))
		return -ENOMEM;
	return odess_table_touch(w, id);
}

int odess_table_pointer(struct odess_worker *w, struct odess_page_id id,
			struct odess_disk_pointer *pointer)
{
	struct odess_page *parent;
	int r = get_parent(w, id, false, &parent);

	if (r)
		return r;
	if (parent || id.level == ODESS_TOP_LEVEL)
		*pointer = *odess_pointer_in(&w->vol->tables, parent, id);
	else
		memset(pointer, 0, sizeof(*pointer));
	return 0;
}

static bool is_changed(const struct odess_page *page)
{
	return page && (page->dirty || page->frozen);
}

/* A pointer describes its page as of the last checkpoint, so a changed page may hold anything. */
static bool may_match(const struct odess_search *search, const struct odess_page *page,
		      const struct odess_disk_pointer *pointer)
{
	if (is_changed(page))
		return true;
	if (search->vacancy)
		return !pointer->full;
	return pointer->bytes && pointer->rank <= search->max_rank;
}

static int search_from_top(struct odess_worker *w, struct odess_search *search)
{
	struct odess_tables *tables = &w->vol->tables;
	unsigned int level = ODESS_TOP_LEVEL;
	struct odess_page *parent = NULL;

	while (search->leaf < min(search->end, ODESS_MAX_LEAVES)) {
		struct odess_page_id leaf = { .index = search->leaf, .table = search->table };
		struct odess_page_id id = ancestor(leaf, level);
		struct odess_disk_pointer *pointer = odess_pointer_in(tables, parent, id);
		struct odess_page *page = lookup(tables, id);

		search->resume = (id.index + 1) << (level * ODESS_FANOUT_SHIFT);
		if (!may_match(search, page, pointer)) {
			search->leaf = search->resume;
			if ((id.index + 1) % ODESS_FANOUT == 0)
				return -EAGAIN;
			continue;
		}
		if (odess_pointer_is_lost(pointer) && !search->into_lost && !is_changed(page))
			return -EUCLEAN;
		if (!level || (!page && !pointer->bytes))
			return 0;
		if (!page)
			return odess_page_load(w, parent, id);
		if (page->loading)
			return await_load(w->vol);
		parent = page;
		level--;
	}
	return -ENOENT;
}

int odess_table_find(struct odess_worker *w, struct odess_search *search)
{
	odess_assert_held(&w->vol->lock);
	return odess_retry(search_from_top(w, search));
}

void odess_tables_freeze(struct odess_tables *tables)
{
	while (!list_empty(&tables->dirty)) {
		struct odess_page *page = list_first_entry(&tables->dirty, struct odess_page, list);

		list_del_init(&page->list);
		page->dirty = false;
		page->frozen = true;
		page->captured = false;
		tables->frozen[tables->nr_frozen++] = page;
	}
	tables->nr_dirty = 0;
}

void odess_page_capture(struct odess_tables *tables, struct odess_page *page, void *data)
{
	memcpy(data, (page->shadow ?: page)->data, ODESS_PAGE_SIZE);
	page->captured = true;
	if (page->shadow)
		list_add(&page->shadow->list, &tables->idle);
	page->shadow = NULL;
}

void odess_tables_thaw(struct odess_tables *tables)
{
	u32 i;

	for (i = 0; i < tables->nr_frozen; i++) {
		tables->frozen[i]->frozen = false;
		mark_used(tables, tables->frozen[i]);
	}
	tables->nr_frozen = 0;
}
