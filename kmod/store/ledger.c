// SPDX-License-Identifier: GPL-2.0
#include "store/volume.h"

/* No true sum is larger than a segment; this keeps a false one from overflowing. */
static s32 add_changes(s32 a, s32 b)
{
	return clamp_t(s64, (s64)a + b, -(s64)ODESS_MAX_SEGMENT_BYTES, ODESS_MAX_SEGMENT_BYTES);
}

void odess_ledger_add(struct odess_volume *vol, struct odess_ledger *ledger, u32 segment,
		      s32 change)
{
	u16 *hint = &ledger->hints[segment % ARRAY_SIZE(ledger->hints)];

	if (*hint >= ledger->count || ledger->postings[*hint].segment != segment) {
		if (ledger->count == ledger->capacity) {
			odess_fail(vol, "ledger-overflow");
			return;
		}
		*hint = ledger->count++;
		ledger->postings[*hint] = (struct odess_posting){ .segment = segment };
	}
	ledger->postings[*hint].change = add_changes(ledger->postings[*hint].change, change);
}

void odess_ledger_post(struct odess_volume *vol, u64 address, s32 change)
{
	/* A bad address can only come from damage, and what it stood for stays allocated. */
	if (odess_extent_is_valid(vol, address, 1))
		odess_ledger_add(vol, &vol->ledger, odess_segment_of(vol, address), change);
}

void odess_ledger_collect(struct odess_volume *vol)
{
	struct odess_ledger *tally = &vol->journal.tally;
	u32 i;

	for (i = 0; i < tally->count; i++)
		odess_ledger_add(vol, &vol->ledger, tally->postings[i].segment,
				 tally->postings[i].change);
	tally->count = 0;
}

static int by_segment(const void *a, const void *b)
{
	const struct odess_posting *left = a, *right = b;

	return (left->segment > right->segment) - (left->segment < right->segment);
}

static void merge_postings(struct odess_ledger *ledger)
{
	struct odess_posting *postings = ledger->postings;
	u32 i, count = 0;

	sort(postings, ledger->count, sizeof(*postings), by_segment, NULL);
	for (i = 0; i < ledger->count; i++) {
		if (count && postings[count - 1].segment == postings[i].segment)
			postings[count - 1].change = add_changes(postings[count - 1].change,
								 postings[i].change);
		else
			postings[count++] = postings[i];
	}
	ledger->count = count;
}

static int settle_posting(struct odess_worker *w, struct odess_posting posting)
{
	struct odess_volume *vol = w->vol;
	struct odess_disk_segment *entry;
	s64 live;
	int r;

	if (!odess_has_room(vol, ODESS_FOR_LEDGER))
		return -ENOSPC;
	r = odess_table_prepare(w, ODESS_TABLE_SEGMENTS, posting.segment);
	if (r)
		return r;

	entry = odess_table_entry(vol, ODESS_TABLE_SEGMENTS, posting.segment);
	live = (s64)le32_to_cpu(entry->live_bytes) + posting.change;
	/* An impossible count must not free the segment. */
	if (live < 0 || live > vol->segment_bytes) {
		odess_damage(vol);
		live = vol->segment_bytes;
	}
	entry->live_bytes = cpu_to_le32(live);
	if (entry->state == ODESS_SEGMENT_FREE)
		entry->state = ODESS_SEGMENT_USED;
	return 0;
}

void odess_ledger_settle(struct odess_worker *w)
{
	struct odess_volume *vol = w->vol;
	struct odess_ledger *ledger = &vol->ledger;
	u64 bad_leaf = U64_MAX;
	u32 i, left = 0;

	odess_ledger_collect(vol);
	odess_unlock(&vol->lock);
	merge_postings(ledger);
	odess_lock(&vol->lock);

	for (i = 0; i < ledger->count; i++) {
		struct odess_posting posting = ledger->postings[i];
		u64 leaf = posting.segment / ODESS_SEGMENTS_PER_PAGE;

		if (leaf == bad_leaf || odess_retry(settle_posting(w, posting))) {
			bad_leaf = leaf;
			ledger->postings[left++] = posting;
		}
	}
	ledger->count = left;
}
