// SPDX-License-Identifier: GPL-2.0
#include "anatomy.h"
#include "store/item.h"
#include "store/super.h"
#include "store/volume.h"

static void note_chunk(struct odess_worker *w, struct needs *needs, u64 id)
{
	struct odess_disk_chunk chunk;

	require(!odess_retry(odess_chunk_get(w, id, &chunk)));
	needs->frames[needs->count] = le64_to_cpu(chunk.address);
	needs->leaves[needs->count++] = id / ODESS_CHUNKS_PER_PAGE;
	for (unsigned int b = 0; b < chunk.nr_bases; b++)
		note_chunk(w, needs, le64_to_cpu(chunk.bases[b]));
}

static void note_needs(struct odess_worker *w, struct anatomy *anatomy)
{
	for (unsigned int slot = 0; slot < SPECIMEN_SLOTS; slot++) {
		u64 id;

		require(!odess_retry(odess_map_get(w, slot_offset(slot) / ODESS_BLOCK_SIZE, &id)));
		if (odess_is_chunk(id))
			note_chunk(w, &anatomy->needs[slot], id);
	}
}

static bool is_needed(const struct anatomy *anatomy, u64 address)
{
	for (unsigned int slot = 0; slot < SPECIMEN_SLOTS; slot++) {
		for (unsigned int i = 0; i < anatomy->needs[slot].count; i++) {
			if (anatomy->needs[slot].frames[i] == address)
				return true;
		}
	}
	return false;
}

/* Also notes which copy it is. */
static bool is_current(struct odess_worker *w, struct organ *organ)
{
	struct odess_disk_pointer pointer;

	require(!odess_retry(odess_table_pointer(w, organ->page, &pointer)));
	organ->copy = le64_to_cpu(pointer.address[1]) == organ->address;
	return le64_to_cpu(pointer.address[organ->copy]) == organ->address;
}

static bool is_replayed(const struct odess_disk_super *super, __le64 nonce, __le64 next_sequence)
{
	return nonce == super->nonce &&
	       le64_to_cpu(next_sequence) > le64_to_cpu(super->journal.sequence);
}

static void classify(struct odess_worker *w, struct anatomy *anatomy,
		     const struct odess_disk_super *super, const void *item, struct organ *organ)
{
	const struct odess_disk_changes *changes = item;
	const struct odess_disk_commit *commit = item;
	u8 type = commit->item.type;

	if (type == ODESS_ITEM_FRAME && is_needed(anatomy, organ->address)) {
		organ->kind = ORGAN_FRAME;
	} else if (!odess_page_identify(item, &organ->page) && is_current(w, organ)) {
		organ->kind = ORGAN_PAGE;
	} else if (type == ODESS_ITEM_CHANGES &&
		   is_replayed(super, changes->nonce, changes->next_sequence)) {
		organ->kind = ORGAN_CHANGES;
	} else if (type == ODESS_ITEM_COMMIT &&
		   is_replayed(super, commit->nonce, commit->next.sequence)) {
		organ->kind = ORGAN_COMMIT;
		if (le64_to_cpu(commit->next.sequence) == w->vol->journal.position.sequence)
			anatomy->last_commit = organ->address;
	}
}

static void note_organs(struct odess_worker *w, struct anatomy *anatomy, u8 *image)
{
	const struct odess_disk_super *super = (void *)image;
	struct odess_scan scan = {
		.at = image + ODESS_SEGMENTS_START,
		.end = image + SPECIMEN_DEVICE_BYTES,
		.address = ODESS_SEGMENTS_START,
		.salt = anatomy->salt,
	};
	struct odess_disk_item *item;
	u64 address;

	for (unsigned int copy = 0; copy < ODESS_NR_SUPERS; copy++)
		anatomy->organs[anatomy->nr_organs++] = (struct organ){
			.kind = ORGAN_SUPER,
			.copy = copy,
			.address = ODESS_SUPER_OFFSET(copy),
			.bytes = sizeof(*super) +
				 le32_to_cpu(super->nr_postings) * sizeof(*super->postings),
		};
	while ((item = odess_scan_next(&scan, &address))) {
		struct organ *organ = &anatomy->organs[anatomy->nr_organs++];

		require(anatomy->nr_organs <= MAX_ORGANS);
		*organ = (struct organ){
			.kind = ORGAN_DEAD,
			.address = address,
			.bytes = odess_item_bytes(item),
			.codec = item->codec,
		};
		classify(w, anatomy, super, item, organ);
	}
}

struct anatomy *dissect(struct specimen *specimen)
{
	struct anatomy *anatomy = must(calloc(1, sizeof(*anatomy)));
	struct odess_worker *w;

	require(!specimen_open(specimen));
	anatomy->salt = specimen->vol->salt;
	odess_lock(&specimen->vol->lock);
	w = odess_worker_get(specimen->vol);
	note_needs(w, anatomy);
	note_organs(w, anatomy, specimen->sim->image);
	odess_worker_put(w);
	odess_unlock(&specimen->vol->lock);
	specimen_close(specimen);
	return anatomy;
}

const struct organ *nth_organ(const struct anatomy *anatomy, enum organ_kind kind, unsigned int n)
{
	const struct organ *organ;

	for_each_organ(organ, anatomy) {
		if (organ->kind == kind && !n--)
			return organ;
	}
	return NULL;
}

const struct organ *pick_organ(const struct anatomy *anatomy, enum organ_kind kind, u64 *seed)
{
	const struct organ *organ, *picked = NULL;
	u64 seen = 0;

	for_each_organ(organ, anatomy) {
		if (organ->kind == kind && one_in(seed, ++seen))
			picked = organ;
	}
	return picked;
}
