// SPDX-License-Identifier: GPL-2.0
/*
 * A checkpoint freezes the dirty pages at the end of a commit, writes them to new places, and
 * then writes one superblock after the other, with flushes between. Until the second is durable
 * no segment is reused, so whichever superblock survives a crash finds all that it refers to.
 */
#include "store/io.h"
#include "store/item.h"
#include "store/super.h"
#include "store/volume.h"

#define CHECKPOINT_WORK (96U << 20)
/* An interior page this long has about four children or more. */
#define HUB_BYTES 128U

static_assert(2 * CHECKPOINT_WORK / ODESS_CHUNK_WORK < ODESS_CRASH_ID_GAP / 2);
static_assert(2 * CHECKPOINT_WORK / ODESS_MIN_SEGMENT_BYTES < ODESS_TALLY_SIZE / 2);

bool odess_checkpoint_is_overdue(const struct odess_volume *vol)
{
	const struct odess_journal *journal = &vol->journal;

	return journal->work - journal->saved_work >= 2 * CHECKPOINT_WORK ||
	       vol->maintenance.ledger_is_long;
}

bool odess_checkpoint_is_due(const struct odess_volume *vol)
{
	const struct odess_journal *journal = &vol->journal;
	const struct odess_tables *tables = &vol->tables;

	/* Dirty pages hold room for their worst case, most of which a checkpoint gives back. */
	if (tables->nr_dirty &&
	    odess_room(vol, ODESS_FOR_WRITE) < (s64)(tables->nr_dirty * ODESS_PAGE_MAX_BYTES / 2))
		return true;
	return tables->nr_dirty >= tables->dirty_limit / 4 * 3 ||
	       journal->work - journal->frozen_work >= CHECKPOINT_WORK ||
	       vol->maintenance.ledger_is_long;
}

/* Everything that writers can change goes into the superblock at this instant. */
static void freeze(struct odess_volume *vol, u64 *totals)
{
	struct odess_journal *journal = &vol->journal;
	struct odess_disk_super *super = vol->super;

	odess_journal_close(vol);
	odess_ledger_collect(vol);
	odess_tables_freeze(&vol->tables);
	journal->frozen_work = journal->work;
	memcpy(totals, vol->totals, sizeof(vol->totals));

	vol->info.generation++;
	odess_super_from_info(super, &vol->info);
	super->salt = cpu_to_le64(vol->salt);
	super->nonce = cpu_to_le64(journal->nonce);
	super->next_chunk = cpu_to_le64(vol->next_chunk);
	if (!vol->info.clean)
		super->replay_pages = cpu_to_le32(odess_tables_max_unsaved(&vol->tables));
	odess_position_store(&journal->position, &super->journal);

	/* Writers that waited for the dirty pages to go can start on the next lot. */
	odess_cond_broadcast(&vol->maintenance.progress);
}

static void add_to_total(struct odess_volume *vol, u64 *totals, enum odess_total which, s64 change)
{
	totals[which] += change;
	vol->totals[which] += change;
}

static void account_page(struct odess_volume *vol, u64 *totals, struct odess_page_id id,
			 const struct odess_disk_pointer *pointer, int sign)
{
	s32 bytes = sign * le16_to_cpu(pointer->bytes);
	unsigned int copy;

	if (!bytes || odess_pointer_is_lost(pointer))
		return;
	add_to_total(vol, totals, ODESS_TOTAL_TABLE_PAGES, sign);
	for (copy = 0; copy < odess_page_copies(id); copy++) {
		add_to_total(vol, totals, ODESS_TOTAL_TABLE_BYTES, bytes);
		odess_ledger_post(vol, le64_to_cpu(pointer->address[copy]), bytes);
	}
}

/* Appends the item in w->page_buffer. */
static int append_item(struct odess_worker *w, u64 *totals, enum odess_head_id head, u64 *address)
{
	struct odess_volume *vol = w->vol;
	int r = odess_head_append(vol, &vol->heads[head], w->page_buffer, address);

	if (!r && odess_segment_rest(vol, *address) == vol->segment_bytes)
		totals[ODESS_TOTAL_SEGMENTS]++;
	return r;
}

/* It is never live: its segment is only freed by a later checkpoint, which has its own. */
static int append_spare(struct odess_worker *w, u64 *totals)
{
	struct odess_disk_item *item = (void *)w->page_buffer;
	u64 address;

	memcpy(item + 1, w->vol->super, ODESS_SPARE_BYTES);
	odess_item_seal(item, sizeof(*item) + ODESS_SPARE_BYTES, ODESS_ITEM_SPARE, ODESS_CODEC_NONE,
			w->vol->salt);
	return append_item(w, totals, ODESS_HEAD_MIRROR, &address);
}

/*
 * Moving a small page rewrites its ancestors, which may be fifty times its size and die with the
 * next such move. If they shared its segments, cleaning those would never make them denser.
 */
static enum odess_head_id head_for(struct odess_page_id id, u32 bytes)
{
	return id.level && bytes >= HUB_BYTES ? ODESS_HEAD_HUBS : ODESS_HEAD_PAGES;
}

/* Appends the page in w->block. @pointer stays zeros if the page is. */
static int append_page(struct odess_worker *w, u64 *totals, struct odess_page_id id,
		       struct odess_disk_pointer *pointer)
{
	struct odess_volume *vol = w->vol;
	struct odess_coder *coder = odess_coder_get(vol);
	u32 bytes = odess_page_encode(id, w->block, coder->codec, w->page_scratch, vol->salt,
				      w->page_buffer);
	unsigned int copy;

	odess_coder_put(coder);
	if (!bytes)
		return 0;

	odess_page_summarize(id, w->block, vol->segment_bytes, pointer);
	pointer->bytes = cpu_to_le16(bytes);
	pointer->checksum = ((struct odess_disk_item *)w->page_buffer)->checksum;
	for (copy = 0; copy < odess_page_copies(id); copy++) {
		u64 address;
		int r = append_item(w, totals, head_for(id, bytes) + copy, &address);

		if (r)
			return r;
		pointer->address[copy] = cpu_to_le64(address);
	}
	return 0;
}

static int write_page(struct odess_worker *w, u64 *totals, struct odess_page *page)
{
	struct odess_volume *vol = w->vol;
	struct odess_disk_pointer pointer = {}, *slot;
	int r;

	odess_page_capture(&vol->tables, page, w->block);
	odess_unlock(&vol->lock);
	r = append_page(w, totals, page->id, &pointer);
	odess_yield();
	odess_lock(&vol->lock);
	if (r)
		return r;

	/* Nobody follows this pointer yet: the page stays cached until it is thawed. */
	slot = odess_page_pointer(&vol->tables, page);
	account_page(vol, totals, page->id, slot, -1);
	account_page(vol, totals, page->id, &pointer, 1);
	*slot = pointer;
	return 0;
}

static int children_first(const void *a, const void *b)
{
	struct odess_page_id left = (*(struct odess_page *const *)a)->id;
	struct odess_page_id right = (*(struct odess_page *const *)b)->id;

	if (left.level != right.level)
		return left.level - right.level;
	if (left.table != right.table)
		return left.table - right.table;
	return (left.index > right.index) - (left.index < right.index);
}

static int write_pages(struct odess_worker *w, u64 *totals)
{
	struct odess_volume *vol = w->vol;
	struct odess_tables *tables = &vol->tables;
	int r = 0;
	u32 i;

	odess_unlock(&vol->lock);
	sort(tables->frozen, tables->nr_frozen, sizeof(*tables->frozen), children_first, NULL);
	odess_lock(&vol->lock);

	for (i = 0; !r && i < tables->nr_frozen; i++)
		r = write_page(w, totals, tables->frozen[i]);
	memcpy(vol->super->roots, tables->roots, sizeof(tables->roots));

	odess_unlock(&vol->lock);
	r = r ?: append_spare(w, totals);
	for (i = ODESS_HEAD_PAGES; !r && i <= ODESS_HEAD_HUB_MIRROR; i++)
		r = odess_head_sync(vol, &vol->heads[i]);
	odess_lock(&vol->lock);
	return r;
}

static void finish_super(struct odess_volume *vol, const u64 *totals)
{
	struct odess_disk_super *super = vol->super;
	u32 i;

	odess_unlock(&vol->lock);
	for (i = 0; i < ODESS_NR_HEADS; i++)
		super->heads[i] = cpu_to_le64(vol->heads[i].address);
	for (i = 0; i < ODESS_NR_TOTALS; i++)
		super->totals[i] = cpu_to_le64(totals[i]);
	for (i = 0; i < vol->ledger.count; i++) {
		super->postings[i].segment = cpu_to_le32(vol->ledger.postings[i].segment);
		super->postings[i].change = cpu_to_le32(vol->ledger.postings[i].change);
	}
	super->nr_postings = cpu_to_le32(vol->ledger.count);
	odess_super_seal(super);
	odess_lock(&vol->lock);
}

int odess_write_supers(struct odess_volume *vol, unsigned int copies)
{
	int r = odess_journal_flush(vol, true);
	unsigned int copy;

	for (copy = 0; !r && copy < ODESS_NR_SUPERS; copy++) {
		if (!(copies & BIT(copy)))
			continue;
		odess_unlock(&vol->lock);
		r = odess_transfer(vol, ODESS_IO_WRITE, ODESS_SUPER_OFFSET(copy), vol->super,
				   odess_super_bytes(vol->super));
		odess_lock(&vol->lock);
		r = r ?: odess_journal_flush(vol, true);
	}
	return r;
}

int odess_checkpoint(struct odess_worker *w)
{
	struct odess_volume *vol = w->vol;
	u64 totals[ODESS_NR_TOTALS];
	int r;

	if (vol->failure)
		return -EIO;

	freeze(vol, totals);
	odess_journal_submit(vol);
	r = write_pages(w, totals);
	if (r)
		return r;
	finish_super(vol, totals);
	r = odess_write_supers(vol, ODESS_ALL_SUPERS);
	if (r)
		return r;

	odess_count(vol, checkpoints, 1);
	odess_tables_thaw(&vol->tables);
	vol->journal.saved_work = vol->journal.frozen_work;
	vol->info.good_superblocks = ODESS_NR_SUPERS;
	odess_cond_broadcast(&vol->maintenance.progress);
	odess_limbo_release(vol);
	odess_update_mode(vol);
	return 0;
}
