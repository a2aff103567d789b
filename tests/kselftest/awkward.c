// SPDX-License-Identifier: GPL-2.0
/*
 * awkward race|scatter|unstable|fua|neighbours DEVICE
 *
 * Direct I/O that is allowed, and that block drivers tend to get wrong.
 */
#include <linux/aio_abi.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "common.h"

#define SECTORS_PER_BLOCK (BLOCK / SECTOR)
#define SPAN (64 * BLOCK)
#define ROUNDS 100
#define MAX_REQUESTS 32

static int device;
static aio_context_t context;

static void fill(u8 *buffer, size_t bytes, u64 seed)
{
	for (size_t at = 0; at < bytes; at += BLOCK)
		make_block(buffer + at, KIND_TEXT, seed, at / BLOCK, 0);
}

static void compare(const void *actual, const void *expected, size_t bytes, int round)
{
	if (memcmp(actual, expected, bytes))
		errx(WRONG_DATA, "wrong data in round %d", round);
}

/* Submits @count requests for the pieces of @buffer in one call, in the order of @stride. */
static void all_at_once(int opcode, u8 *buffer, u64 offset, size_t piece, int count, int stride,
			s64 *results)
{
	struct iocb requests[MAX_REQUESTS], *list[MAX_REQUESTS];
	struct io_event events[MAX_REQUESTS];

	for (int i = 0; i < count; i++) {
		size_t index = i * stride % count;

		requests[i] = (struct iocb){ .aio_data = index,
					     .aio_lio_opcode = opcode,
					     .aio_fildes = device,
					     .aio_buf = (u64)(buffer + index * piece),
					     .aio_nbytes = piece,
					     .aio_offset = offset + index * piece };
		list[i] = &requests[i];
	}
	if (syscall(SYS_io_submit, context, count, list) != count ||
	    syscall(SYS_io_getevents, context, count, count, events, NULL) != count)
		err(BAD_SETUP, "aio");
	for (int i = 0; i < count; i++)
		results[events[i].data] = events[i].res;
}

static void write_all_at_once(u8 *buffer, u64 offset, size_t piece, int count, int stride)
{
	s64 results[MAX_REQUESTS];

	all_at_once(IOCB_CMD_PWRITE, buffer, offset, piece, count, stride, results);
	for (int i = 0; i < count; i++)
		if (results[i] != (s64)piece)
			errx(IO_ERROR, "write: %s", strerror(-results[i]));
}

/* Each sector of a block in a write of its own, all in flight together. Odd strides defeat merging. */
static void race(void)
{
	u8 *written = new_buffer(BLOCK), *read = new_buffer(BLOCK);

	for (int round = 0; round < 4 * ROUNDS; round++) {
		u64 offset = round % 7 * BLOCK;

		fill(written, BLOCK, round);
		write_all_at_once(written, offset, SECTOR, SECTORS_PER_BLOCK, 2 * round + 1);
		read_or_exit(device, read, BLOCK, offset);
		compare(read, written, BLOCK, round);
	}
}

/* Cuts SPAN bytes into pieces of a few sectors, with a sector's gap after each. */
static int cut(struct iovec *pieces, u8 *memory, u64 *state)
{
	int count = 0;

	for (size_t left = SPAN; left; count++) {
		size_t length = SECTOR * (1 + next_random(state) % 11);

		pieces[count] = (struct iovec){ memory + SECTOR, min(left, length) };
		memory += SECTOR + pieces[count].iov_len;
		left -= pieces[count].iov_len;
	}
	return count;
}

/* Buffers aligned to 512 bytes only, so that blocks are split across segments. */
static void scatter(void)
{
	u8 *flat = new_buffer(SPAN), *memory = new_buffer(2 * SPAN);
	struct iovec pieces[SPAN / SECTOR];
	u64 state = 1;

	for (int round = 0; round < ROUNDS; round++) {
		u64 offset = next_random(&state) % 1024 * SECTOR;
		int count = cut(pieces, memory, &state);
		u8 *next = flat;

		fill(flat, SPAN, round);
		for (int i = 0; i < count; next += pieces[i++].iov_len)
			memcpy(pieces[i].iov_base, next, pieces[i].iov_len);
		if (pwritev(device, pieces, count, offset) != SPAN)
			err(IO_ERROR, "pwritev");

		memset(memory, 0xff, 2 * SPAN);
		count = cut(pieces, memory, &state);
		if (preadv(device, pieces, count, offset) != SPAN)
			err(IO_ERROR, "preadv");
		next = flat;
		for (int i = 0; i < count; next += pieces[i++].iov_len)
			compare(pieces[i].iov_base, next, pieces[i].iov_len, round);
	}
}

static void *scribble(void *buffer)
{
	u64 *words = buffer;

	for (u64 count = 0;; count++)
		WRITE_ONCE(words[count * BLOCK % SPAN / sizeof(*words)], count);
	return NULL;
}

/* The first word of each block changes during the write. The rest must come back as it was. */
static void unstable(void)
{
	u8 *written = new_buffer(SPAN), *read = new_buffer(SPAN);
	pthread_t thread;

	fill(written, SPAN, 1);
	if (pthread_create(&thread, NULL, scribble, written))
		errx(BAD_SETUP, "cannot start a thread");
	for (int round = 0; round < ROUNDS; round++)
		write_or_exit(device, written, SPAN, round * SPAN);
	sync_or_exit(device);
	for (int round = 0; round < ROUNDS; round++) {
		read_or_exit(device, read, SPAN, round * SPAN);
		for (size_t at = sizeof(u64); at < SPAN; at += BLOCK)
			compare(read + at, written + at, BLOCK - sizeof(u64), round);
	}
}

/* Many writes in flight together, each of which must be durable when it completes. */
static void fua(void)
{
	u8 *buffer = new_buffer(MAX_REQUESTS * BLOCK);

	fill(buffer, MAX_REQUESTS * BLOCK, 1);
	write_all_at_once(buffer, 0, BLOCK, MAX_REQUESTS, 3);
}

/* Reads the first blocks together, and prints a . for each that can be read and an X otherwise. */
static void neighbours(void)
{
	u8 *buffer = new_buffer(MAX_REQUESTS * BLOCK);
	s64 results[MAX_REQUESTS];

	all_at_once(IOCB_CMD_PREAD, buffer, 0, BLOCK, MAX_REQUESTS, 1, results);
	for (int i = 0; i < MAX_REQUESTS; i++)
		putchar(results[i] == BLOCK ? '.' : 'X');
	putchar('\n');
}

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(BAD_SETUP, "usage: race|scatter|unstable|fua|neighbours DEVICE");
	device = open_or_exit(argv[2], O_RDWR | O_DIRECT | (strcmp(argv[1], "fua") ? 0 : O_DSYNC));
	if (syscall(SYS_io_setup, MAX_REQUESTS, &context))
		err(BAD_SETUP, "io_setup");
	if (!strcmp(argv[1], "race"))
		race();
	else if (!strcmp(argv[1], "scatter"))
		scatter();
	else if (!strcmp(argv[1], "unstable"))
		unstable();
	else if (!strcmp(argv[1], "fua"))
		fua();
	else if (!strcmp(argv[1], "neighbours"))
		neighbours();
	else
		errx(BAD_SETUP, "there is no case %s", argv[1]);
	return 0;
}
