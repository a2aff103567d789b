// SPDX-License-Identifier: GPL-2.0
/*
 * pattern write|write-unflushed|verify PATH KIND SEED OFFSET BYTES [REQUEST-BYTES]
 *
 * Direct I/O of seeded blocks. They do not depend on OFFSET, so one seed at two offsets makes
 * duplicates. KIND is zero, random, text or similar.
 */
#include "common.h"

#define DEFAULT_REQUEST_BYTES (1 << 20)

static enum kind kind_named(const char *name)
{
	static const char *const names[NR_KINDS] = { "zero", "random", "text", "similar" };

	for (enum kind kind = 0; kind < NR_KINDS; kind++)
		if (!strcmp(name, names[kind]))
			return kind;
	errx(BAD_SETUP, "there is no kind %s", name);
}

static int flags_for(const char *action)
{
	if (!strcmp(action, "verify"))
		return O_RDONLY;
	if (strcmp(action, "write") && strcmp(action, "write-unflushed"))
		errx(BAD_SETUP, "there is no action %s", action);
	return O_WRONLY | O_CREAT;
}

static void verify(int fd, const u8 *expected, u8 *actual, size_t bytes, u64 offset)
{
	read_or_exit(fd, actual, bytes, offset);
	for (size_t at = 0; at < bytes; at += SECTOR)
		if (memcmp(actual + at, expected + at, SECTOR))
			errx(WRONG_DATA, "wrong data at %llu", (unsigned long long)(offset + at));
}

int main(int argc, char **argv)
{
	u64 seed, offset, bytes, request;
	u8 *expected, *actual;
	enum kind kind;
	int flags, fd;

	if (argc != 7 && argc != 8)
		errx(BAD_SETUP, "usage: ACTION PATH KIND SEED OFFSET BYTES [REQUEST-BYTES]");
	flags = flags_for(argv[1]);
	fd = open_or_exit(argv[2], flags | O_DIRECT);
	kind = kind_named(argv[3]);
	seed = number_in(argv[4]);
	offset = number_in(argv[5]);
	bytes = number_in(argv[6]);
	request = round_up(argc == 8 ? number_in(argv[7]) : DEFAULT_REQUEST_BYTES, BLOCK);
	expected = new_buffer(request);
	actual = new_buffer(request);

	for (u64 done = 0; done < bytes; done += request) {
		size_t length = min(request, bytes - done);

		for (size_t at = 0; at < length; at += BLOCK)
			make_block(expected + at, kind, seed, (done + at) / BLOCK, 0);
		if (flags == O_RDONLY)
			verify(fd, expected, actual, length, offset + done);
		else
			write_or_exit(fd, expected, length, offset + done);
	}
	if (!strcmp(argv[1], "write"))
		sync_or_exit(fd);
	return 0;
}
