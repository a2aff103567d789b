/* SPDX-License-Identifier: GPL-2.0 */
/* Where an exported image goes: a sparse file, which appears only once whole, or a block device. */
#ifndef ODESS_OUTPUT_H
#define ODESS_OUTPUT_H

#include "file.h"

struct output {
	/* The destination; open, and so kept from others, if it exists. */
	struct file file;
	bool exists;
	/* What is written: the block device, or a file that is renamed at the end. */
	int fd;
	struct string partial;
};

/* Dies unless it succeeds. Until written, all @bytes read as zeros. */
void output_open(struct output *output, const char *path, u64 bytes, const struct file *source,
		 bool force);
/* From any thread. Returns 0 or a negative errno. */
int output_write(struct output *output, const u8 *data, size_t bytes, u64 offset);
void output_commit(struct output *output);
void output_abandon(struct output *output);

#endif
