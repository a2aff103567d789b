/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Files, folders, devices and standard input as one stream of blocks, laid out as on a disk: each
 * file starts a block, and the holes of sparse files are never written.
 */
#ifndef ODESS_INPUT_H
#define ODESS_INPUT_H

#include <fts.h>

#include "store/odess.h"

struct walk {
	/* Those still to come, ending with NULL. */
	char **paths;
	FTS *tree;
	/* The inodes seen so far that have more than one name. */
	void *linked;
	bool quiet;
	u64 failures;
};

struct input {
	/* From a first walk: about how much there is to read, unless there is a pipe. */
	u64 expected;
	bool has_pipe;

	u64 files;
	u64 bytes_read;
	u64 hole_bytes;
	struct walk walk;

	bool raw;
	/* The file being read, if @fd is not negative. */
	int fd;
	const char *name;
	bool is_pipe;
	u64 file_offset;
	u64 data_end;
	/* Where the next block goes in the volume. */
	u64 position;
};

/* Dies if a path is missing or, unless @raw, a container. */
void input_open(struct input *input, char **paths, bool raw);
/* Fills @buffer with up to ODESS_BATCH_BYTES; false at the end. */
bool input_read(struct input *input, u8 *buffer, struct odess_range *piece);
void input_close(struct input *input);

#endif
