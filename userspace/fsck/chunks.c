// SPDX-License-Identifier: GPL-2.0
/* The chunk table against the frames. */
#include "census.h"
#include "store/io.h"
#include "store/item.h"

static struct chunk_count *count_of(struct census *census, u64 id)
{
	return sparse_at(struct chunk_count, &census->chunks, id);
}

static void condemn(struct census *census, u64 id, const char *why)
{
	count_of(census, id)->verdict = CHUNK_BAD;
	report_problem(census->report, "chunk %llu at byte %llu: %s", id,
		       le64_to_cpu(chunk_entry(census, id).address), why);
}

/* Until its frame says otherwise, a chunk's cost and size are as the reference table has them. */
static void list_chunk(struct census *census, u64 id, const struct odess_disk_chunk *chunk)
{
	struct chunk_count *count = count_of(census, id);
	struct odess_refs listed =
		odess_refs_unpack(sparse_get(__le64, leaves_of(census, ODESS_TABLE_REFS), id));

	if (count->verdict != CHUNK_ABSENT)
		return;
	count->verdict = CHUNK_LISTED;
	count->refs.cost = listed.cost;
	count->refs.size = listed.size;
	if (!odess_is_chunk(id) || id >= census->vol->next_chunk)
		condemn(census, id, "no such id was given out");
	else if (!odess_chunk_is_valid(census->vol, chunk))
		condemn(census, id, "its entry is impossible");
}

static int read_frame(struct census *census, u64 address, u32 bytes)
{
	struct odess_worker *w = census->w;
	const u8 *item;

	odess_lock(&w->vol->lock);
	item = odess_journal_find(w->vol, address, bytes);
	odess_unlock(&w->vol->lock);
	if (!item && odess_read_item(w->vol, address, bytes, w->data, &item))
		return -EIO;
	return odess_item_bytes(item) == bytes ? odess_frame_parse(&w->frame, item) : -EUCLEAN;
}

static bool agrees(const struct odess_disk_chunk *chunk, const struct odess_record *record)
{
	if (le64_to_cpu(chunk->fingerprint) != record->fingerprint ||
	    le64_to_cpu(chunk->home) != record->home || chunk->nr_bases != record->nr_bases)
		return false;
	for (unsigned int b = 0; b < record->nr_bases; b++) {
		if (le64_to_cpu(chunk->bases[b]) != record->bases[b])
			return false;
	}
	return true;
}

/* Accepts all the frame's chunks, so that it is read only once. */
static void check_frame(struct census *census, u64 id, const struct odess_disk_chunk *chunk)
{
	const struct odess_frame *frame = &census->w->frame;

	if (read_frame(census, le64_to_cpu(chunk->address), le16_to_cpu(chunk->frame_bytes))) {
		condemn(census, id, "its frame is damaged");
		return;
	}
	for (unsigned int i = 0; i < frame->nr_records; i++) {
		const struct odess_record *record = &frame->records[i];
		struct odess_disk_chunk entry = chunk_entry(census, record->id);
		struct chunk_count *count;

		if (entry.address != chunk->address || entry.frame_bytes != chunk->frame_bytes ||
		    !agrees(&entry, record))
			continue;
		count = count_of(census, record->id);
		if (count->verdict != CHUNK_LISTED)
			continue;
		count->verdict = CHUNK_FRAMED;
		count->refs.cost = record->cost;
		count->refs.size = record->size;
	}
	if (count_of(census, id)->verdict != CHUNK_FRAMED)
		condemn(census, id, "its entry disagrees with its frame");
}

static bool has_bases(struct census *census, const struct odess_disk_chunk *chunk)
{
	for (unsigned int b = 0; b < chunk->nr_bases; b++) {
		u64 base = le64_to_cpu(chunk->bases[b]);

		if (!is_usable(census, base) || chunk_entry(census, base).nr_bases)
			return false;
	}
	return true;
}

static void decode_chunk(struct census *census, u64 id, const struct odess_disk_chunk *chunk)
{
	struct odess_recipe recipe = {
		.record = odess_place_of(id, chunk),
		.nr_bases = chunk->nr_bases,
	};
	struct odess_worker *w = census->w;
	const u8 *block;

	for (unsigned int b = 0; b < chunk->nr_bases; b++) {
		struct odess_disk_chunk base = chunk_entry(census, le64_to_cpu(chunk->bases[b]));

		recipe.bases[b] = odess_place_of(le64_to_cpu(chunk->bases[b]), &base);
	}

	odess_lock(&w->vol->lock);
	odess_fetch_begin(w);
	odess_unlock(&w->vol->lock);
	if (odess_fetch_block(w, &recipe, &block))
		condemn(census, id, chunk->nr_bases ? "it or a base is damaged" : "it is damaged");
	else if (odess_fingerprint(w->vol, block) != le64_to_cpu(chunk->fingerprint))
		condemn(census, id, "its content is wrong");
	else
		count_of(census, id)->verdict = CHUNK_DECODED;
	odess_fetch_release(w);
	odess_lock(&w->vol->lock);
	odess_fetch_end(w);
	odess_unlock(&w->vol->lock);
}

static void verify_chunk(struct census *census, u64 id, const struct odess_disk_chunk *chunk,
			 enum fsck_depth depth)
{
	const struct chunk_count *count = count_of(census, id);

	if (depth >= FSCK_FRAMES && count->verdict == CHUNK_LISTED)
		check_frame(census, id, chunk);
	if (depth >= FSCK_DATA && count->verdict == CHUNK_FRAMED && has_bases(census, chunk))
		decode_chunk(census, id, chunk);
}

void verify_chunks(struct census *census, enum fsck_depth depth)
{
	struct sparse *leaves = leaves_of(census, ODESS_TABLE_CHUNKS);
	struct odess_disk_chunk *chunk;

	if (depth >= FSCK_DATA)
		odess_frame_cache_clear(&census->vol->frames);
	sparse_for_each(chunk, at, leaves) {
		if (memcmp(chunk, sparse_zeros, sizeof(*chunk)))
			list_chunk(census, at.n, chunk);
	}
	sparse_for_each(chunk, at, leaves) {
		if (chunk->address)
			verify_chunk(census, at.n, chunk, depth);
		if (at.n % ODESS_CHUNKS_PER_PAGE == 0)
			report_progress(census->report, "Verifying data", at.visited,
					leaves->count * ODESS_CHUNKS_PER_PAGE);
	}
	sparse_for_each(chunk, at, leaves) {
		if (chunk->nr_bases && is_usable(census, at.n) && !has_bases(census, chunk))
			condemn(census, at.n, "a base of it is missing, damaged or a delta");
	}
}
