/* SPDX-License-Identifier: GPL-2.0 */
/* A data set: the files that a user names, without their 4 KiB blocks of zeros. */
#ifndef INPUT_H
#define INPUT_H

#include "platform.h"

#define BLOCK 4096
#define MIB (1024.0 * 1024)

/* A run of blocks that are not zero. The last of a file may be short. */
struct extent {
	int fd;
	u64 offset, bytes;
};

struct input {
	const char *name;
	struct extent *extents;
	size_t nr_extents;
	u64 bytes;
};

/* All of these end the program with a message if they fail. */
void input_add_file(struct input *input, const char *path);
void input_read(const struct extent *extent, u64 offset, void *buffer, size_t bytes);
/* Fills @buffer with @count chunks of @bytes from seeded places. */
void input_sample(const struct input *input, u8 *buffer, size_t bytes, size_t count);
/* Zeroed memory that costs nothing until it is touched. */
void *reserve(size_t bytes);
void release(void *memory, size_t bytes);

#endif
