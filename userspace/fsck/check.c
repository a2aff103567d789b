// SPDX-License-Identifier: GPL-2.0
/* What a volume has recorded, against a recount. */
#include "census.h"

/* A segment as the table and both ledgers have it. */
struct booking {
	s64 live_bytes;
	bool used;
	bool stocked;
};

static void check_map(struct census *census)
{
	__le64 *entry;

	sparse_for_each(entry, at, leaves_of(census, ODESS_TABLE_MAP)) {
		if (*entry && at.n >= odess_nr_blocks(census->vol))
			report_problem(census->report, "block %llu is mapped, but beyond the end",
				       at.n);
	}
}

/* A count that has reached its limit stays there. */
static bool count_agrees(u32 recorded, u32 counted, u32 limit)
{
	return recorded == counted || recorded == limit;
}

static void check_chunk_refs(struct census *census, u64 id, struct chunk_count *count)
{
	struct odess_refs listed =
		odess_refs_unpack(sparse_get(__le64, leaves_of(census, ODESS_TABLE_REFS), id));
	struct odess_refs *refs = &count->refs;

	if (count->verdict == CHUNK_ABSENT) {
		if (odess_refs_pack(*refs) || odess_refs_pack(listed))
			report_problem(census->report,
				       "chunk %llu is referred to, but has no entry", id);
	} else if (!listed.cost || listed.cost != refs->cost || listed.size != refs->size) {
		report_problem(census->report,
			       "chunk %llu: cost %u and size %u, but recorded as %u and %u", id,
			       refs->cost, refs->size, listed.cost, listed.size);
	} else if (!count_agrees(listed.blocks, refs->blocks, ODESS_MAX_BLOCK_REFS) ||
		   !count_agrees(listed.deltas, refs->deltas, ODESS_MAX_DELTA_REFS)) {
		report_problem(census->report,
			       "chunk %llu: %u blocks and %u deltas, but recorded as %u and %u", id,
			       refs->blocks, refs->deltas, listed.blocks, listed.deltas);
	} else {
		*refs = listed;
	}
}

static void check_refs(struct census *census)
{
	struct chunk_count *count;
	__le64 *entry;

	/* An entry that nothing else knows of must be visited too. */
	sparse_for_each(entry, at, leaves_of(census, ODESS_TABLE_REFS)) {
		if (*entry)
			sparse_at(struct chunk_count, &census->chunks, at.n);
	}
	sparse_for_each(count, at, &census->chunks)
		check_chunk_refs(census, at.n, count);
}

static void book_table(struct census *census, struct sparse *book)
{
	struct odess_disk_segment *entry;

	sparse_for_each(entry, at, leaves_of(census, ODESS_TABLE_SEGMENTS)) {
		if (!memcmp(entry, sparse_zeros, sizeof(*entry)))
			continue;
		if (at.n >= census->vol->nr_segments || entry->state == ODESS_SEGMENT_FREE ||
		    entry->state > ODESS_SEGMENT_DAMAGED)
			report_problem(census->report, "segment %llu: its entry is impossible",
				       at.n);
		*sparse_at(struct booking, book, at.n) = (struct booking){
			.live_bytes = le32_to_cpu(entry->live_bytes),
			.used = entry->state != ODESS_SEGMENT_FREE,
		};
		census->totals[ODESS_TOTAL_DAMAGED_SEGMENTS] += entry->state ==
								ODESS_SEGMENT_DAMAGED;
	}
}

static void book_ledger(const struct odess_ledger *ledger, struct sparse *book)
{
	for (u32 i = 0; i < ledger->count; i++) {
		struct booking *booking = sparse_at(struct booking, book,
						    ledger->postings[i].segment);

		booking->live_bytes += ledger->postings[i].change;
		booking->used = true;
	}
}

static void check_stock(struct census *census, struct sparse *book)
{
	const struct odess_space *space = &census->vol->space;

	for (u32 i = 0; i < space->nr_stock; i++) {
		u32 segment = space->stock[(space->first_stock + i) % ODESS_STOCK_SIZE];
		struct booking *booking = sparse_at(struct booking, book, segment);

		if (booking->used || booking->stocked)
			report_problem(census->report, "segment %u is in stock, but not free",
				       segment);
		booking->stocked = true;
	}
}

/* Returns the segment in which something is about to be written at @address. */
static u64 check_open_segment(struct census *census, const struct sparse *book, u64 address)
{
	struct odess_volume *vol = census->vol;
	u64 segment = odess_segment_of(vol, address);

	if (!sparse_get(struct booking, book, segment).used)
		report_problem(census->report, "segment %llu is open, but free", segment);
	if (sparse_get(struct segment_count, &census->segments, segment).end >
	    address - odess_segment_start(vol, segment))
		report_problem(census->report, "segment %llu: live items would be overwritten",
			       segment);
	return segment;
}

static void check_open_segments(struct census *census, const struct sparse *book)
{
	struct odess_volume *vol = census->vol;
	const struct odess_journal *journal = &vol->journal;
	u64 open[ODESS_NR_HEADS + 2];
	unsigned int count = 0;

	for (unsigned int i = 0; i < ODESS_NR_HEADS; i++) {
		if (vol->heads[i].address)
			open[count++] = vol->heads[i].address;
	}
	if (journal->position.address) {
		open[count++] = journal->position.address +
				(journal->frame_bytes ?
					 sizeof(struct odess_disk_commit) + journal->frame_bytes :
					 0);
		open[count++] = odess_segment_start(vol, journal->position.successor);
	}

	for (unsigned int i = 0; i < count; i++) {
		open[i] = check_open_segment(census, book, open[i]);
		for (unsigned int earlier = 0; earlier < i; earlier++) {
			if (open[earlier] == open[i])
				report_problem(census->report, "segment %llu is open twice",
					       open[i]);
		}
	}
}

static void check_segments(struct census *census)
{
	struct segment_count *count;
	struct booking *booking;
	struct sparse book = {};

	book_table(census, &book);
	book_ledger(&census->vol->ledger, &book);
	book_ledger(&census->vol->journal.tally, &book);
	check_stock(census, &book);
	check_open_segments(census, &book);

	sparse_for_each(count, at, &census->segments) {
		if (count->live_bytes && !sparse_get(struct booking, &book, at.n).used)
			report_problem(census->report, "segment %llu is free, but holds live items",
				       at.n);
	}
	sparse_for_each(booking, at, &book) {
		u32 live = sparse_get(struct segment_count, &census->segments, at.n).live_bytes;

		census->totals[ODESS_TOTAL_SEGMENTS] += booking->used;
		if (booking->used && booking->live_bytes != live)
			report_problem(census->report,
				       "segment %llu: %u live bytes, but recorded as %lld", at.n,
				       live, booking->live_bytes);
	}
	sparse_free(&book);
}

static void check_totals(struct census *census)
{
	static const char *const names[] = {
		[ODESS_TOTAL_DATA_BLOCKS] = "data blocks",
		[ODESS_TOTAL_ZERO_BLOCKS] = "zero blocks",
		[ODESS_TOTAL_LOST_BLOCKS] = "lost blocks",
		[ODESS_TOTAL_MAPPED_CHUNKS] = "mapped chunks",
		[ODESS_TOTAL_MAPPED_COST] = "mapped chunks' cost",
		[ODESS_TOTAL_MAPPED_SIZE] = "mapped chunks' size",
		[ODESS_TOTAL_DELTA_CHUNKS] = "deltas",
		[ODESS_TOTAL_COMPRESSED_CHUNKS] = "compressed chunks",
		[ODESS_TOTAL_COMPRESSION_SAVED] = "bytes saved by compression",
		[ODESS_TOTAL_PINNED_CHUNKS] = "pinned chunks",
		[ODESS_TOTAL_PINNED_COST] = "pinned chunks' cost",
		[ODESS_TOTAL_DEAD_CHUNKS] = "dead chunks",
		[ODESS_TOTAL_DEAD_COST] = "dead chunks' cost",
		[ODESS_TOTAL_TABLE_PAGES] = "table pages",
		[ODESS_TOTAL_TABLE_BYTES] = "table bytes",
		[ODESS_TOTAL_SEGMENTS] = "used segments",
		[ODESS_TOTAL_DAMAGED_SEGMENTS] = "damaged segments",
	};

	static_assert(ARRAY_SIZE(names) == ODESS_NR_TOTALS);
	for (unsigned int i = 0; i < ODESS_NR_TOTALS; i++) {
		if (census->totals[i] != census->vol->totals[i])
			report_problem(census->report, "total of %s: %llu, but recorded as %llu",
				       names[i], census->totals[i], census->vol->totals[i]);
	}
}

int fsck_check(struct odess_volume *vol, enum fsck_depth depth, struct fsck_report *report)
{
	u64 known_problems = report->problems;
	struct census census;

	if (vol->tables.nr_frozen)
		return -EBUSY;
	census_begin(&census, vol, report);
	verify_chunks(&census, depth);
	check_map(&census);

	/* With a page missing, every count would be off for that one reason. */
	if (!census.incomplete) {
		count_references(&census);
		check_refs(&census);
		count_content(&census);
		check_segments(&census);
		check_totals(&census);
	}
	list_unreadable(&census);
	census_end(&census);
	return report->problems > known_problems ? -EUCLEAN : 0;
}
