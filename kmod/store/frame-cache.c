// SPDX-License-Identifier: GPL-2.0
#include "store/frame-cache.h"

void odess_decoded_fill(struct odess_decoded *decoded, u64 address, const struct odess_frame *frame,
			const u8 *content)
{
	unsigned int i;

	decoded->address = address;
	decoded->content = content;
	decoded->nr_records = frame->nr_records;
	decoded->offsets[0] = 0;
	for (i = 0; i < frame->nr_records; i++) {
		decoded->ids[i] = frame->records[i].id;
		decoded->offsets[i + 1] = decoded->offsets[i] + frame->records[i].size;
	}
}

const u8 *odess_decoded_find(const struct odess_decoded *decoded, u64 id, u32 *bytes)
{
	unsigned int i;

	for (i = 0; i < decoded->nr_records; i++) {
		if (decoded->ids[i] == id) {
			*bytes = decoded->offsets[i + 1] - decoded->offsets[i];
			return decoded->content + decoded->offsets[i];
		}
	}
	return NULL;
}

void odess_frame_cache_setup(struct odess_frame_cache *cache, const u32 *nr_frames)
{
	unsigned int size;
	size_t i;

	odess_mutex_init(&cache->lock);
	for (size = 0; size < ODESS_NR_FRAME_SIZES; size++) {
		INIT_LIST_HEAD(&cache->idle[size]);
		for (i = 0; i < nr_frames[size]; i++) {
			struct odess_cached_frame *frame = &cache->frames[cache->nr_frames++];

			frame->size = size;
			frame->buffer = cache->memory[size] + i * ODESS_FRAME_SLOT_BYTES(size);
			list_add_tail(&frame->list, &cache->idle[size]);
		}
	}
}

/* The link that leads to the frame at @address, or that ends its chain. */
static struct odess_cached_frame **link_to(struct odess_frame_cache *cache, u64 address)
{
	u64 hash = (address * 0x9e3779b97f4a7c15ULL) >> 32;
	struct odess_cached_frame **link = &cache->buckets[hash * cache->nr_frames >> 32];

	odess_assert_held(&cache->lock);
	while (*link && (*link)->decoded.address != address)
		link = &(*link)->hash_next;
	return link;
}

static void unhash(struct odess_frame_cache *cache, struct odess_cached_frame *frame)
{
	if (!frame || !frame->hashed)
		return;
	*link_to(cache, frame->decoded.address) = frame->hash_next;
	frame->hashed = false;
}

void odess_frame_cache_clear(struct odess_frame_cache *cache)
{
	u32 i;

	odess_lock(&cache->lock);
	for (i = 0; i < cache->nr_frames; i++)
		unhash(cache, &cache->frames[i]);
	odess_unlock(&cache->lock);
}

bool odess_frame_is_cached(struct odess_frame_cache *cache, u64 address)
{
	return *link_to(cache, address);
}

struct odess_cached_frame *odess_frame_get(struct odess_frame_cache *cache, u64 address, u64 id)
{
	struct odess_cached_frame *frame = *link_to(cache, address);
	u32 bytes;

	if (!frame || !odess_decoded_find(&frame->decoded, id, &bytes))
		return NULL;
	if (!frame->users++)
		list_del_init(&frame->list);
	return frame;
}

struct odess_cached_frame *odess_frame_take(struct odess_frame_cache *cache, u32 content_bytes)
{
	struct list_head *idle = &cache->idle[content_bytes > ODESS_FRAME_SLOT_BYTES(0)];
	struct odess_cached_frame *frame = list_first_entry(idle, struct odess_cached_frame, list);

	list_del_init(&frame->list);
	unhash(cache, frame);
	frame->users = 1;
	return frame;
}

void odess_frame_publish(struct odess_frame_cache *cache, struct odess_cached_frame *frame)
{
	unhash(cache, *link_to(cache, frame->decoded.address));
	frame->hash_next = NULL;
	frame->hashed = true;
	*link_to(cache, frame->decoded.address) = frame;
}

void odess_frame_put(struct odess_frame_cache *cache, struct odess_cached_frame *frame)
{
	if (frame && !--frame->users)
		list_add_tail(&frame->list, &cache->idle[frame->size]);
}
