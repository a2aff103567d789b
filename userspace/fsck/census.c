// SPDX-License-Identifier: GPL-2.0
/* Reading the tables: every copy of every page. */
#include <stdarg.h>

#include "census.h"

static const char *const table_names[] = {
	[ODESS_TABLE_MAP] = "map",
	[ODESS_TABLE_CHUNKS] = "chunk table",
	[ODESS_TABLE_REFS] = "reference table",
	[ODESS_TABLE_SEGMENTS] = "segment table",
};

void report_problem(struct fsck_report *report, const char *format, ...)
{
	char text[FSCK_TEXT_SIZE];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	if (!report->problems++)
		strcpy(report->first_problem, text);
	if (report->problem)
		report->problem(report->context, text);
}

void report_progress(struct fsck_report *report, const char *task, u64 done, u64 total)
{
	if (report->progress)
		report->progress(report->context, task, done, total);
}

static void page_problem(struct census *census, struct odess_page_id id, const char *what)
{
	report_problem(census->report, "%s, level %u, page %llu: %s", table_names[id.table],
		       id.level, id.index, what);
}

static struct odess_page_id child_of(struct odess_page_id id, unsigned int n)
{
	id.index = id.index * ODESS_FANOUT + n;
	id.level--;
	return id;
}

static void *add_page(struct census *census, struct odess_page_id id)
{
	struct sparse *level = &census->pages[id.table][id.level];
	void *page = sparse_find(level, id.index);

	if (page)
		return page;
	page = sparse_add(level, id.index);
	if (odess_pointer_is_lost(census_pointer(census, id)))
		odess_page_fill_lost(id, page);
	return page;
}

struct odess_disk_pointer *census_pointer(struct census *census, struct odess_page_id id)
{
	struct odess_page_id parent = { id.index / ODESS_FANOUT, id.table, id.level + 1 };

	if (id.level == ODESS_TOP_LEVEL)
		return &census->roots[id.table];
	return (struct odess_disk_pointer *)add_page(census, parent) + id.index % ODESS_FANOUT;
}

void *census_entry(struct census *census, enum odess_table table, u64 n)
{
	u32 per_page = odess_table_per_page(table);
	u8 *leaf = add_page(census, (struct odess_page_id){ n / per_page, table, 0 });

	return leaf + n % per_page *
			      (table == ODESS_TABLE_CHUNKS ? sizeof(struct odess_disk_chunk) :
							     sizeof(__le64));
}

/* Stops at the end of the volume, so that what growth adds reads as zeros. */
static void mark_lost(struct census *census, struct odess_page_id id)
{
	u64 span = odess_map_span(id.level), first = id.index * span;
	u64 end = odess_nr_blocks(census->vol);

	*census_pointer(census, id) = first + span <= end ? ODESS_LOST_POINTER :
							    (struct odess_disk_pointer){};
	if (first + span <= end || first >= end)
		return;
	for (unsigned int n = 0; id.level && n < ODESS_FANOUT; n++)
		mark_lost(census, child_of(id, n));
	for (; !id.level && first < end; first++)
		*(__le64 *)census_entry(census, ODESS_TABLE_MAP, first) = cpu_to_le64(ODESS_LOST);
}

static void give_up(struct census *census, struct odess_page_id id)
{
	census->incomplete |= BIT(id.table);
	if (id.table == ODESS_TABLE_MAP)
		mark_lost(census, id);
	else
		memset(census_pointer(census, id), 0, sizeof(struct odess_disk_pointer));
}

bool copies_lie_apart(struct odess_volume *vol, struct odess_page_id id,
		      const struct odess_disk_pointer *pointer)
{
	if (odess_page_copies(id) == 1)
		return !pointer->address[1];
	return odess_segment_of(vol, le64_to_cpu(pointer->address[0])) !=
	       odess_segment_of(vol, le64_to_cpu(pointer->address[1]));
}

static void check_summary(struct census *census, struct odess_page_id id,
			  const struct odess_disk_pointer *pointer, const void *page)
{
	struct odess_disk_pointer summary = {};

	odess_page_summarize(id, page, census->vol->segment_bytes, &summary);
	if (summary.rank != pointer->rank || summary.full != pointer->full)
		page_problem(census, id, "its parent has the wrong rank or fullness for it");
	if (!copies_lie_apart(census->vol, id, pointer))
		page_problem(census, id, "its second copy is in the wrong place");
}

/* Returns the content of a good copy, in one of the worker's buffers, or NULL. */
static const void *read_page(struct census *census, struct odess_page_id id,
			     const struct odess_disk_pointer *pointer)
{
	const void *good = NULL;
	unsigned int bad = 0;

	count_page(census, id, pointer);
	for (unsigned int copy = 0; copy < odess_page_copies(id); copy++) {
		void *data = odess_slot_data(census->w, copy);

		if (odess_table_read_copy(census->w, id, pointer, copy, data))
			bad++;
		else
			good = data;
	}
	if (bad)
		page_problem(census, id, good ? "one copy is damaged" : "no copy can be read");
	if (good)
		check_summary(census, id, pointer, good);
	report_progress(census->report, "Reading the tables",
			census->totals[ODESS_TOTAL_TABLE_PAGES],
			census->vol->totals[ODESS_TOTAL_TABLE_PAGES]);
	return good;
}

static bool may_be_lost(struct census *census, struct odess_page_id id)
{
	return id.table == ODESS_TABLE_MAP &&
	       (id.index + 1) * odess_map_span(id.level) <= odess_nr_blocks(census->vol);
}

static void load_page(struct census *census, struct odess_page_id id,
		      struct odess_disk_pointer *pointer)
{
	const struct odess_page *cached = odess_table_cached(&census->vol->tables, id);
	struct odess_disk_pointer *children;
	const void *content = NULL;
	bool unreadable = false;

	if (odess_pointer_is_lost(pointer)) {
		unreadable = !may_be_lost(census, id) || pointer->rank != ODESS_RANK_FIRST;
	} else if (pointer->bytes) {
		content = read_page(census, id, pointer);
		unreadable = !content;
	} else {
		unreadable = memcmp(pointer, sparse_zeros, sizeof(*pointer));
	}
	if (unreadable && (!pointer->bytes || odess_pointer_is_lost(pointer)))
		page_problem(census, id, "the pointer to it is impossible");

	if (cached && cached->dirty)
		content = cached->data;
	else if (unreadable)
		give_up(census, id);
	else if (cached && content && memcmp(cached->data, content, ODESS_PAGE_SIZE))
		page_problem(census, id, "it was changed in memory, but is not dirty");
	if (!content)
		return;

	children = memcpy(add_page(census, id), content, ODESS_PAGE_SIZE);
	for (unsigned int n = 0; id.level && n < ODESS_FANOUT; n++)
		load_page(census, child_of(id, n), &children[n]);
}

void census_begin(struct census *census, struct odess_volume *vol, struct fsck_report *report)
{
	*census = (struct census){ .vol = vol, .report = report };
	odess_lock(&vol->lock);
	census->w = odess_worker_get(vol);
	odess_unlock(&vol->lock);

	memcpy(census->roots, vol->tables.roots, sizeof(census->roots));
	for (unsigned int table = 0; table < ODESS_NR_TABLES; table++)
		load_page(census, (struct odess_page_id){ 0, table, ODESS_TOP_LEVEL },
			  &census->roots[table]);
}

void census_end(struct census *census)
{
	for (unsigned int table = 0; table < ODESS_NR_TABLES; table++) {
		for (unsigned int level = 0; level <= ODESS_TOP_LEVEL; level++)
			sparse_free(&census->pages[table][level]);
	}
	sparse_free(&census->chunks);
	sparse_free(&census->segments);

	odess_lock(&census->vol->lock);
	odess_worker_put(census->w);
	odess_unlock(&census->vol->lock);
}
