// SPDX-License-Identifier: GPL-2.0
#include "store/volume.h"

/* Bounds one call of odess_find_data(). */
#define MAX_RUN_BLOCKS (ODESS_MAX_RUN_BYTES / ODESS_BLOCK_SIZE)

static const u8 zero_block[ODESS_BLOCK_SIZE] __aligned(8);

int odess_check_range(struct odess_volume *vol, u64 offset, u64 bytes)
{
	u64 size = READ_ONCE(vol->logical_bytes);

	if ((offset | bytes) % ODESS_SECTOR_SIZE || offset > size || bytes > size - offset)
		return -EINVAL;
	return 0;
}

/* In one pass, or a chunk that was overwritten and reaped meanwhile would seem lost. */
static int resolve_block(struct odess_worker *w, u64 block, struct odess_recipe *recipe)
{
	int r = odess_map_get(w, block, &recipe->record.id);

	if (r || !odess_is_chunk(recipe->record.id))
		return r ?: recipe->record.id == ODESS_LOST ? -EIO : 0;
	r = odess_fetch_resolve(w, recipe->record.id, recipe);
	return r == -ENOENT ? odess_damage(w->vol) : r;
}

static int verified_block(struct odess_worker *w, const struct odess_recipe *recipe,
			  const u8 **data)
{
	int r;

	*data = zero_block;
	if (!odess_is_chunk(recipe->record.id))
		return 0;
	r = odess_fetch_block(w, recipe, data);
	if (!r && odess_fingerprint(w->vol, *data) != recipe->fingerprint)
		return odess_damage(w->vol);
	return r;
}

static int resolve_chunk(struct odess_worker *w, u64 id, struct odess_recipe *recipe)
{
	struct odess_disk_chunk chunk;
	int r = odess_chunk_get(w, id, &chunk);

	recipe->record.id = ODESS_UNMAPPED;
	if (r)
		return r == -ENOENT ? 0 : r;
	return odess_fetch_resolve(w, id, recipe);
}

/* The numbers to read are @first plus each of @steps, or plus 0, 1, 2... if that is NULL. */
static int read_all(struct odess_worker *w, u64 first, const u64 *steps, u64 mask,
		    int (*resolve)(struct odess_worker *w, u64 n, struct odess_recipe *recipe),
		    odess_block_fn fn, void *context)
{
	struct odess_recipe *recipes = w->batch.recipes;
	int errors[ODESS_BATCH_BLOCKS];
	unsigned int i;
	int r = 0;

	odess_fetch_begin(w);
	odess_for_each_slot(i, mask)
		errors[i] = odess_retry(resolve(w, first + (steps ? steps[i] : i), &recipes[i]));
	odess_unlock(&w->vol->lock);

	odess_for_each_slot(i, mask) {
		const u8 *data = NULL;
		int error = errors[i] ?: verified_block(w, &recipes[i], &data);

		r = fn(context, first + (steps ? steps[i] : i), recipes[i].record.id, data, error);
		if (r)
			break;
	}

	odess_fetch_release(w);
	odess_yield();
	odess_lock(&w->vol->lock);
	odess_fetch_end(w);
	return r;
}

int odess_read_blocks(struct odess_worker *w, u64 first, u64 mask, odess_block_fn fn, void *context)
{
	return read_all(w, first, NULL, mask, resolve_block, fn, context);
}

static int pass_error(void *context, u64 block, u64 id, const u8 *data, int error)
{
	return error;
}

int odess_verify_chunks(struct odess_worker *w, u64 first, u32 count)
{
	return read_all(w, first, NULL, odess_first_bits(count), resolve_chunk, pass_error, NULL);
}

static int copy_out(void *context, u64 block, u64 id, const u8 *data, int error)
{
	const struct odess_request *request = context;
	u64 start = max(request->offset, block * ODESS_BLOCK_SIZE);
	u64 end = min(request->offset + request->bytes, (block + 1) * ODESS_BLOCK_SIZE);

	if (!error)
		request->copy(request->context, start, (u8 *)data + start % ODESS_BLOCK_SIZE,
			      end - start);
	return error;
}

static int read_window(struct odess_worker *w, struct odess_request *window)
{
	return odess_read_blocks(w, window->offset / ODESS_BLOCK_SIZE,
				 odess_first_bits(odess_request_blocks(window)), copy_out, window);
}

int odess_serve(struct odess_volume *vol, const struct odess_request *request,
		int (*serve_window)(struct odess_worker *w, struct odess_request *window))
{
	struct odess_request window = *request;
	u64 end = request->offset + request->bytes;
	int r = odess_check_range(vol, request->offset, request->bytes);

	for (; !r && window.offset < end; window.offset += window.bytes) {
		struct odess_worker *w;

		window.bytes = min(end, round_up(window.offset + 1, ODESS_BATCH_BYTES)) -
			       window.offset;
		odess_lock(&vol->lock);
		w = odess_worker_get(vol);
		r = serve_window(w, &window);
		odess_worker_put(w);
		odess_unlock(&vol->lock);
	}
	return odess_public_error(r);
}

int odess_read(struct odess_volume *vol, u64 offset, u64 bytes, odess_copy_fn copy, void *context)
{
	struct odess_request request = {
		.offset = offset,
		.bytes = bytes,
		.copy = copy,
		.context = context,
	};

	odess_count(vol, read_bytes, bytes);
	return odess_serve(vol, &request, read_window);
}

int odess_read_scattered(struct odess_volume *vol, const u64 *blocks, unsigned int count,
			 odess_copy_fn copy, void *context)
{
	struct odess_request whole = {
		.bytes = READ_ONCE(vol->logical_bytes),
		.copy = copy,
		.context = context,
	};
	struct odess_worker *w;
	unsigned int i;
	int r;

	if (count > ODESS_BATCH_BLOCKS)
		return -EINVAL;
	for (i = 0; i < count; i++)
		if (blocks[i] >= whole.bytes / ODESS_BLOCK_SIZE)
			return -EINVAL;
	odess_count(vol, read_bytes, count * ODESS_BLOCK_SIZE);

	odess_lock(&vol->lock);
	w = odess_worker_get(vol);
	r = read_all(w, 0, blocks, odess_first_bits(count), resolve_block, copy_out, &whole);
	odess_worker_put(w);
	odess_unlock(&vol->lock);
	return odess_public_error(r);
}

static void copy_to_flat(void *context, u64 offset, void *buffer, size_t bytes)
{
	const struct odess_flat *flat = context;

	memcpy(flat->buffer + (offset - flat->offset), buffer, bytes);
}

int odess_pread(struct odess_volume *vol, void *buffer, u64 bytes, u64 offset)
{
	struct odess_flat flat = { .buffer = buffer, .offset = offset };

	return odess_read(vol, offset, bytes, copy_to_flat, &flat);
}

/* Moves @block, within its leaf, past the entries that are (@wanted) or are not at least @lowest. */
static int skip_entries(struct odess_worker *w, u64 *block, u64 end, u64 lowest, bool wanted)
{
	const __le64 *entry;
	int r = odess_table_get(w, ODESS_TABLE_MAP, *block, (const void **)&entry);

	end = min(end, round_up(*block + 1, ODESS_MAP_PER_PAGE));
	for (; !r && *block < end && (le64_to_cpu(*entry) >= lowest) == wanted; entry++)
		++*block;
	return r;
}

int odess_map_next(struct odess_worker *w, u64 *block, u64 end, bool data_only, u64 *resume)
{
	struct odess_search search = {
		.table = ODESS_TABLE_MAP,
		.end = DIV_ROUND_UP(end, ODESS_MAP_PER_PAGE),
		.max_rank = data_only ? ODESS_RANK_FIRST : ODESS_RANK_LAST,
		.into_lost = !data_only,
	};

	while (*block < end) {
		int r;

		search.leaf = *block / ODESS_MAP_PER_PAGE;
		r = odess_table_find(w, &search);
		if (r == -ENOENT)
			break;
		*block = max(*block, search.leaf * ODESS_MAP_PER_PAGE);
		*resume = min(end, search.resume * ODESS_MAP_PER_PAGE);
		if (!r)
			r = odess_retry(skip_entries(w, block, end,
						     data_only ? ODESS_LOST : ODESS_ZERO, false));
		if (r || *block < min(end, (search.leaf + 1) * ODESS_MAP_PER_PAGE))
			return r;
	}
	return -ENOENT;
}

static u64 end_of_run(struct odess_worker *w, u64 block, u64 end)
{
	u64 before;

	end = min(end, block + MAX_RUN_BLOCKS);
	do {
		before = block;
	} while (!odess_retry(skip_entries(w, &block, end, ODESS_LOST, true)) && block > before &&
		 block < end && block % ODESS_MAP_PER_PAGE == 0);
	return block;
}

int odess_find_data(struct odess_volume *vol, u64 offset, u64 bytes, struct odess_range *found)
{
	u64 block = offset / ODESS_BLOCK_SIZE, end = DIV_ROUND_UP(offset + bytes, ODESS_BLOCK_SIZE);
	int r = odess_check_range(vol, offset, bytes);
	struct odess_worker *w;
	u64 stop = end;

	*found = (struct odess_range){ .offset = offset + bytes };
	if (r || !bytes)
		return r;

	odess_lock(&vol->lock);
	w = odess_worker_get(vol);
	/* Where the map cannot be read there may be data, and reading it tells the caller more. */
	r = odess_map_next(w, &block, end, true, &stop);
	if (!r)
		stop = max(block + 1, end_of_run(w, block, end));
	odess_worker_put(w);
	odess_unlock(&vol->lock);

	if (r != -ENOENT) {
		found->offset = max(offset, block * ODESS_BLOCK_SIZE);
		found->bytes = min(offset + bytes, stop * ODESS_BLOCK_SIZE) - found->offset;
	}
	return 0;
}
