/* SPDX-License-Identifier: GPL-2.0 */
/* Frames: a few records, compressed together, and a directory that says what they are. */
#ifndef ODESS_FRAME_H
#define ODESS_FRAME_H

#include "store/format.h"

/* The most that a frame can add to its content, for each record. */
#define ODESS_RECORD_OVERHEAD 64U

/* One chunk: a whole block, or a delta against its bases. */
struct odess_record {
	u64 id;
	u64 home;
	/* xxh64 of the block. */
	u64 fingerprint;
	u64 bases[ODESS_MAX_BASES];
	/* Length before compression, and share of the frame after it. */
	u16 size;
	u16 cost;
	u8 nr_bases;
};

struct odess_frame {
	struct odess_record records[ODESS_FRAME_MAX_RECORDS];
	unsigned int nr_records;
	u32 content_bytes;
	/* These three are set by odess_frame_parse(). */
	u8 codec;
	const u8 *payload;
	u32 payload_bytes;
};

static inline void odess_frame_clear(struct odess_frame *frame)
{
	frame->nr_records = 0;
	frame->content_bytes = 0;
}

static inline bool odess_frame_has_room(const struct odess_frame *frame, u32 size, u32 limit)
{
	return frame->nr_records < ODESS_FRAME_MAX_RECORDS && frame->content_bytes + size <= limit;
}

static inline void odess_frame_add(struct odess_frame *frame, const struct odess_record *record)
{
	frame->records[frame->nr_records++] = *record;
	frame->content_bytes += record->size;
}

/* The codec for a value of ODESS_OPT_COMPRESSION. */
u8 odess_codec_for_option(u64 compression);
/* How much content a frame should take: more compresses better, and makes reads slower. */
u32 odess_frame_limit(u8 codec);

/*
 * Writes the sealed frame to @out, which has room for the content and the overhead, and sets the
 * records' costs. Content that @codec hardly shrinks is stored as it is. Returns the length.
 */
u32 odess_frame_build(struct odess_frame *frame, const u8 *content, u8 codec,
		      struct odess_codec *workspace, u64 salt, u8 *out);

/* Reads the directory of an item whose checksum is good. Returns 0 or -EUCLEAN. */
int odess_frame_parse(struct odess_frame *frame, const void *item);
int odess_frame_decode(const struct odess_frame *frame, struct odess_codec *workspace, u8 *content);

#endif
