// SPDX-License-Identifier: GPL-2.0
#include "store/frame.h"
#include "reduce/varint.h"
#include "store/item.h"

#define BASES_BITS 2

static_assert(ODESS_FRAME_MAX_CONTENT <= ODESS_CODEC_MAX_INPUT);
static_assert(ODESS_FRAME_MAX_CONTENT + ODESS_FRAME_MAX_RECORDS * ODESS_RECORD_OVERHEAD <=
	      ODESS_FRAME_MAX_BYTES);

u8 odess_codec_for_option(u64 compression)
{
	if (compression > ODESS_COMPRESS_ZSTD)
		return ODESS_CODEC_ZSTD + (compression - ODESS_COMPRESS_ZSTD);
	return compression == ODESS_COMPRESS_LZ4 ? ODESS_CODEC_LZ4 : ODESS_CODEC_NONE;
}

u32 odess_frame_limit(u8 codec)
{
	if (codec < ODESS_CODEC_ZSTD)
		return ODESS_BLOCK_SIZE;
	/* Whoever asks for a higher level wants space more than speed. */
	if (codec > ODESS_CODEC_ZSTD + 1)
		return ODESS_FRAME_MAX_CONTENT;
	return 2 * ODESS_BLOCK_SIZE;
}

/* Costs are never 0 and add up to @bytes exactly, so a segment's live bytes can reach 0. */
static void share_cost(struct odess_frame *frame, u32 bytes)
{
	u32 shared = bytes - frame->nr_records;
	u32 content = 0, charged = 0;
	unsigned int i;

	for (i = 0; i < frame->nr_records; i++) {
		struct odess_record *record = &frame->records[i];
		u32 due;

		content += record->size;
		due = shared * content / frame->content_bytes;
		record->cost = 1 + due - charged;
		charged = due;
	}
}

static u8 *put_directory(const struct odess_frame *frame, u8 *at)
{
	u64 id = 0, home = 0, base = 0;
	unsigned int i, b;

	*at++ = frame->nr_records;
	for (i = 0; i < frame->nr_records; i++) {
		const struct odess_record *record = &frame->records[i];
		u32 delta_bytes = record->nr_bases ? record->size : 0;

		at = odess_put_step(at, &id, record->id);
		at = odess_put_step(at, &home, record->home);
		put_unaligned_le64(record->fingerprint, at);
		at = odess_put_varint(at + 8, delta_bytes << BASES_BITS | record->nr_bases);
		for (b = 0; b < record->nr_bases; b++)
			at = odess_put_step(at, &base, record->bases[b]);
	}
	return at;
}

static u32 compress(const u8 *content, u32 bytes, u8 codec, struct odess_codec *workspace, u8 *out)
{
	/* A smaller gain is not worth decoding for. */
	u32 room = bytes - bytes / 64 - 1;

	if (codec == ODESS_CODEC_NONE)
		return 0;
	if (codec == ODESS_CODEC_LZ4)
		return odess_lz4_compress(workspace, content, bytes, out, room);
	return odess_zstd_compress(workspace, codec - ODESS_CODEC_ZSTD, content, bytes, out, room);
}

u32 odess_frame_build(struct odess_frame *frame, const u8 *content, u8 codec,
		      struct odess_codec *workspace, u64 salt, u8 *out)
{
	u8 *payload = put_directory(frame, out + sizeof(struct odess_disk_item));
	u32 bytes = compress(content, frame->content_bytes, codec, workspace, payload);

	if (!bytes) {
		codec = ODESS_CODEC_NONE;
		bytes = frame->content_bytes;
		memcpy(payload, content, bytes);
	}
	bytes += payload - out;
	odess_item_seal(out, bytes, ODESS_ITEM_FRAME, codec, salt);
	share_cost(frame, bytes);
	return bytes;
}

static bool is_valid_id(u64 id)
{
	return odess_is_chunk(id) && id < ODESS_CHUNK_LIMIT;
}

static bool get_bases(struct odess_reader *reader, struct odess_record *record, u64 *base)
{
	u64 shape = odess_get_varint(reader);
	u64 size = shape >> BASES_BITS;
	unsigned int b;

	record->nr_bases = shape & (BIT(BASES_BITS) - 1);
	record->size = record->nr_bases ? size : ODESS_BLOCK_SIZE;
	if (record->nr_bases > ODESS_MAX_BASES || size >= ODESS_BLOCK_SIZE ||
	    !size != !record->nr_bases)
		return false;

	for (b = 0; b < record->nr_bases; b++) {
		record->bases[b] = odess_get_step(reader, base);
		if (!is_valid_id(*base) || *base == record->id)
			return false;
	}
	return true;
}

static bool get_directory(struct odess_reader *reader, struct odess_frame *frame)
{
	u64 count = odess_get_varint(reader);
	u64 id = 0, home = 0, base = 0;

	if (!count || count > ODESS_FRAME_MAX_RECORDS)
		return false;

	odess_frame_clear(frame);
	while (count--) {
		struct odess_record *record = &frame->records[frame->nr_records++];

		record->id = odess_get_step(reader, &id);
		record->home = odess_get_step(reader, &home);
		record->fingerprint = odess_get_le64(reader);
		if (!is_valid_id(id) || !get_bases(reader, record, &base))
			return false;
		frame->content_bytes += record->size;
	}
	return !reader->bad && frame->content_bytes <= ODESS_FRAME_MAX_CONTENT;
}

static bool payload_fits(const struct odess_frame *frame)
{
	if (frame->codec == ODESS_CODEC_NONE)
		return frame->payload_bytes == frame->content_bytes;
	return frame->payload_bytes < frame->content_bytes &&
	       (frame->codec == ODESS_CODEC_LZ4 ||
		(frame->codec > ODESS_CODEC_ZSTD &&
		 frame->codec <= ODESS_CODEC_ZSTD + ODESS_ZSTD_MAX_LEVEL));
}

int odess_frame_parse(struct odess_frame *frame, const void *item)
{
	const struct odess_disk_item *header = item;
	u32 bytes = odess_item_bytes(item);
	struct odess_reader reader = {
		.at = (const u8 *)(header + 1),
		.end = (const u8 *)item + bytes,
	};

	if (header->type != ODESS_ITEM_FRAME || !get_directory(&reader, frame))
		return -EUCLEAN;

	frame->codec = header->codec;
	frame->payload = reader.at;
	frame->payload_bytes = reader.end - reader.at;
	if (!payload_fits(frame) ||
	    bytes - frame->payload_bytes > frame->nr_records * ODESS_RECORD_OVERHEAD)
		return -EUCLEAN;

	share_cost(frame, bytes);
	return 0;
}

int odess_frame_decode(const struct odess_frame *frame, struct odess_codec *workspace, u8 *content)
{
	size_t bytes = frame->content_bytes;

	if (frame->codec == ODESS_CODEC_NONE)
		memcpy(content, frame->payload, bytes);
	else if (frame->codec == ODESS_CODEC_LZ4)
		bytes = odess_lz4_decompress(frame->payload, frame->payload_bytes, content, bytes);
	else
		bytes = odess_zstd_decompress(workspace, frame->payload, frame->payload_bytes,
					      content, bytes);
	return bytes == frame->content_bytes ? 0 : -EUCLEAN;
}
