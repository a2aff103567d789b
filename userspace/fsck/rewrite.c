// SPDX-License-Identifier: GPL-2.0
/* Writing the tables back: only the pages that differ, and only where the old ones need nothing. */
#include "repair.h"
#include "store/io.h"
#include "store/item.h"
#include "store/super.h"

struct rewrite {
	struct repair *repair;
	struct census *census;
	struct odess_volume *vol;
	/* Of struct segment_count: the old pages, and all the frames that stay. */
	struct sparse occupied;
	/* How many segments are known to be taken, from each end of the device. */
	u32 passed[2];
	u64 pages_done;
	u64 nr_pages;
};

static void clear_leaves(struct sparse *leaves)
{
	for (size_t i = 0; i < leaves->count; i++)
		memset(leaves->pages[i].data, 0, ODESS_PAGE_SIZE);
}

static void fill_refs(struct census *census)
{
	struct chunk_count *count;

	clear_leaves(leaves_of(census, ODESS_TABLE_REFS));
	sparse_for_each(count, at, &census->chunks) {
		if (is_usable(census, at.n))
			*(__le64 *)census_entry(census, ODESS_TABLE_REFS,
						at.n) = odess_refs_pack(count->refs);
	}
}

/* Afterwards the census counts only the chunks, and each page as it gets its final place. */
static void survey_space(struct rewrite *rewrite)
{
	struct census *census = rewrite->census;
	struct odess_disk_segment *entry;

	count_content(census);
	swap(rewrite->occupied, census->segments);
	memset(census->totals, 0, sizeof(census->totals));
	count_content(census);

	/* These might not take a write. */
	sparse_for_each(entry, at, leaves_of(census, ODESS_TABLE_SEGMENTS)) {
		if (entry->state == ODESS_SEGMENT_DAMAGED)
			note_opened(rewrite->repair, at.n);
	}
}

/* A segment stays open if nothing else has it open, and nothing that stays lies past @address. */
static bool keep_open(struct rewrite *rewrite, struct sparse *open, u64 address)
{
	struct odess_volume *vol = rewrite->vol;
	u64 segment = odess_segment_of(vol, address);

	if (!address || sparse_get(bool, open, segment) ||
	    sparse_get(struct segment_count, &rewrite->occupied, segment).end >
		    address - odess_segment_start(vol, segment))
		return false;
	*sparse_at(bool, open, segment) = true;
	note_opened(rewrite->repair, segment);
	return true;
}

static void keep_in_use(struct census *census, u64 address)
{
	u64 segment = odess_segment_of(census->vol, address);

	if (address)
		sparse_at(struct segment_count, &census->segments, segment)->end |= 1;
}

/* On a full volume there may be too few free segments to replace those that are open. */
static void settle_open_segments(struct rewrite *rewrite)
{
	struct odess_volume *vol = rewrite->vol;
	struct odess_position *position = &vol->journal.position;
	u64 successor = odess_segment_start(vol, position->successor);
	struct sparse open = {};

	if (odess_position_is_valid(vol, position) &&
	    keep_open(rewrite, &open, position->address) && keep_open(rewrite, &open, successor)) {
		keep_in_use(rewrite->census, position->address);
		keep_in_use(rewrite->census, successor);
	} else {
		*position = (struct odess_position){ .sequence = 1, .successor = ODESS_NO_SEGMENT };
	}
	odess_journal_resume(&vol->journal);

	for (unsigned int i = 0; i < ODESS_NR_HEADS; i++) {
		if (!keep_open(rewrite, &open, vol->heads[i].address))
			vol->heads[i].address = 0;
		keep_in_use(rewrite->census, vol->heads[i].address);
	}
	sparse_free(&open);
}

/* If its head needs one, a first copy gets a segment near the start, and a mirror far off. */
static void stock_a_segment(struct rewrite *rewrite, unsigned int copy)
{
	struct odess_space *space = &rewrite->vol->space;
	u32 *passed = &rewrite->passed[copy], count = rewrite->vol->nr_segments;

	for (space->nr_stock = 0; *passed < count; ++*passed) {
		u32 segment = copy ? count - 1 - *passed : *passed;

		if (!sparse_get(struct segment_count, &rewrite->occupied, segment).end &&
		    !sparse_get(bool, &rewrite->repair->opened, segment)) {
			space->stock[space->first_stock] = segment;
			space->nr_stock = 1;
			return;
		}
	}
}

static bool is_stored(struct census *census, struct odess_page_id id,
		      const struct odess_disk_pointer *pointer, const void *page)
{
	struct odess_worker *w = census->w;

	if (!pointer->bytes || odess_pointer_is_lost(pointer) ||
	    !copies_lie_apart(w->vol, id, pointer))
		return false;
	for (unsigned int copy = 0; copy < odess_page_copies(id); copy++) {
		if (odess_table_read_copy(w, id, pointer, copy, w->block) ||
		    memcmp(w->block, page, ODESS_PAGE_SIZE))
			return false;
	}
	return true;
}

static int append_page(struct rewrite *rewrite, struct odess_page_id id, const void *page,
		       struct odess_disk_pointer *pointer)
{
	struct odess_worker *w = rewrite->census->w;
	struct odess_coder *coder = odess_coder_get(w->vol);
	u32 bytes = odess_page_encode(id, page, coder->codec, w->page_scratch, w->vol->salt,
				      w->page_buffer);

	odess_coder_put(coder);
	*pointer = (struct odess_disk_pointer){ .bytes = cpu_to_le16(bytes) };
	for (unsigned int copy = 0; bytes && copy < odess_page_copies(id); copy++) {
		u64 address;
		int r;

		stock_a_segment(rewrite, copy);
		r = odess_head_append(w->vol, &w->vol->heads[ODESS_HEAD_PAGES + copy],
				      w->page_buffer, &address);
		if (r)
			return r;
		note_opened(rewrite->repair, odess_segment_of(w->vol, address));
		pointer->address[copy] = cpu_to_le64(address);
		pointer->checksum = ((struct odess_disk_item *)w->page_buffer)->checksum;
	}
	return 0;
}

static void post_page(struct odess_volume *vol, const struct odess_disk_pointer *pointer)
{
	odess_lock(&vol->lock);
	for (unsigned int copy = 0; copy < ARRAY_SIZE(pointer->address); copy++)
		odess_ledger_post(vol, le64_to_cpu(pointer->address[copy]),
				  le16_to_cpu(pointer->bytes));
	odess_unlock(&vol->lock);
}

/* The segment table cannot count its own pages. All are written anew, to keep the ledger short. */
static int write_page(struct rewrite *rewrite, struct odess_page_id id, const void *page)
{
	struct census *census = rewrite->census;
	struct odess_disk_pointer *pointer = census_pointer(census, id);
	int r = 0;

	report_progress(census->report, "Writing the tables", rewrite->pages_done++,
			rewrite->nr_pages);
	if (id.table == ODESS_TABLE_SEGMENTS || !is_stored(census, id, pointer, page))
		r = append_page(rewrite, id, page, pointer);
	if (r || !pointer->bytes)
		return r;
	odess_page_summarize(id, page, rewrite->vol->segment_bytes, pointer);
	count_page(census, id, pointer);
	if (id.table == ODESS_TABLE_SEGMENTS)
		post_page(rewrite->vol, pointer);
	return 0;
}

static int write_table(struct rewrite *rewrite, enum odess_table table)
{
	int r = 0;

	for (unsigned int level = 0; level <= ODESS_TOP_LEVEL; level++) {
		const struct sparse *pages = &rewrite->census->pages[table][level];

		for (size_t i = 0; !r && i < pages->count; i++) {
			struct odess_page_id id = { pages->pages[i].index, table, level };

			r = write_page(rewrite, id, pages->pages[i].data);
		}
	}
	return r;
}

static void fill_segments(struct census *census)
{
	struct segment_count *count;

	clear_leaves(leaves_of(census, ODESS_TABLE_SEGMENTS));
	sparse_for_each(count, at, &census->segments) {
		struct odess_disk_segment *entry;

		if (!count->end)
			continue;
		entry = census_entry(census, ODESS_TABLE_SEGMENTS, at.n);
		entry->live_bytes = cpu_to_le32(count->live_bytes);
		entry->state = ODESS_SEGMENT_USED;
	}
}

static int switch_tables(struct rewrite *rewrite)
{
	struct census *census = rewrite->census;
	struct odess_volume *vol = rewrite->vol;
	struct segment_count *count;
	/* The checkpoint's spare must not reach the device before these pages. */
	int r = odess_head_sync(vol, &vol->heads[ODESS_HEAD_PAGES]);

	r = r ?: odess_head_sync(vol, &vol->heads[ODESS_HEAD_MIRROR]);
	r = r ?: odess_transfer(vol, ODESS_IO_FLUSH, 0, NULL, 0);
	if (r)
		return r;

	sparse_for_each(count, at, &census->segments)
		census->totals[ODESS_TOTAL_SEGMENTS] += count->end != 0;
	stock_a_segment(rewrite, 1);

	odess_lock(&vol->lock);
	memcpy(vol->totals, census->totals, sizeof(vol->totals));
	memcpy(vol->tables.roots, census->roots, sizeof(census->roots));
	vol->info.clean = true;
	r = odess_checkpoint(census->w);
	odess_unlock(&vol->lock);
	return r;
}

int rewrite_tables(struct repair *repair)
{
	struct census *census = &repair->census;
	struct odess_volume *vol = census->vol;
	struct rewrite rewrite = {
		.repair = repair,
		.census = census,
		.vol = vol,
		.nr_pages = census->totals[ODESS_TOTAL_TABLE_PAGES],
	};
	int r;

	vol->nr_segments = odess_count_segments(odess_device_bytes(vol->device),
						vol->segment_bytes);
	vol->info.device_bytes = odess_segment_start(vol, vol->nr_segments);
	vol->ledger.count = 0;
	fill_refs(census);
	survey_space(&rewrite);
	settle_open_segments(&rewrite);

	r = write_table(&rewrite, ODESS_TABLE_MAP);
	r = r ?: write_table(&rewrite, ODESS_TABLE_CHUNKS);
	r = r ?: write_table(&rewrite, ODESS_TABLE_REFS);
	fill_segments(census);
	r = r ?: write_table(&rewrite, ODESS_TABLE_SEGMENTS);
	r = r ?: switch_tables(&rewrite);
	sparse_free(&rewrite.occupied);
	return r && vol->failure && !strcmp(vol->failure, "out-of-segments") ? -ENOSPC : r;
}
