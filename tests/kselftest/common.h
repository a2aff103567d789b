/* SPDX-License-Identifier: GPL-2.0 */
/* What the kselftests' programs share: seeded content and a few wrappers that exit on failure. */
#ifndef KSELFTEST_COMMON_H
#define KSELFTEST_COMMON_H

#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "../unit/seeded.h"
#include "store/odess.h"

#define BLOCK ODESS_BLOCK_SIZE
#define SECTOR ODESS_SECTOR_SIZE

/* Exit codes. */
#define WRONG_DATA 1
#define IO_ERROR 2
#define BAD_SETUP 3

enum kind {
	KIND_ZERO,
	/* Incompressible. */
	KIND_RANDOM,
	/* Compresses to less than half. */
	KIND_TEXT,
	/* The random block of the same seed and number, with a few bytes changed. */
	KIND_SIMILAR,
	NR_KINDS
};

static inline u64 random_of(u64 seed, u64 number)
{
	u64 state = next_random(&seed) ^ number;

	return next_random(&state);
}

/* @edit tells apart the blocks that are similar to one random block. */
static inline void make_block(void *block, enum kind kind, u64 seed, u64 number, u64 edit)
{
	u64 mask = kind == KIND_TEXT ? 0x4343434343434343 : U64_MAX;
	u64 state = random_of(seed, number), *words = block;

	for (size_t i = 0; i < BLOCK / sizeof(*words); i++)
		words[i] = kind == KIND_ZERO ? 0 : next_random(&state) & mask;
	if (kind == KIND_SIMILAR)
		words[next_random(&state) % (BLOCK / sizeof(*words))] = random_of(state, edit);
}

static inline u64 number_in(const char *text)
{
	const char *why;
	u64 number;

	if (odess_parse_size(text, &number, &why))
		errx(BAD_SETUP, "%s: %s", text, why);
	return number;
}

static inline int open_or_exit(const char *path, int flags)
{
	int fd = open(path, flags, 0600);

	if (fd < 0)
		err(BAD_SETUP, "%s", path);
	return fd;
}

static inline void *new_buffer(size_t bytes)
{
	void *buffer = aligned_alloc(BLOCK, round_up(bytes, BLOCK));

	if (!buffer)
		err(BAD_SETUP, "%zu bytes", bytes);
	return memset(buffer, 0, bytes);
}

static inline void read_or_exit(int fd, void *buffer, size_t bytes, u64 offset)
{
	errno = ENODATA;
	if (pread(fd, buffer, bytes, offset) != (ssize_t)bytes)
		err(IO_ERROR, "read at %llu", (unsigned long long)offset);
}

/* A short write is tried again, for the sake of its errno. */
static inline void write_or_exit(int fd, const void *buffer, size_t bytes, u64 offset)
{
	for (size_t done = 0; done < bytes;) {
		ssize_t length = pwrite(fd, buffer + done, bytes - done, offset + done);

		if (length <= 0)
			err(IO_ERROR, "write at %llu", (unsigned long long)(offset + done));
		done += length;
	}
}

static inline void sync_or_exit(int fd)
{
	if (fsync(fd))
		err(IO_ERROR, "fsync");
}

#endif
