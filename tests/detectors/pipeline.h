/* SPDX-License-Identifier: GPL-2.0 */
/* The paper's system: read, chunk, hash, dedup with delta, and write to a log in memory. */
#ifndef PIPELINE_H
#define PIPELINE_H

#include "detectors.h"
#include "input.h"
#include "reduce/choice.h"
#include "reduce/index.h"

#define MAX_CHUNK (ODESS_DELTA_MAX_BYTES / ODESS_MAX_BASES)

enum chunking {
	FIXED_BLOCKS,
	CONTENT_DEFINED,
};

/* All false is the paper's way: the one base is the chunk that the first known key leads to. */
struct policy {
	/* The base is the candidate that shares most keys. */
	bool votes;
	/* What follows the chunk that the previous one repeated is a candidate too. */
	bool predict;
	/* If one base leaves much unexplained, another candidate or a neighbour is added. */
	bool two_bases;
	/* Compressing both decides between a long delta and the whole chunk. */
	bool trial;
};

struct method {
	const char *name;
	/* NULL for dedup alone. */
	const struct detector *detector;
	struct policy policy;
};

extern const struct method dedup_method, published_method, default_method;

struct chunk {
	u64 log_offset;
	/* Its first place in the recipe. */
	s64 home;
	u32 bytes, record_bytes;
	/* None for a chunk that is stored whole. */
	u32 bases[ODESS_MAX_BASES];
	u32 keys[FEATURES];
};

struct archive {
	const struct input *input;
	const struct method *method;
	enum chunking chunking;

	u8 *log;
	u64 log_bytes;
	/* By id, from 1. */
	struct chunk *chunks;
	u32 next_id;
	u64 unique_bytes;
	/* The ids that make up the input. */
	u32 *recipe;
	u64 recipe_length;

	struct odess_index index;
	/* How far off in the recipe lies what the previous chunk repeated, or 0. */
	s64 distance;
	struct odess_choice choice;
	double seconds;
};

/* One archive at a time: they share the memory of the log, so that it is touched only once. */
void archive_write(struct archive *archive, const struct input *input, const struct method *method,
		   enum chunking chunking);
/* True if the log and the recipe give back every byte of the input. */
bool archive_restores(const struct archive *archive);
void archive_free(struct archive *archive);

/* The log after zstd-1 in frames of 16 KiB, whole chunks and deltas apart, as in the target. */
u64 archive_compressed_bytes(const struct archive *archive);
size_t compressed_size(const u8 *data, size_t bytes);

/* Returns the content of a chunk, perhaps in @buffer, or NULL if its record is bad. */
const u8 *archive_chunk(const struct archive *archive, u32 id, u8 buffer[MAX_CHUNK]);
/* As odess_delta_encode(), against stored chunks. */
size_t archive_encode(struct archive *archive, const u32 bases[ODESS_MAX_BASES], const u8 *data,
		      size_t bytes, u8 *delta, size_t room);

/* Puts a delta at the chunk's place in the log, if one pays, and sets its bases. */
bool store_as_delta(struct archive *archive, struct chunk *chunk, const u8 *data);

#endif
