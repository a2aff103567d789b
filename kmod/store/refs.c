// SPDX-License-Identifier: GPL-2.0
#include "store/refs.h"
#include "store/volume.h"

void odess_total_refs(u64 *totals, struct odess_refs refs, int sign)
{
	s64 cost = sign * refs.cost, size = sign * refs.size;

	if (!refs.cost)
		return;

	if (refs.blocks) {
		totals[ODESS_TOTAL_MAPPED_CHUNKS] += sign;
		totals[ODESS_TOTAL_MAPPED_COST] += cost;
		totals[ODESS_TOTAL_MAPPED_SIZE] += size;
		if (refs.size < ODESS_BLOCK_SIZE)
			totals[ODESS_TOTAL_DELTA_CHUNKS] += sign;
		if (refs.cost < refs.size) {
			totals[ODESS_TOTAL_COMPRESSED_CHUNKS] += sign;
			totals[ODESS_TOTAL_COMPRESSION_SAVED] += size - cost;
		}
	} else if (refs.deltas) {
		totals[ODESS_TOTAL_PINNED_CHUNKS] += sign;
		totals[ODESS_TOTAL_PINNED_COST] += cost;
	} else {
		totals[ODESS_TOTAL_DEAD_CHUNKS] += sign;
		totals[ODESS_TOTAL_DEAD_COST] += cost;
	}
}

void odess_total_block(u64 *totals, u64 id, int sign)
{
	if (odess_is_chunk(id))
		totals[ODESS_TOTAL_DATA_BLOCKS] += sign;
	else if (id == ODESS_ZERO)
		totals[ODESS_TOTAL_ZERO_BLOCKS] += sign;
	else if (id == ODESS_LOST)
		totals[ODESS_TOTAL_LOST_BLOCKS] += sign;
}

int odess_map_get(struct odess_worker *w, u64 block, u64 *id)
{
	const void *entry;
	int r = odess_table_get(w, ODESS_TABLE_MAP, block, &entry);

	*id = le64_to_cpu(*(const __le64 *)entry);
	return r;
}

int odess_refs_get(struct odess_worker *w, u64 id, struct odess_refs *refs)
{
	const void *entry;
	int r = odess_table_get(w, ODESS_TABLE_REFS, id, &entry);

	*refs = odess_refs_unpack(*(const __le64 *)entry);
	return r;
}

bool odess_chunk_is_valid(struct odess_volume *vol, const struct odess_disk_chunk *chunk)
{
	u32 bytes = le16_to_cpu(chunk->frame_bytes);

	return chunk->nr_bases <= ODESS_MAX_BASES && bytes <= ODESS_FRAME_MAX_BYTES &&
	       odess_extent_is_valid(vol, le64_to_cpu(chunk->address), bytes);
}

int odess_chunk_get(struct odess_worker *w, u64 id, struct odess_disk_chunk *chunk)
{
	const void *entry;
	int r = odess_table_get(w, ODESS_TABLE_CHUNKS, id, &entry);

	if (r)
		return r;
	*chunk = *(const struct odess_disk_chunk *)entry;
	if (!chunk->address)
		return -ENOENT;
	return odess_chunk_is_valid(w->vol, chunk) ? 0 : odess_damage(w->vol);
}

static __le64 *refs_entry(struct odess_volume *vol, u64 id)
{
	return odess_table_entry(vol, ODESS_TABLE_REFS, id);
}

static void store_refs(struct odess_volume *vol, __le64 *entry, struct odess_refs refs)
{
	odess_total_refs(vol->totals, odess_refs_unpack(*entry), -1);
	odess_total_refs(vol->totals, refs, 1);
	*entry = odess_refs_pack(refs);
	if (odess_refs_are_dead(refs))
		vol->reaper.pending = true;
}

/* A count that has hit its limit is no longer known, and stays there: it leaks, never frees. */
static u32 adjusted(u32 count, int change, u32 limit)
{
	return count == limit || (!count && change < 0) ? count : count + change;
}

static void adjust_refs(struct odess_volume *vol, u64 id, int blocks, int deltas)
{
	__le64 *entry = refs_entry(vol, id);
	struct odess_refs refs = odess_refs_unpack(*entry);

	refs.blocks = adjusted(refs.blocks, blocks, ODESS_MAX_BLOCK_REFS);
	refs.deltas = adjusted(refs.deltas, deltas, ODESS_MAX_DELTA_REFS);
	store_refs(vol, entry, refs);
}

static int prepare_refs(struct odess_worker *w, u64 id)
{
	return odess_is_chunk(id) ? odess_table_prepare(w, ODESS_TABLE_REFS, id) : 0;
}

int odess_map_prepare(struct odess_worker *w, u64 block, u64 id)
{
	u64 old;
	int r = odess_table_prepare(w, ODESS_TABLE_MAP, block);

	r = r ?: odess_map_get(w, block, &old);
	r = r ?: prepare_refs(w, old);
	return r ?: prepare_refs(w, id);
}

void odess_map_set(struct odess_volume *vol, u64 block, u64 id)
{
	__le64 *entry = odess_table_entry(vol, ODESS_TABLE_MAP, block);
	u64 old = le64_to_cpu(*entry);

	*entry = cpu_to_le64(id);
	odess_total_block(vol->totals, old, -1);
	odess_total_block(vol->totals, id, 1);
	if (odess_is_chunk(id))
		adjust_refs(vol, id, 1, 0);
	if (odess_is_chunk(old))
		adjust_refs(vol, old, -1, 0);
}

int odess_chunk_prepare(struct odess_worker *w, const struct odess_record *record)
{
	int r = odess_table_prepare(w, ODESS_TABLE_CHUNKS, record->id);
	unsigned int b;

	for (b = 0; !r && b < record->nr_bases; b++)
		r = prepare_refs(w, record->bases[b]);
	return r ?: prepare_refs(w, record->id);
}

void odess_chunk_fill(struct odess_disk_chunk *chunk, const struct odess_record *record,
		      const u32 keys[ODESS_MAX_KEYS], u64 address, u32 frame_bytes)
{
	unsigned int i;

	*chunk = (struct odess_disk_chunk){
		.address = cpu_to_le64(address),
		.fingerprint = cpu_to_le64(record->fingerprint),
		.home = cpu_to_le64(record->home),
		.frame_bytes = cpu_to_le16(frame_bytes),
		.nr_bases = record->nr_bases,
	};
	for (i = 0; !record->nr_bases && i < ODESS_MAX_KEYS; i++)
		chunk->keys[i] = cpu_to_le32(keys[i]);
	for (i = 0; i < record->nr_bases; i++)
		chunk->bases[i] = cpu_to_le64(record->bases[i]);
}

void odess_chunk_create(struct odess_volume *vol, const struct odess_record *record,
			const u32 keys[ODESS_MAX_KEYS], u64 address, u32 frame_bytes)
{
	__le64 *entry = refs_entry(vol, record->id);
	struct odess_refs refs = odess_refs_unpack(*entry);
	unsigned int b;

	odess_chunk_fill(odess_table_entry(vol, ODESS_TABLE_CHUNKS, record->id), record, keys,
			 address, frame_bytes);
	for (b = 0; b < record->nr_bases; b++)
		adjust_refs(vol, record->bases[b], 0, 1);

	/* The write that made it maps it next, so the reaper need not hear of it. */
	odess_total_refs(vol->totals, refs, -1);
	refs.cost = record->cost;
	refs.size = record->size;
	odess_total_refs(vol->totals, refs, 1);
	*entry = odess_refs_pack(refs);
}

int odess_chunk_move(struct odess_worker *w, u64 id, u64 address, u32 frame_bytes, u32 cost)
{
	struct odess_volume *vol = w->vol;
	struct odess_disk_chunk *chunk;
	struct odess_refs refs;
	int r = odess_table_prepare(w, ODESS_TABLE_CHUNKS, id) ?: odess_refs_get(w, id, &refs);

	if (!r && refs.cost != cost)
		r = prepare_refs(w, id);
	if (r)
		return r;

	chunk = odess_table_entry(vol, ODESS_TABLE_CHUNKS, id);
	odess_ledger_post(vol, le64_to_cpu(chunk->address), -refs.cost);
	odess_ledger_post(vol, address, cost);
	chunk->address = cpu_to_le64(address);
	chunk->frame_bytes = cpu_to_le16(frame_bytes);
	if (refs.cost != cost) {
		refs.cost = cost;
		store_refs(vol, refs_entry(vol, id), refs);
	}
	return 0;
}

int odess_chunk_remove(struct odess_worker *w, u64 id)
{
	struct odess_volume *vol = w->vol;
	struct odess_disk_chunk chunk;
	struct odess_refs refs;
	unsigned int b;
	int r = odess_refs_get(w, id, &refs);

	if (!r && !odess_refs_are_dead(refs))
		return -EBUSY;
	r = r ?: odess_chunk_get(w, id, &chunk);
	r = r ?: odess_table_prepare(w, ODESS_TABLE_CHUNKS, id);
	r = r ?: odess_table_prepare(w, ODESS_TABLE_REFS, id);
	for (b = 0; !r && b < chunk.nr_bases; b++)
		r = odess_table_prepare(w, ODESS_TABLE_REFS, le64_to_cpu(chunk.bases[b]));
	if (r)
		return r;

	for (b = 0; b < chunk.nr_bases; b++)
		adjust_refs(vol, le64_to_cpu(chunk.bases[b]), 0, -1);
	odess_ledger_post(vol, le64_to_cpu(chunk.address), -refs.cost);
	odess_hints_forget(vol, id, &chunk);
	store_refs(vol, refs_entry(vol, id), (struct odess_refs){});
	memset(odess_table_entry(vol, ODESS_TABLE_CHUNKS, id), 0, sizeof(chunk));
	return 0;
}
