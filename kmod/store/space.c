// SPDX-License-Identifier: GPL-2.0
#include "store/io.h"
#include "store/volume.h"

/* What the last step admitted can add in pages. */
#define OVERSHOOT_BYTES (1U << 20)

static u64 segments_bytes(const struct odess_volume *vol, u64 count)
{
	return count << vol->segment_shift;
}

u64 odess_working_bytes(const struct odess_volume *vol)
{
	return segments_bytes(vol, clamp_t(u32, vol->nr_segments / 256, 4, 32));
}

static u64 floor_bytes(const struct odess_volume *vol, enum odess_purpose purpose)
{
	/* When one of the heads or the journal needs a segment, what the others have is no help. */
	u64 bytes = segments_bytes(vol, ODESS_NR_HEADS) + OVERSHOOT_BYTES;

	if (purpose >= ODESS_FOR_CLEANER)
		bytes += segments_bytes(vol, 1);
	if (purpose >= ODESS_FOR_DISCARD)
		bytes += segments_bytes(vol, 1) + odess_working_bytes(vol);
	if (purpose >= ODESS_FOR_WRITE)
		bytes += segments_bytes(vol, 2);
	return bytes;
}

/* Dead bytes that a full volume still has, so that cleaning always gains something. */
static u64 slack_bytes(const struct odess_volume *vol)
{
	return segments_bytes(vol, vol->nr_segments / 36 + 2);
}

u64 odess_capacity(const struct odess_volume *vol)
{
	/* The heads, the journal and its successor. */
	u64 open = segments_bytes(vol, ODESS_NR_HEADS + 2);

	return segments_bytes(vol, vol->nr_segments) - floor_bytes(vol, ODESS_FOR_WRITE) -
	       odess_working_bytes(vol) - open - slack_bytes(vol);
}

static u64 live_charge(const struct odess_volume *vol)
{
	const u64 *totals = vol->totals;
	/* Lost blocks are not charged: one pointer can stand for any number of them. */
	u64 blocks = totals[ODESS_TOTAL_DATA_BLOCKS] + totals[ODESS_TOTAL_ZERO_BLOCKS];
	u64 chunks = totals[ODESS_TOTAL_MAPPED_CHUNKS] + totals[ODESS_TOTAL_PINNED_CHUNKS];

	return totals[ODESS_TOTAL_MAPPED_COST] + totals[ODESS_TOTAL_PINNED_COST] +
	       blocks * ODESS_BLOCK_CHARGE + chunks * ODESS_CHUNK_CHARGE +
	       totals[ODESS_TOTAL_TABLE_PAGES] * ODESS_PAGE_CHARGE;
}

u64 odess_free_bytes(const struct odess_volume *vol)
{
	u64 capacity = odess_capacity(vol);

	return capacity - min(capacity, live_charge(vol));
}

/* What is left of the segments that are being filled. */
static u64 open_bytes(const struct odess_volume *vol)
{
	u64 bytes = odess_journal_unwritten(vol);
	unsigned int i;

	for (i = 0; i < ODESS_NR_HEADS; i++)
		bytes += odess_head_rest(vol, &vol->heads[i]);
	return bytes;
}

u64 odess_dead_bytes(const struct odess_volume *vol)
{
	const u64 *totals = vol->totals;
	u64 taken = segments_bytes(vol, totals[ODESS_TOTAL_SEGMENTS]);
	u64 other = totals[ODESS_TOTAL_MAPPED_COST] + totals[ODESS_TOTAL_PINNED_COST] +
		    totals[ODESS_TOTAL_TABLE_BYTES] + open_bytes(vol);

	return taken - min(taken, other);
}

/* Opening a segment must not lessen this, or one step could fall through several floors. */
static s64 empty_bytes(const struct odess_volume *vol)
{
	/* The journal always holds its successor. */
	return segments_bytes(vol, vol->space.nr_stock) + open_bytes(vol) - vol->segment_bytes;
}

s64 odess_room(const struct odess_volume *vol, enum odess_purpose purpose)
{
	u64 pages = vol->tables.nr_dirty + vol->tables.nr_frozen;

	return empty_bytes(vol) - pages * 2 * ODESS_PAGE_MAX_BYTES - floor_bytes(vol, purpose);
}

bool odess_has_room(const struct odess_volume *vol, enum odess_purpose purpose)
{
	return vol->tables.nr_dirty < vol->tables.dirty_limit && odess_room(vol, purpose) >= 0;
}

bool odess_under_pressure(const struct odess_volume *vol)
{
	return empty_bytes(vol) <
	       (s64)(floor_bytes(vol, ODESS_FOR_WRITE) + odess_working_bytes(vol));
}

static int refuse(struct odess_volume *vol)
{
	odess_count(vol, no_space_errors, 1);
	vol->space.full = true;
	odess_update_mode(vol);
	return -ENOSPC;
}

bool odess_reads_have_failed(struct odess_volume *vol)
{
	return (u64)atomic64_read(&vol->events[ODESS_COUNTER_read_errors]) !=
	       vol->space.read_errors;
}

static bool is_stuck(struct odess_volume *vol, enum odess_purpose purpose)
{
	return vol->space.futile && odess_room(vol, purpose) < 0 && !vol->maintenance.running &&
	       !odess_checkpoint_is_due(vol);
}

int odess_admit_step(struct odess_volume *vol, enum odess_purpose purpose)
{
	int r = odess_check_writable(vol);

	if (r)
		return r;
	if (odess_has_room(vol, purpose) && !odess_checkpoint_is_overdue(vol))
		return 0;
	if (!is_stuck(vol, purpose))
		return odess_assist(vol);
	if (odess_reads_have_failed(vol)) {
		vol->space.futile = false;
		r = odess_assist(vol);
		if (!is_stuck(vol, purpose))
			return r;
	}
	return vol->space.outage ? -EIO : refuse(vol);
}

int odess_admit_charge(struct odess_volume *vol, u64 bytes, enum odess_grace grace)
{
	static const u8 eighths_of_slack[] = {
		[ODESS_GRACE_OVERWRITE] = 1,
		[ODESS_GRACE_VITAL] = 3,
	};
	u64 limit = odess_capacity(vol) + slack_bytes(vol) / 8 * eighths_of_slack[grace];

	if (!bytes || live_charge(vol) + bytes <= limit)
		return 0;
	/* Dead deltas may be all that pins some bases. */
	if (vol->totals[ODESS_TOTAL_PINNED_CHUNKS] && odess_reaper_is_due(&vol->reaper) &&
	    !vol->space.futile) {
		vol->reaper.urgent = true;
		return odess_assist(vol);
	}
	return refuse(vol);
}

static enum odess_mode current_mode(struct odess_volume *vol)
{
	u64 percent = odess_capacity(vol) / 100, free = odess_free_bytes(vol);
	u64 low = odess_option(vol, ODESS_OPT_LOW_SPACE);

	if (vol->failure)
		return ODESS_MODE_FAILED;
	if (!vol->started)
		return ODESS_MODE_READ_ONLY;

	/* Both states take a percent more to leave, or they would flutter. */
	if (free > percent)
		vol->space.full = false;
	if (vol->space.full)
		return ODESS_MODE_FULL;
	if (low && vol->mode == ODESS_MODE_LOW_SPACE)
		low++;
	return free < low * percent ? ODESS_MODE_LOW_SPACE : ODESS_MODE_READ_WRITE;
}

void odess_update_mode(struct odess_volume *vol)
{
	enum odess_mode mode = current_mode(vol);

	if (mode == vol->mode)
		return;
	vol->mode = mode;
	if (vol->hooks.mode_changed)
		vol->hooks.mode_changed(vol->hooks.context);
}

static u32 stock_place(const struct odess_space *space, u32 n)
{
	return (space->first_stock + n) % ODESS_STOCK_SIZE;
}

u32 odess_segment_take(struct odess_volume *vol, struct odess_ledger *ledger)
{
	struct odess_space *space = &vol->space;
	u32 segment = space->stock[space->first_stock];

	odess_assert_held(&vol->lock);
	if (!space->nr_stock) {
		odess_fail(vol, "out-of-segments");
		return ODESS_NO_SEGMENT;
	}
	space->first_stock = stock_place(space, 1);
	space->nr_stock--;
	vol->totals[ODESS_TOTAL_SEGMENTS]++;
	odess_ledger_add(vol, ledger, segment, 0);
	return segment;
}

void odess_stock_turn(struct odess_space *space)
{
	space->first_stock = stock_place(space, ODESS_STOCK_SIZE - 1);
	space->stock[space->first_stock] = space->stock[stock_place(space, space->nr_stock)];
}

static void mark(struct odess_segment_set *set, u64 leaf, u64 segment)
{
	if (segment / ODESS_SEGMENTS_PER_PAGE == leaf)
		set->bits[segment % ODESS_SEGMENTS_PER_PAGE / 64] |= BIT_ULL(segment % 64);
}

void odess_busy_segments(const struct odess_volume *vol, u64 leaf, struct odess_segment_set *busy)
{
	const struct odess_space *space = &vol->space;
	const struct odess_journal *journal = &vol->journal;
	u32 i;

	memset(busy, 0, sizeof(*busy));
	for (i = 0; i < space->nr_stock; i++)
		mark(busy, leaf, space->stock[stock_place(space, i)]);
	for (i = 0; i < space->nr_limbo; i++)
		mark(busy, leaf, space->limbo[i]);
	for (i = 0; i < vol->ledger.count; i++)
		mark(busy, leaf, vol->ledger.postings[i].segment);
	for (i = 0; i < journal->tally.count; i++)
		mark(busy, leaf, journal->tally.postings[i].segment);
	/* An address of 0 yields a segment beyond every leaf. */
	for (i = 0; i < ODESS_NR_HEADS; i++)
		mark(busy, leaf, odess_segment_of(vol, vol->heads[i].address));
	mark(busy, leaf, odess_segment_of(vol, journal->position.address));
	mark(busy, leaf, journal->position.successor);
}

int odess_segment_leaf_get(struct odess_worker *w, u64 number, struct odess_segment_leaf *leaf)
{
	int r;

	leaf->first = number * ODESS_SEGMENTS_PER_PAGE;
	leaf->count = min_t(u64, ODESS_SEGMENTS_PER_PAGE, w->vol->nr_segments - leaf->first);
	r = odess_table_get(w, ODESS_TABLE_SEGMENTS, leaf->first, (const void **)&leaf->entries);
	if (!r)
		odess_busy_segments(w->vol, number, &leaf->busy);
	return r;
}

bool odess_stock_is_low(const struct odess_volume *vol)
{
	return vol->space.unstocked && vol->space.nr_stock < ODESS_STOCK_SIZE / 2;
}

static int stock_leaf(struct odess_worker *w, u64 number)
{
	struct odess_space *space = &w->vol->space;
	struct odess_segment_leaf leaf;
	int r = odess_segment_leaf_get(w, number, &leaf);
	u32 i;

	if (r)
		return r;
	for (i = 0; i < leaf.count && space->nr_stock < ODESS_STOCK_SIZE; i++)
		if (leaf.entries[i].state == ODESS_SEGMENT_FREE && !odess_set_has(&leaf.busy, i))
			space->stock[stock_place(space, space->nr_stock++)] = leaf.first + i;
	return 0;
}

void odess_stock_refill(struct odess_worker *w)
{
	struct odess_volume *vol = w->vol;
	struct odess_search search = {
		.table = ODESS_TABLE_SEGMENTS,
		.end = DIV_ROUND_UP((u64)vol->nr_segments, ODESS_SEGMENTS_PER_PAGE),
		.vacancy = true,
	};

	if (!odess_stock_is_low(vol))
		return;

	while (vol->space.nr_stock < ODESS_STOCK_SIZE) {
		int r = odess_table_find(w, &search);

		if (r == -ENOENT) {
			vol->space.unstocked = false;
			break;
		}
		if (!r)
			odess_retry(stock_leaf(w, search.leaf));
		search.leaf = r ? search.resume : search.leaf + 1;
	}
}

static int by_number(const void *a, const void *b)
{
	u32 left = *(const u32 *)a, right = *(const u32 *)b;

	return (left > right) - (left < right);
}

static void discard_segments(struct odess_volume *vol, const u32 *segments, u32 count)
{
	u32 first, run;

	for (first = 0; first < count; first += run) {
		for (run = 1; first + run < count; run++)
			if (segments[first + run] != segments[first] + run)
				break;
		odess_transfer(vol, ODESS_IO_DISCARD, odess_segment_start(vol, segments[first]),
			       NULL, segments_bytes(vol, run));
	}
}

void odess_limbo_release(struct odess_volume *vol)
{
	struct odess_space *space = &vol->space;
	bool passdown = odess_option(vol, ODESS_OPT_DISCARD_PASSDOWN);

	if (!space->nr_limbo)
		return;
	odess_readers_drain(vol);

	odess_unlock(&vol->lock);
	sort(space->limbo, space->nr_limbo, sizeof(*space->limbo), by_number, NULL);
	if (passdown)
		discard_segments(vol, space->limbo, space->nr_limbo);
	odess_lock(&vol->lock);

	/* They go to the front, so that a thin device below is touched in as few places as can be. */
	while (space->nr_limbo) {
		if (space->nr_stock == ODESS_STOCK_SIZE)
			space->unstocked = true;
		else
			space->nr_stock++;
		space->first_stock = stock_place(space, ODESS_STOCK_SIZE - 1);
		space->stock[space->first_stock] = space->limbo[--space->nr_limbo];
	}
}
