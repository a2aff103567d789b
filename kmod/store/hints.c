// SPDX-License-Identifier: GPL-2.0
#include "store/volume.h"

#define LEAVES_PER_STEP 64
/* A fingerprint, and keys for most. */
#define HINTS_PER_CHUNK 4

bool odess_hints_are_sampled(struct odess_volume *vol)
{
	return READ_ONCE(vol->hints.partial) || odess_index_is_sampling(&vol->hints.main);
}

void odess_hints_prefetch(struct odess_volume *vol, enum odess_hint hint, u64 key)
{
	odess_index_prefetch(&vol->hints.main, hint, key);
}

static void add_hints(struct odess_index *index, u64 id, u64 fingerprint, const u32 *keys)
{
	unsigned int k;

	odess_index_add(index, ODESS_HINT_FINGERPRINT, fingerprint, id);
	for (k = 0; keys && k < ODESS_MAX_KEYS; k++)
		if (keys[k])
			odess_index_add(index, ODESS_HINT_FEATURE, keys[k], id);
}

void odess_hints_add(struct odess_volume *vol, u64 id, u64 fingerprint, const u32 *keys)
{
	add_hints(&vol->hints.main, id, fingerprint, keys);
	if (odess_hints_are_sampled(vol))
		add_hints(&vol->hints.recent, id, fingerprint, keys);
}

static void remove_hints(struct odess_index *index, u64 id, const struct odess_disk_chunk *chunk)
{
	unsigned int k;

	odess_index_remove(index, ODESS_HINT_FINGERPRINT, le64_to_cpu(chunk->fingerprint), id);
	for (k = 0; !chunk->nr_bases && k < ODESS_MAX_KEYS; k++)
		odess_index_remove(index, ODESS_HINT_FEATURE, le32_to_cpu(chunk->keys[k]), id);
}

void odess_hints_forget(struct odess_volume *vol, u64 id, const struct odess_disk_chunk *chunk)
{
	remove_hints(&vol->hints.main, id, chunk);
	if (odess_hints_are_sampled(vol))
		remove_hints(&vol->hints.recent, id, chunk);
}

static u64 find_in(struct odess_volume *vol, struct odess_index *index, enum odess_hint hint,
		   u64 key)
{
	u64 id = odess_index_find(index, hint, key, vol->next_chunk);

	return odess_is_chunk(id) ? id : 0;
}

u64 odess_hints_find(struct odess_volume *vol, enum odess_hint hint, u64 key)
{
	u64 id = odess_hints_are_sampled(vol) ? find_in(vol, &vol->hints.recent, hint, key) : 0;

	return id ?: find_in(vol, &vol->hints.main, hint, key);
}

/* Works on a copy, so that the index's cache misses are not suffered under the lock. */
static void index_leaf(struct odess_worker *w, struct odess_index *index, u64 leaf)
{
	struct odess_disk_chunk *chunks = (void *)w->page_scratch;
	u64 first = leaf * ODESS_CHUNKS_PER_PAGE;
	const void *page;
	unsigned int i, k;

	if (odess_retry(odess_table_get(w, ODESS_TABLE_CHUNKS, first, &page)))
		return;
	memcpy(chunks, page, ODESS_PAGE_SIZE);

	odess_unlock(&w->vol->lock);
	for (i = 0; i < ODESS_CHUNKS_PER_PAGE; i++) {
		u32 keys[ODESS_MAX_KEYS];

		if (!chunks[i].address || !odess_is_chunk(first + i))
			continue;
		for (k = 0; k < ODESS_MAX_KEYS; k++)
			keys[k] = le32_to_cpu(chunks[i].keys[k]);
		add_hints(index, first + i, le64_to_cpu(chunks[i].fingerprint),
			  chunks[i].nr_bases ? NULL : keys);
	}
	odess_lock(&w->vol->lock);
}

void odess_hints_absorb(struct odess_worker *w, enum odess_hint hint, u64 key)
{
	struct odess_volume *vol = w->vol;
	struct odess_hints *hints = &vol->hints;
	u64 id = find_in(vol, &hints->main, hint, key), leaf = id / ODESS_CHUNKS_PER_PAGE;
	u64 *memo = &hints->absorbed[leaf % ARRAY_SIZE(hints->absorbed)];

	if (!id || *memo == leaf + 1 || find_in(vol, &hints->recent, hint, key))
		return;
	index_leaf(w, &hints->recent, leaf);
	*memo = leaf + 1;
}

void odess_hints_plan_load(struct odess_volume *vol)
{
	struct odess_hints *hints = &vol->hints;
	u64 room = vol->plan.index_bytes / sizeof(u64) / HINTS_PER_CHUNK;
	u64 chunks = vol->totals[ODESS_TOTAL_MAPPED_CHUNKS];

	if (!chunks)
		return;
	hints->load_end = DIV_ROUND_UP(vol->next_chunk, ODESS_CHUNKS_PER_PAGE);
	/* The newest leaves are read whole, as many as would fill the index. */
	if (chunks > room)
		hints->sampled_end = hints->load_end -
				     hints->load_end * (room * 1024 / chunks) / 1024;
	WRITE_ONCE(hints->partial, true);
}

/* Any id in the leaf will do, as a hit brings in all of it. */
static void index_sample(struct odess_worker *w, u64 leaf)
{
	struct odess_page_id id = { .table = ODESS_TABLE_CHUNKS, .index = leaf };
	u64 chunk = max(leaf * ODESS_CHUNKS_PER_PAGE, ODESS_FIRST_CHUNK);
	struct odess_disk_pointer pointer;
	u32 keys[ODESS_MAX_KEYS] = {};

	if (odess_retry(odess_table_pointer(w, id, &pointer)) || !pointer.bytes)
		return;
	keys[0] = le32_to_cpu(pointer.keys[0]);
	keys[1] = le32_to_cpu(pointer.keys[1]);
	add_hints(&w->vol->hints.main, chunk, le64_to_cpu(pointer.fingerprint), keys);
}

bool odess_hints_load(struct odess_worker *w)
{
	struct odess_hints *hints = &w->vol->hints;
	struct odess_search search = {
		.table = ODESS_TABLE_CHUNKS,
		.end = hints->load_end,
		.max_rank = ODESS_RANK_LAST,
	};
	unsigned int step;

	for (step = 0; step < LEAVES_PER_STEP && hints->load_leaf < hints->load_end; step++) {
		int r;

		search.leaf = hints->load_leaf;
		r = odess_table_find(w, &search);
		hints->load_leaf = r == -ENOENT ? hints->load_end : search.resume;
		if (!r && search.leaf < hints->sampled_end)
			index_sample(w, search.leaf);
		else if (!r)
			index_leaf(w, &hints->main, search.leaf);
	}
	if (hints->load_leaf < hints->load_end)
		return true;
	WRITE_ONCE(hints->partial, hints->sampled_end != 0);
	return false;
}
