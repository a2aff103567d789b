/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Getting the content of chunks. A worker begins a fetch, resolves the chunks that it will want,
 * takes them one by one and ends the fetch. The first that needs the device reads the others
 * too, so that their latencies overlap. No segment is reused while a fetch may still read it.
 */
#ifndef ODESS_FETCH_H
#define ODESS_FETCH_H

#include "store/frame-cache.h"

struct odess_worker;

#define ODESS_STAGE_BYTES (ODESS_BATCH_BYTES + 32768U)
#define ODESS_MAX_WANTS (4 * ODESS_BATCH_BLOCKS)
#define ODESS_MAX_EXTENTS 32U

static inline struct odess_place odess_place_of(u64 id, const struct odess_disk_chunk *chunk)
{
	return (struct odess_place){
		.id = id,
		.address = le64_to_cpu(chunk->address),
		.bytes = le16_to_cpu(chunk->frame_bytes),
	};
}

/* All that is needed to rebuild a block. */
struct odess_recipe {
	struct odess_place record;
	struct odess_place bases[ODESS_MAX_BASES];
	u64 fingerprint;
	u8 nr_bases;
};

/* A frame that will be needed. */
struct odess_want {
	u64 address;
	u32 bytes;
	/* Its bytes, while they are in the stage. */
	const u8 *staged;
	/* The extent that brings it, counted from 1, during a round of reads. */
	u8 extent;
	bool served;
	/* How many of its records are wanted, and whether the frame may be wanted again later. */
	u8 uses;
	bool keep;
};

/* One read, of frames that lie close together. */
struct odess_extent {
	u64 start;
	u64 end;
	u8 *buffer;
	struct odess_io io;
	int result;
};

struct odess_fetch {
	/* The epoch in which it began, or 0; under the volume's lock. */
	u64 epoch;
	/* One more for a frame that was not announced. */
	struct odess_want wants[ODESS_MAX_WANTS + 1];
	unsigned int nr_wants;
	struct odess_extent extents[ODESS_MAX_EXTENTS];
	unsigned int nr_extents;
	/* The frame last used: @plain, or the one in @cached. */
	const struct odess_decoded *held;
	struct odess_cached_frame *cached;
	struct odess_decoded plain;
};

struct odess_readers {
	u64 epoch;
	bool draining;
	struct odess_cond drained;
};

/* With the volume's lock held. A fetch must not wait for anything but pages and the device. */
void odess_fetch_begin(struct odess_worker *w);
void odess_fetch_end(struct odess_worker *w);
/* May return -EAGAIN, as table.h; -ENOENT if there is no such chunk. */
int odess_fetch_resolve(struct odess_worker *w, u64 id, struct odess_recipe *recipe);
/* Announces the frame of a base that was looked up during this fetch. */
void odess_fetch_want_base(struct odess_worker *w, const struct odess_place *place);
/* For the holder of the role: waits for the fetches that have begun. */
void odess_readers_drain(struct odess_volume *vol);

/* Without the lock. @block is valid until the next call, and not compared with a fingerprint. */
int odess_fetch_whole(struct odess_worker *w, const struct odess_place *place, const u8 **block);
int odess_fetch_block(struct odess_worker *w, const struct odess_recipe *recipe, const u8 **block);
/* Decodes the frame that was parsed into the worker's own, and counts a failure. */
int odess_decode_frame(struct odess_worker *w, u8 *content);
/* Lets go of the frame last used; due before odess_fetch_end(). */
void odess_fetch_release(struct odess_worker *w);

#endif
