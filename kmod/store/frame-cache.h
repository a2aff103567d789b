/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Frames that were decoded lately, by address. An address may have been reused since, but chunk
 * ids never are: whatever record a cached frame has under an id is that chunk's.
 */
#ifndef ODESS_FRAME_CACHE_H
#define ODESS_FRAME_CACHE_H

#include "store/frame.h"

/* Half the largest frame, which most are, and the whole. */
#define ODESS_NR_FRAME_SIZES 2
#define ODESS_FRAME_SLOT_BYTES(size) (ODESS_FRAME_MAX_CONTENT / 2 << (size))

struct odess_decoded {
	u64 address;
	const u8 *content;
	unsigned int nr_records;
	u64 ids[ODESS_FRAME_MAX_RECORDS];
	u16 offsets[ODESS_FRAME_MAX_RECORDS + 1];
};

struct odess_cached_frame {
	struct odess_decoded decoded;
	u8 *buffer;
	u8 size;
	bool hashed;
	u32 users;
	struct odess_cached_frame *hash_next;
	/* On an idle list while it has no users. */
	struct list_head list;
};

struct odess_frame_cache {
	struct odess_mutex lock;
	struct odess_cached_frame *frames;
	u32 nr_frames;
	/* As many as there are frames. */
	struct odess_cached_frame **buckets;
	u8 *memory[ODESS_NR_FRAME_SIZES];
	struct list_head idle[ODESS_NR_FRAME_SIZES];
};

void odess_decoded_fill(struct odess_decoded *decoded, u64 address, const struct odess_frame *frame,
			const u8 *content);
/* Returns NULL if the frame has no such record. */
const u8 *odess_decoded_find(const struct odess_decoded *decoded, u64 id, u32 *bytes);

/* Each size needs more frames than there are workers, as each worker may hold one. */
void odess_frame_cache_setup(struct odess_frame_cache *cache, const u32 *nr_frames);
/* Makes all later reads go to the device. */
void odess_frame_cache_clear(struct odess_frame_cache *cache);

/* The rest is called with the cache's lock held. */
bool odess_frame_is_cached(struct odess_frame_cache *cache, u64 address);
/* The frame at @address if it has the chunk @id, else NULL. */
struct odess_cached_frame *odess_frame_get(struct odess_frame_cache *cache, u64 address, u64 id);
/* A frame to decode into, which others see once it is published. */
struct odess_cached_frame *odess_frame_take(struct odess_frame_cache *cache, u32 content_bytes);
void odess_frame_publish(struct odess_frame_cache *cache, struct odess_cached_frame *frame);
void odess_frame_put(struct odess_frame_cache *cache, struct odess_cached_frame *frame);

#endif
