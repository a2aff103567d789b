// SPDX-License-Identifier: GPL-2.0
/* Reading table pages into the cache: one, from either copy, or a run of leaves. */
#include "store/table-load.h"
#include "store/io.h"
#include "store/item.h"
#include "store/volume.h"

/* @item is valid at @address. */
static int decode_copy(struct odess_worker *w, struct odess_page_id id,
		       const struct odess_disk_pointer *pointer, const u8 *item, u64 address,
		       void *data)
{
	if (odess_item_checksum(item, address) != le32_to_cpu(pointer->checksum))
		return -EUCLEAN;
	return odess_page_decode(id, item, w->page_scratch, data);
}

int odess_table_read_copy(struct odess_worker *w, struct odess_page_id id,
			  const struct odess_disk_pointer *pointer, unsigned int copy, void *data)
{
	u64 address = le64_to_cpu(pointer->address[copy]);
	u32 bytes = le16_to_cpu(pointer->bytes);
	const u8 *item;
	int r;

	if (odess_pointer_is_lost(pointer) && id.table == ODESS_TABLE_MAP) {
		odess_page_fill_lost(id, data);
		return 0;
	}
	if (bytes > ODESS_PAGE_MAX_BYTES)
		return odess_damage(w->vol);
	r = odess_read_item(w->vol, address, bytes, w->page_buffer, &item);
	if (r)
		return r;
	return decode_copy(w, id, pointer, item, address, data) ? odess_damage(w->vol) : 0;
}

static u64 *expectation(struct odess_tables *tables, struct odess_page_id id)
{
	return &tables->expected[odess_page_key(id) % ARRAY_SIZE(tables->expected)];
}

/* The first leaf follows none, and its key in the map is that of an empty slot. */
static bool is_expected(struct odess_tables *tables, struct odess_page_id id)
{
	return id.index && *expectation(tables, id) == odess_page_key(id);
}

static void expect_leaf_after(struct odess_tables *tables, struct odess_page_id id)
{
	id.index++;
	if (!id.level)
		*expectation(tables, id) = odess_page_key(id);
}

/* Begins to load the leaves from @id on that lie end to end from @address. Returns their length. */
static u32 claim_run(struct odess_volume *vol, struct odess_page *parent, struct odess_page_id id,
		     u64 address, unsigned int *count)
{
	struct odess_tables *tables = &vol->tables;
	u32 bytes = 0;

	do {
		const struct odess_disk_pointer *pointer = odess_pointer_in(tables, parent, id);
		u32 length = le16_to_cpu(pointer->bytes);

		if (!length || length > ODESS_PAGE_MAX_BYTES ||
		    le64_to_cpu(pointer->address[0]) != address + bytes ||
		    bytes + length > ODESS_RUN_BYTES ||
		    !odess_extent_is_valid(vol, address, bytes + length) ||
		    odess_table_cached(tables, id))
			break;
		tables->run[*count] = odess_page_begin_load(tables, parent, id);
		if (!tables->run[*count])
			break;
		bytes += length;
	} while (++*count < ODESS_RUN_PAGES && ++id.index % ODESS_FANOUT);
	return bytes;
}

/* Returns how many of the run's leaves are good, up to the first that is not. */
static unsigned int read_run(struct odess_worker *w, u64 address, u32 bytes, unsigned int count)
{
	struct odess_volume *vol = w->vol;
	struct odess_tables *tables = &vol->tables;
	unsigned int good;
	const u8 *item;

	if (odess_read_range(vol, address, bytes, tables->run_buffer, &item))
		return 0;
	for (good = 0; good < count; good++) {
		struct odess_page *page = tables->run[good];
		const struct odess_disk_pointer *pointer = odess_page_pointer(tables, page);

		bytes = le16_to_cpu(pointer->bytes);
		if (!odess_item_is_valid(item, bytes, address, vol->salt) ||
		    decode_copy(w, page->id, pointer, item, address, page->data))
			break;
		item += bytes;
		address += bytes;
	}
	return good;
}

/*
 * A checkpoint writes neighbouring leaves side by side, so one read serves a sequential reader for
 * long. This gives no verdicts: whatever fails is left to an ordinary load.
 */
static int load_run(struct odess_worker *w, struct odess_page *parent, struct odess_page_id id)
{
	struct odess_volume *vol = w->vol;
	struct odess_tables *tables = &vol->tables;
	u64 address = le64_to_cpu(odess_pointer_in(tables, parent, id)->address[0]);
	unsigned int count = 0, good, i;
	u32 bytes = claim_run(vol, parent, id, address, &count);

	*expectation(tables, id) = 0;
	if (!count)
		return -EAGAIN;
	tables->loading_run = true;
	odess_unlock(&vol->lock);
	good = read_run(w, address, bytes, count);
	odess_lock(&vol->lock);
	tables->loading_run = false;

	tables->misses += good;
	if (good == count)
		expect_leaf_after(tables, tables->run[count - 1]->id);
	else
		tables->single_loads = count - good;
	for (i = 0; i < count; i++)
		odess_page_end_load(tables, tables->run[i], i < good);
	return -EAGAIN;
}

int odess_page_load(struct odess_worker *w, struct odess_page *parent, struct odess_page_id id)
{
	struct odess_tables *tables = &w->vol->tables;
	struct odess_disk_pointer pointer = *odess_pointer_in(tables, parent, id);
	struct odess_page *page;
	int r;

	if (tables->single_loads)
		tables->single_loads--;
	else if (is_expected(tables, id) && !tables->loading_run)
		return load_run(w, parent, id);
	page = odess_page_begin_load(tables, parent, id);
	if (!page)
		return -ENOMEM;
	tables->misses++;
	expect_leaf_after(tables, id);

	odess_unlock(&w->vol->lock);
	r = odess_table_read_copy(w, id, &pointer, 0, page->data);
	if (r && odess_page_copies(id) > 1) {
		int mirror = odess_table_read_copy(w, id, &pointer, 1, page->data);

		/* A page is only called damaged if no later attempt could read it. */
		r = mirror == -EUCLEAN ? r : mirror;
	}
	odess_lock(&w->vol->lock);

	odess_page_end_load(tables, page, !r);
	return r ?: -EAGAIN;
}
