// SPDX-License-Identifier: GPL-2.0
/* Choosing segments to clean, and freeing them. */
#include "store/volume.h"

/* One search looks at this many leaves that have a victim, and the next goes on from there. */
#define SEARCH_LEAVES 32U

/* Keeps the emptiest, emptiest first. */
static void nominate(struct odess_cleaner *cleaner, u32 segment, u32 live_bytes)
{
	u32 at = cleaner->nr_victims;

	if (at < ODESS_MAX_VICTIMS)
		cleaner->nr_victims++;
	else if (cleaner->victims[--at].live_bytes <= live_bytes)
		return;
	for (; at && cleaner->victims[at - 1].live_bytes > live_bytes; at--)
		cleaner->victims[at] = cleaner->victims[at - 1];
	cleaner->victims[at] = (struct odess_victim){ .segment = segment,
						      .live_bytes = live_bytes };
}

/* Returns how many it nominated. */
static int search_leaf(struct odess_worker *w, u64 number, u32 max_live)
{
	struct odess_segment_leaf leaf;
	int r = odess_segment_leaf_get(w, number, &leaf);
	u32 i;

	if (r)
		return r;
	for (i = 0; i < leaf.count; i++) {
		const struct odess_disk_segment *entry = &leaf.entries[i];
		u32 live = le32_to_cpu(entry->live_bytes);

		if (entry->state == ODESS_SEGMENT_FREE || odess_set_has(&leaf.busy, i) ||
		    live > (entry->state == ODESS_SEGMENT_USED ? max_live : 0))
			continue;
		nominate(&w->vol->cleaner, leaf.first + i, live);
		r++;
	}
	return r;
}

static u64 nr_leaves(const struct odess_volume *vol)
{
	return DIV_ROUND_UP((u64)vol->nr_segments, ODESS_SEGMENTS_PER_PAGE);
}

static void search_leaves(struct odess_worker *w, u64 from, u64 end, u32 max_live, u32 *left)
{
	struct odess_search search = {
		.table = ODESS_TABLE_SEGMENTS,
		.leaf = from,
		.end = end,
		.max_rank = odess_segment_rank(max_live, w->vol->segment_bytes),
	};
	int r;

	while (*left && (r = odess_table_find(w, &search)) != -ENOENT) {
		if (!r && odess_retry(search_leaf(w, search.leaf, max_live)) > 0)
			--*left;
		search.leaf = search.resume;
		w->vol->cleaner.leaf = search.leaf;
	}
}

static void choose_victims(struct odess_worker *w, u32 max_live)
{
	struct odess_cleaner *cleaner = &w->vol->cleaner;
	u64 start = min(cleaner->leaf, nr_leaves(w->vol));
	u32 left = SEARCH_LEAVES;

	cleaner->nr_victims = 0;
	search_leaves(w, start, nr_leaves(w->vol), max_live, &left);
	search_leaves(w, 0, start, max_live, &left);
}

static bool is_busy(const struct odess_volume *vol, u32 segment)
{
	struct odess_segment_set busy;

	odess_busy_segments(vol, segment / ODESS_SEGMENTS_PER_PAGE, &busy);
	return odess_set_has(&busy, segment);
}

/* Frees the victim if nothing lives in it, and sets it aside if something could not be found. */
static int conclude(struct odess_worker *w, const struct odess_victim *victim)
{
	struct odess_volume *vol = w->vol;
	struct odess_disk_segment *entry;
	int r;

	if (!odess_has_room(vol, ODESS_FOR_LEDGER) || vol->space.nr_limbo == ODESS_LIMBO_SIZE ||
	    is_busy(vol, victim->segment))
		return 0;
	r = odess_table_prepare(w, ODESS_TABLE_SEGMENTS, victim->segment);
	if (r)
		return r;

	entry = odess_table_entry(vol, ODESS_TABLE_SEGMENTS, victim->segment);
	if (entry->live_bytes && !victim->emptied)
		return 0;
	vol->totals[ODESS_TOTAL_DAMAGED_SEGMENTS] -= entry->state == ODESS_SEGMENT_DAMAGED;
	if (entry->live_bytes) {
		entry->state = ODESS_SEGMENT_DAMAGED;
		vol->totals[ODESS_TOTAL_DAMAGED_SEGMENTS]++;
		return 0;
	}

	memset(entry, 0, sizeof(*entry));
	vol->totals[ODESS_TOTAL_SEGMENTS]--;
	vol->space.limbo[vol->space.nr_limbo++] = victim->segment;
	odess_count(vol, cleaned_segments, 1);
	return 0;
}

static void conclude_all(struct odess_worker *w, u32 count)
{
	u32 i;

	odess_ledger_settle(w);
	for (i = 0; i < count; i++)
		odess_retry(conclude(w, &w->vol->cleaner.victims[i]));
}

static bool has_room_to_copy(struct odess_volume *vol, const struct odess_victim *victim)
{
	return odess_room(vol, ODESS_FOR_CLEANER) >= victim->live_bytes;
}

static void begin_round(struct odess_worker *w)
{
	odess_ledger_settle(w);
	w->vol->cleaner.min_room = odess_room(w->vol, ODESS_FOR_CLEANER) / 4 * 3;
}

u32 odess_clean(struct odess_worker *w, const struct odess_goal *goal)
{
	struct odess_volume *vol = w->vol;
	struct odess_cleaner *cleaner = &vol->cleaner;
	u64 moved = 0;
	u32 count;

	begin_round(w);
	choose_victims(w, goal->max_live);
	for (count = 0; count < cleaner->nr_victims; count++) {
		struct odess_victim *victim = &cleaner->victims[count];

		if (!victim->live_bytes)
			continue;
		/* Even the emptiest segment has to be read. */
		moved += max(victim->live_bytes, vol->segment_bytes / 8);
		if ((count && moved > goal->budget) || !has_room_to_copy(vol, victim) ||
		    odess_evacuate(w, victim, goal))
			break;
	}
	if (count)
		conclude_all(w, count);
	return count;
}

/* Returns -ENOENT at the end. Damaged segments get another try here. */
static int next_used_segment(struct odess_worker *w, u64 *next, struct odess_victim *victim)
{
	struct odess_volume *vol = w->vol;
	struct odess_search search = {
		.table = ODESS_TABLE_SEGMENTS,
		.leaf = *next / ODESS_SEGMENTS_PER_PAGE,
		.end = nr_leaves(vol),
		.max_rank = ODESS_RANK_LAST,
	};
	const struct odess_disk_segment *entry;
	int r = odess_table_find(w, &search);

	*next = max(*next, search.leaf * ODESS_SEGMENTS_PER_PAGE);
	if (r == -ENOENT || *next >= vol->nr_segments)
		return -ENOENT;
	if (!r)
		r = odess_retry(
			odess_table_get(w, ODESS_TABLE_SEGMENTS, *next, (const void **)&entry));
	if (r) {
		*next = search.resume * ODESS_SEGMENTS_PER_PAGE;
		return -EAGAIN;
	}

	*victim = (struct odess_victim){
		.segment = (*next)++,
		.live_bytes = le32_to_cpu(entry->live_bytes),
	};
	return entry->state == ODESS_SEGMENT_FREE || is_busy(vol, victim->segment) ? -EAGAIN : 0;
}

u32 odess_clean_from(struct odess_worker *w, const struct odess_goal *goal, u64 *next)
{
	struct odess_volume *vol = w->vol;
	u32 count = 0;
	u64 read = 0;

	begin_round(w);
	while (count < ODESS_MAX_VICTIMS && read < goal->budget) {
		struct odess_victim *victim = &vol->cleaner.victims[count];

		if (odess_retry(next_used_segment(w, next, victim))) {
			*next = vol->nr_segments;
			break;
		}
		if (count && !has_room_to_copy(vol, victim)) {
			*next = victim->segment;
			break;
		}
		read += victim->live_bytes ? vol->segment_bytes : 0;
		if (!victim->live_bytes ||
		    (has_room_to_copy(vol, victim) && !odess_evacuate(w, victim, goal)))
			count++;
	}
	if (count)
		conclude_all(w, count);
	return count;
}
