// SPDX-License-Identifier: GPL-2.0
#include <err.h>

#include "../bench/clock.h"
#include "pipeline.h"
#include "reduce/content.h"

#define READ_BYTES (256 * 1024)

/* A cut is unlikely before NORMAL_CHUNK and likely after it, for a mean near 8 KiB. */
#define MIN_CHUNK 2048
#define NORMAL_CHUNK 6656

static size_t content_defined_cut(const u8 *data, size_t bytes)
{
	size_t at = MIN_CHUNK, end = min_t(size_t, bytes, MAX_CHUNK);
	u32 hash = 0;

	for (; at < min_t(size_t, end, NORMAL_CHUNK); at++) {
		hash = (hash << 1) + gear_table[data[at]];
		if (hash < BIT(32 - 15))
			return at + 1;
	}
	for (; at < end; at++) {
		hash = (hash << 1) + gear_table[data[at]];
		if (hash < BIT(32 - 11))
			return at + 1;
	}
	return end;
}

static size_t max_chunks(const struct input *input)
{
	return input->bytes / MIN_CHUNK + input->nr_extents + 1;
}

static const u8 *join_bases(const struct archive *archive, const u32 bases[ODESS_MAX_BASES],
			    u8 buffer[ODESS_DELTA_MAX_BYTES], size_t *bytes)
{
	*bytes = archive->chunks[bases[0]].bytes;
	if (!bases[1])
		return archive->log + archive->chunks[bases[0]].log_offset;

	*bytes = 0;
	for (int i = 0; i < ODESS_MAX_BASES; i++) {
		const struct chunk *base = &archive->chunks[bases[i]];

		memcpy(buffer + *bytes, archive->log + base->log_offset, base->bytes);
		*bytes += base->bytes;
	}
	return buffer;
}

const u8 *archive_chunk(const struct archive *archive, u32 id, u8 buffer[MAX_CHUNK])
{
	const struct chunk *chunk = &archive->chunks[id];
	const u8 *record = archive->log + chunk->log_offset, *base;
	u8 joined[ODESS_DELTA_MAX_BYTES];
	size_t base_bytes;

	if (!chunk->bases[0])
		return record;
	base = join_bases(archive, chunk->bases, joined, &base_bytes);
	if (odess_delta_decode(base, base_bytes, record, chunk->record_bytes, buffer, chunk->bytes))
		return NULL;
	return buffer;
}

size_t archive_encode(struct archive *archive, const u32 bases[ODESS_MAX_BASES], const u8 *data,
		      size_t bytes, u8 *delta, size_t room)
{
	u8 joined[ODESS_DELTA_MAX_BYTES];
	size_t base_bytes;
	const u8 *base = join_bases(archive, bases, joined, &base_bytes);

	return odess_delta_encode(&archive->choice.coder, base, base_bytes, data, bytes, delta,
				  room);
}

static bool chunk_equals(const struct archive *archive, u32 id, const u8 *data, size_t bytes)
{
	u8 buffer[MAX_CHUNK];
	const u8 *content;

	if (archive->chunks[id].bytes != bytes)
		return false;
	content = archive_chunk(archive, id, buffer);
	return content && !memcmp(content, data, bytes);
}

static void store_whole(struct archive *archive, struct chunk *chunk, const u8 *data)
{
	memcpy(archive->log + chunk->log_offset, data, chunk->bytes);
	chunk->record_bytes = chunk->bytes;
	for (int i = 0; i < FEATURES; i++)
		if (chunk->keys[i])
			odess_index_add(&archive->index, ODESS_HINT_FEATURE, chunk->keys[i],
					chunk - archive->chunks);
}

static u32 store_unique(struct archive *archive, const u8 *data, size_t bytes)
{
	struct chunk *chunk = &archive->chunks[archive->next_id];
	const struct detector *detector = archive->method->detector;

	*chunk = (struct chunk){
		.log_offset = archive->log_bytes,
		.home = archive->recipe_length,
		.bytes = bytes,
	};
	if (detector)
		detector_keys(detector, data, bytes, chunk->keys);
	if (detector && store_as_delta(archive, chunk, data)) {
		archive->distance = archive->chunks[chunk->bases[0]].home - chunk->home;
	} else {
		store_whole(archive, chunk, data);
		archive->distance = 0;
	}
	archive->log_bytes += chunk->record_bytes;
	archive->unique_bytes += bytes;
	return archive->next_id++;
}

static void store(struct archive *archive, const u8 *data, size_t bytes)
{
	u64 hash = xxh64(data, bytes, 0);
	u32 id = odess_index_find(&archive->index, ODESS_HINT_FINGERPRINT, hash, archive->next_id);

	if (id && chunk_equals(archive, id, data, bytes)) {
		archive->distance = archive->chunks[id].home - archive->recipe_length;
	} else {
		id = store_unique(archive, data, bytes);
		odess_index_add(&archive->index, ODESS_HINT_FINGERPRINT, hash, id);
	}
	archive->recipe[archive->recipe_length++] = id;
}

static void store_extent(struct archive *archive, const struct extent *extent)
{
	static u8 buffer[READ_BYTES] __aligned(BLOCK);
	bool fixed = archive->chunking == FIXED_BLOCKS;

	for (u64 offset = 0; offset < extent->bytes;) {
		size_t bytes = min_t(u64, extent->bytes - offset, READ_BYTES), at = 0;
		/* A cut must not depend on where a read ends. */
		size_t margin = fixed || offset + bytes == extent->bytes ? 0 : MAX_CHUNK;

		input_read(extent, offset, buffer, bytes);
		while (at + margin < bytes) {
			size_t length = fixed ? min_t(size_t, bytes - at, BLOCK) :
						content_defined_cut(buffer + at, bytes - at);

			store(archive, buffer + at, length);
			at += length;
		}
		offset += at;
	}
}

static u8 *shared_log(size_t bytes)
{
	static size_t reserved;
	static u8 *log;

	if (bytes > reserved) {
		if (log)
			release(log, reserved);
		log = reserve(bytes);
		reserved = bytes;
	}
	return log;
}

void archive_write(struct archive *archive, const struct input *input, const struct method *method,
		   enum chunking chunking)
{
	/* Roomy, so that no detector is held back by it. */
	u64 index_bytes = BLOCK + input->bytes / 32;
	double start;

	*archive = (struct archive){
		.input = input,
		.method = method,
		.chunking = chunking,
		.log = shared_log(input->bytes + MAX_CHUNK),
		.chunks = reserve(max_chunks(input) * sizeof(struct chunk)),
		.recipe = reserve(max_chunks(input) * sizeof(u32)),
		.next_id = 1,
	};
	if (odess_index_init(&archive->index, index_bytes, ODESS_KEEP_SAMPLE))
		errx(1, "no memory for an index of %.0f MiB", index_bytes / MIB);

	start = cpu_seconds();
	for (size_t i = 0; i < input->nr_extents; i++)
		store_extent(archive, &input->extents[i]);
	archive->seconds = cpu_seconds() - start;
}

bool archive_restores(const struct archive *archive)
{
	const u32 *id = archive->recipe, *end = id + archive->recipe_length;
	u8 original[MAX_CHUNK];

	for (size_t i = 0; i < archive->input->nr_extents; i++) {
		const struct extent *extent = &archive->input->extents[i];

		for (u64 offset = 0; offset < extent->bytes;
		     offset += archive->chunks[*id++].bytes) {
			if (id == end || archive->chunks[*id].bytes > extent->bytes - offset)
				return false;
			input_read(extent, offset, original, archive->chunks[*id].bytes);
			if (!chunk_equals(archive, *id, original, archive->chunks[*id].bytes))
				return false;
		}
	}
	return id == end;
}

void archive_free(struct archive *archive)
{
	odess_index_destroy(&archive->index);
	release(archive->chunks, max_chunks(archive->input) * sizeof(struct chunk));
	release(archive->recipe, max_chunks(archive->input) * sizeof(u32));
}

size_t compressed_size(const u8 *data, size_t bytes)
{
	static struct odess_codec *codec;
	u8 out[ODESS_CODEC_MAX_INPUT];

	codec = codec ?: odess_codec_create();
	if (!codec)
		errx(1, "no memory for zstd");
	return odess_zstd_compress(codec, 1, data, bytes, out, bytes) ?: bytes;
}

u64 archive_compressed_bytes(const struct archive *archive)
{
	u8 frames[2][ODESS_CODEC_MAX_INPUT];
	size_t used[2] = {};
	u64 total = 0;

	for (u32 id = 1; id < archive->next_id; id++) {
		const struct chunk *chunk = &archive->chunks[id];
		bool kind = chunk->bases[0];

		if (used[kind] + chunk->record_bytes > sizeof(frames[kind])) {
			total += compressed_size(frames[kind], used[kind]);
			used[kind] = 0;
		}
		memcpy(frames[kind] + used[kind], archive->log + chunk->log_offset,
		       chunk->record_bytes);
		used[kind] += chunk->record_bytes;
	}
	return total + compressed_size(frames[0], used[0]) + compressed_size(frames[1], used[1]);
}
