// SPDX-License-Identifier: GPL-2.0
/*
 * The instant at which a batch takes effect: under one hold of the lock it is checked, admitted,
 * entered in the tables and appended to the journal. Whatever has to wait starts the pass over.
 */
#include "store/item.h"
#include "store/volume.h"

struct effect {
	u64 ids[ODESS_BATCH_BLOCKS];
	/* The slots whose entry in the map changes. */
	u64 changed;
	/* What capacity is charged for it. */
	u64 charge;
	bool adds_data;
	bool only_overwrites;
};

static bool is_own_chunk(const struct odess_batch *batch, u64 id)
{
	return batch->fresh && id - batch->first_id < hweight64(batch->fresh);
}

static int check_chunk(struct odess_worker *w, u64 id, bool as_base, struct effect *effect)
{
	struct odess_refs refs;
	int r;

	if (!odess_is_chunk(id) || is_own_chunk(&w->batch, id))
		return 0;
	r = odess_refs_get(w, id, &refs);
	if (r)
		return r == -EAGAIN ? r : -EIDRM;
	if (odess_refs_are_dead(refs))
		effect->charge += refs.cost + ODESS_CHUNK_CHARGE;
	return (as_base ? odess_can_be_base(refs) : odess_can_share(refs)) ? 0 : -EIDRM;
}

static int check_slot(struct odess_worker *w, unsigned int i, bool mark_zeros,
		      struct effect *effect)
{
	const struct odess_batch *batch = &w->batch;
	const struct odess_slot *slot = &batch->slots[i];
	u64 old = effect->ids[i], id = slot->record.id;
	unsigned int b;
	int r;

	if (batch->guarded & BIT_ULL(i) && old != slot->old)
		return -ESTALE;
	if (id == old || (id == ODESS_ZERO && old == ODESS_UNMAPPED && !mark_zeros))
		return 0;

	effect->ids[i] = id;
	effect->changed |= BIT_ULL(i);
	if (id < ODESS_LOST)
		return 0;

	effect->adds_data = true;
	effect->only_overwrites &= odess_is_chunk(old);
	if (old == ODESS_UNMAPPED || old == ODESS_LOST)
		effect->charge += ODESS_BLOCK_CHARGE;
	r = check_chunk(w, id, false, effect);
	for (b = 0; !r && batch->fresh & BIT_ULL(i) && b < slot->record.nr_bases; b++)
		r = check_chunk(w, slot->record.bases[b], true, effect);
	return r;
}

static int check(struct odess_worker *w, struct effect *effect)
{
	const struct odess_batch *batch = &w->batch;
	/* Marks only serve the statistics, and zeros must be writable without them when full. */
	bool mark_zeros = odess_free_bytes(w->vol) >= ODESS_BATCH_BYTES;
	unsigned int i;
	int r = 0;

	effect->changed = 0;
	effect->charge = batch->frame_bytes + hweight64(batch->fresh) * ODESS_CHUNK_CHARGE;
	effect->adds_data = false;
	effect->only_overwrites = true;
	for (i = 0; !r && i < batch->count; i++) {
		r = odess_map_get(w, batch->block + i, &effect->ids[i]);
		if (!r && batch->written & BIT_ULL(i))
			r = check_slot(w, i, mark_zeros, effect);
	}
	return r;
}

static int admit(struct odess_worker *w, const struct effect *effect)
{
	struct odess_volume *vol = w->vol;
	enum odess_grace grace = ODESS_GRACE_NONE;
	int r;

	if (w->batch.vital)
		grace = ODESS_GRACE_VITAL;
	else if (effect->only_overwrites)
		grace = ODESS_GRACE_OVERWRITE;

	r = odess_admit_step(vol, effect->adds_data ? ODESS_FOR_WRITE : ODESS_FOR_DISCARD);
	r = r ?: odess_admit_charge(vol, effect->charge, grace);
	return r ?: odess_journal_make_room(vol, w->batch.frame_bytes);
}

static int prepare(struct odess_worker *w, const struct effect *effect)
{
	const struct odess_batch *batch = &w->batch;
	unsigned int i;
	int r = 0;

	odess_for_each_slot(i, batch->fresh)
		r = r ?: odess_chunk_prepare(w, &batch->slots[i].record);
	odess_for_each_slot(i, effect->changed)
		r = r ?: odess_map_prepare(w, batch->block + i, effect->ids[i]);
	return r;
}

static void commit(struct odess_worker *w, const struct effect *effect)
{
	struct odess_volume *vol = w->vol;
	const struct odess_batch *batch = &w->batch;
	const u8 *frame = w->stage;
	unsigned int f, i;

	for (f = 0; f < batch->nr_frames; f++, frame += odess_item_bytes(frame)) {
		u64 address = odess_journal_add_frame(vol, frame);

		odess_for_each_slot(i, batch->frame_slots[f])
			odess_chunk_create(vol, &batch->slots[i].record, batch->slots[i].keys,
					   address, odess_item_bytes(frame));
	}
	odess_for_each_slot(i, effect->changed)
		odess_map_set(vol, batch->block + i, effect->ids[i]);
	odess_journal_add_changes(vol, batch->block, effect->ids, batch->count);
}

static int try_apply(struct odess_worker *w)
{
	struct effect effect;
	int r = odess_check_writable(w->vol) ?: check(w, &effect);

	if (r || !effect.changed)
		return r;
	r = admit(w, &effect) ?: prepare(w, &effect);
	if (r)
		return r;

	commit(w, &effect);
	odess_note_change(w->vol);
	return 0;
}

/* Ids that fall on a page that cannot be read are of no use: go past them. */
static void skip_ids(struct odess_volume *vol)
{
	u64 next = min(round_up(vol->next_chunk, ODESS_REFS_PER_PAGE) + ODESS_CHUNKS_PER_PAGE,
		       ODESS_CHUNK_LIMIT);

	/* Counting every id as work is what keeps them within ODESS_CRASH_ID_GAP. */
	vol->journal.work += (next - vol->next_chunk) * ODESS_CHUNK_WORK;
	vol->next_chunk = next;
}

int odess_batch_apply(struct odess_worker *w)
{
	int r = odess_retry(try_apply(w));

	if (r == -EUCLEAN && w->batch.fresh)
		skip_ids(w->vol);
	odess_journal_submit(w->vol);
	return r;
}
