// SPDX-License-Identifier: GPL-2.0
/*
 * Finding chunks whose entries or frames are gone. Ids are never reused, so any sound frame that
 * has the id will do, even one that the cleaner has left behind.
 */
#include "repair.h"
#include "store/io.h"
#include "store/item.h"

/* One search for what the map names, and one for the bases of what that found. */
#define MAX_SEARCHES 2

void adopt_frame(struct census *census, const void *item, u64 address,
		 bool (*wanted)(struct census *census, u64 id, u64 address))
{
	struct odess_worker *w = census->w;
	const u8 *data = w->content;
	bool decoded = false;

	if (odess_frame_parse(&w->frame, item))
		return;
	for (unsigned int i = 0; i < w->frame.nr_records; data += w->frame.records[i++].size) {
		const struct odess_record *record = &w->frame.records[i];
		u32 keys[ODESS_MAX_KEYS] = {};

		if (!wanted(census, record->id, address))
			continue;
		decoded = decoded || !odess_decode_frame(w, w->content);
		if (!decoded)
			return;
		if (!record->nr_bases)
			odess_keys(w->vol->scheme, data, ODESS_BLOCK_SIZE, keys);
		odess_chunk_fill(census_entry(census, ODESS_TABLE_CHUNKS, record->id), record, keys,
				 address, odess_item_bytes(item));
		sparse_at(struct chunk_count, &census->chunks, record->id)->verdict = CHUNK_LISTED;
		census->adopted++;
	}
}

static bool is_missing(struct census *census, u64 id)
{
	struct odess_refs refs = sparse_get(struct chunk_count, &census->chunks, id).refs;

	return (refs.blocks || refs.deltas) && odess_is_chunk(id) && id < census->vol->next_chunk &&
	       !is_usable(census, id);
}

static bool is_wanted(struct census *census, u64 id, u64 address)
{
	return is_missing(census, id) && le64_to_cpu(chunk_entry(census, id).address) != address;
}

static u64 count_missing(struct census *census)
{
	struct chunk_count *count;
	u64 missing = 0;

	count_references(census);
	sparse_for_each(count, at, &census->chunks)
		missing += is_missing(census, at.n);
	return missing;
}

static void search_segment(struct census *census, u64 segment)
{
	struct odess_volume *vol = census->vol;
	struct odess_scan scan = {
		.at = vol->cleaner.segment,
		.end = vol->cleaner.segment + vol->segment_bytes,
		.address = odess_segment_start(vol, segment),
		.salt = vol->salt,
	};
	struct odess_disk_item *item;
	u64 address;

	odess_salvage(vol, scan.address, scan.at, vol->segment_bytes);
	while ((item = odess_scan_next(&scan, &address)))
		adopt_frame(census, item, address, is_wanted);
}

static void search_segments(struct repair *repair)
{
	struct census *census = &repair->census;
	struct odess_disk_segment *entry;
	u64 total = 0, done = 0;
	bool *opened;

	if (repair->segments_unknown) {
		for (total = census->vol->nr_segments; done < total; done++) {
			report_progress(census->report, "Searching for frames", done, total);
			search_segment(census, done);
		}
		return;
	}

	sparse_for_each(entry, at, leaves_of(census, ODESS_TABLE_SEGMENTS)) {
		if (entry->state != ODESS_SEGMENT_FREE && at.n < census->vol->nr_segments)
			note_opened(repair, at.n);
	}
	sparse_for_each(opened, at, &repair->opened)
		total += *opened;
	sparse_for_each(opened, at, &repair->opened) {
		if (!*opened)
			continue;
		report_progress(census->report, "Searching for frames", done++, total);
		search_segment(census, at.n);
	}
}

/* A delta that was bad for want of its base deserves another try. */
static void verify_again(struct census *census)
{
	struct chunk_count *count;

	sparse_for_each(count, at, &census->chunks) {
		if (count->verdict == CHUNK_BAD)
			count->verdict = CHUNK_ABSENT;
	}
	verify_chunks(census, FSCK_DATA);
}

static void drop_unusable(struct census *census)
{
	struct odess_disk_chunk *chunk;
	__le64 *entry;

	sparse_for_each(chunk, at, leaves_of(census, ODESS_TABLE_CHUNKS)) {
		if (!is_usable(census, at.n))
			memset(chunk, 0, sizeof(*chunk));
	}
	sparse_for_each(entry, at, leaves_of(census, ODESS_TABLE_MAP)) {
		if (at.n >= odess_nr_blocks(census->vol))
			*entry = cpu_to_le64(ODESS_UNMAPPED);
		else if (odess_is_chunk(le64_to_cpu(*entry)) &&
			 !is_usable(census, le64_to_cpu(*entry)))
			*entry = cpu_to_le64(ODESS_LOST);
	}
}

void salvage_chunks(struct repair *repair)
{
	struct census *census = &repair->census;
	u64 missing;

	verify_chunks(census, FSCK_DATA);
	missing = count_missing(census);
	for (unsigned int search = 0; missing && search < MAX_SEARCHES; search++) {
		u64 adopted = census->adopted;

		search_segments(repair);
		if (census->adopted == adopted)
			break;
		verify_again(census);
		missing = count_missing(census);
	}
	drop_unusable(census);
	count_references(census);
}
