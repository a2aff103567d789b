// SPDX-License-Identifier: GPL-2.0
/* All that follows from the map and the chunk table. */
#include "census.h"

static void count_item(struct census *census, u64 address, u32 bytes, u32 cost)
{
	struct odess_volume *vol = census->vol;
	struct segment_count *count;

	if (!odess_extent_is_valid(vol, address, bytes))
		return;
	count = sparse_at(struct segment_count, &census->segments, odess_segment_of(vol, address));
	count->live_bytes = min_t(u64, (u64)count->live_bytes + cost, U32_MAX);
	count->end = max(count->end, vol->segment_bytes - odess_segment_rest(vol, address) + bytes);
}

void count_page(struct census *census, struct odess_page_id id,
		const struct odess_disk_pointer *pointer)
{
	u32 bytes = le16_to_cpu(pointer->bytes);

	census->totals[ODESS_TOTAL_TABLE_PAGES]++;
	for (unsigned int copy = 0; copy < odess_page_copies(id); copy++) {
		census->totals[ODESS_TOTAL_TABLE_BYTES] += bytes;
		count_item(census, le64_to_cpu(pointer->address[copy]), bytes, bytes);
	}
}

static struct odess_refs *refs_of(struct census *census, __le64 id)
{
	return &sparse_at(struct chunk_count, &census->chunks, le64_to_cpu(id))->refs;
}

void count_references(struct census *census)
{
	struct odess_disk_chunk *chunk;
	struct chunk_count *count;
	struct odess_refs *refs;
	__le64 *entry;

	sparse_for_each(count, at, &census->chunks) {
		count->refs.blocks = 0;
		count->refs.deltas = 0;
	}
	sparse_for_each(entry, at, leaves_of(census, ODESS_TABLE_MAP)) {
		if (!odess_is_chunk(le64_to_cpu(*entry)))
			continue;
		refs = refs_of(census, *entry);
		refs->blocks += refs->blocks < ODESS_MAX_BLOCK_REFS;
	}
	sparse_for_each(chunk, at, leaves_of(census, ODESS_TABLE_CHUNKS)) {
		for (unsigned int b = 0; b < chunk->nr_bases && b < ODESS_MAX_BASES; b++) {
			refs = refs_of(census, chunk->bases[b]);
			refs->deltas += refs->deltas < ODESS_MAX_DELTA_REFS;
		}
	}
}

/* Calls @fn for each lost pointer that no page in memory has taken the place of. */
static void visit_lost_spans(struct census *census,
			     void (*fn)(struct census *census, u64 first, u64 count))
{
	struct sparse *levels = census->pages[ODESS_TABLE_MAP];

	for (unsigned int level = 0; level < ODESS_TOP_LEVEL; level++) {
		for (size_t i = 0; i < levels[level + 1].count * ODESS_FANOUT; i++) {
			const struct sparse_page *parent =
				&levels[level + 1].pages[i / ODESS_FANOUT];
			const struct odess_disk_pointer *pointers = parent->data;
			u64 index = parent->index * ODESS_FANOUT + i % ODESS_FANOUT;

			if (odess_pointer_is_lost(&pointers[i % ODESS_FANOUT]) &&
			    !sparse_find(&levels[level], index))
				fn(census, index * odess_map_span(level), odess_map_span(level));
		}
	}
}

static void count_lost(struct census *census, u64 first, u64 count)
{
	census->totals[ODESS_TOTAL_LOST_BLOCKS] += count;
}

void count_content(struct census *census)
{
	struct odess_disk_chunk *chunk;
	__le64 *entry;

	sparse_for_each(entry, at, leaves_of(census, ODESS_TABLE_MAP))
		odess_total_block(census->totals, le64_to_cpu(*entry), 1);
	visit_lost_spans(census, count_lost);

	sparse_for_each(chunk, at, leaves_of(census, ODESS_TABLE_CHUNKS)) {
		struct odess_refs refs;

		if (!chunk->address)
			continue;
		refs = sparse_get(struct chunk_count, &census->chunks, at.n).refs;
		odess_total_refs(census->totals, refs, 1);
		count_item(census, le64_to_cpu(chunk->address), le16_to_cpu(chunk->frame_bytes),
			   refs.cost);
	}
}

static void end_run(struct census *census)
{
	struct fsck_report *report = census->report;
	struct run run = census->unreadable;
	u64 offset = run.first * ODESS_BLOCK_SIZE;

	census->unreadable = (struct run){};
	report->unreadable_blocks += run.end - run.first;
	if (run.end && report->unreadable)
		report->unreadable(report->context, offset,
				   min(run.end * ODESS_BLOCK_SIZE, census->vol->logical_bytes) -
					   offset);
}

static void note_unreadable(struct census *census, u64 first, u64 count)
{
	if (census->unreadable.end != first) {
		end_run(census);
		census->unreadable.first = first;
	}
	census->unreadable.end = first + count;
}

void list_unreadable(struct census *census)
{
	__le64 *entry;

	sparse_for_each(entry, at, leaves_of(census, ODESS_TABLE_MAP)) {
		u64 id = le64_to_cpu(*entry);

		if (id >= ODESS_LOST && at.n < odess_nr_blocks(census->vol) &&
		    !is_usable(census, id))
			note_unreadable(census, at.n, 1);
	}
	visit_lost_spans(census, note_unreadable);
	end_run(census);
}
