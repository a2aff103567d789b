// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "data.h"

#define BLOCK 4096U

void *must(void *memory)
{
	if (!memory) {
		perror("allocation");
		abort();
	}
	return memory;
}

const u8 *map_image(const char *path, u64 bytes)
{
	int fd = open(path, O_RDONLY);
	void *image = mmap(NULL, bytes, PROT_READ, MAP_SHARED, fd, 0);

	if (image == MAP_FAILED || lseek(fd, 0, SEEK_END) < (off_t)bytes)
		errx(1, "cannot map %llu bytes of %s", bytes, path);
	close(fd);
	return image;
}

u32 *shuffled_numbers(u64 *seed, u32 count)
{
	u32 *order = must(calloc(count, sizeof(*order)));

	for (u32 i = 0; i < count; i++) {
		u32 other = random_below(seed, i + 1);

		order[i] = order[other];
		order[other] = i;
	}
	return order;
}

void fill_noise(u64 *seed, u8 *out, size_t bytes)
{
	u64 state = next_random(seed);

	for (size_t at = 0; at < bytes; at += sizeof(u64))
		put_unaligned_le64(next_random(&state), out + at);
}

/* Words of eight letters, from a vocabulary of 64 that differs from call to call. */
void fill_text(u64 *seed, u8 *out, size_t bytes)
{
	u64 state = next_random(seed), vocabulary = next_random(seed);

	for (size_t at = 0; at < bytes; at += sizeof(u64)) {
		u64 word = vocabulary + (next_random(&state) >> 58);

		word = (next_random(&word) & 0x000f0f0f0f0f0f0fULL) | 0x2060606060606060ULL;
		put_unaligned_le64(word, out + at);
	}
}

void edit_slightly(u64 *seed, u8 *data, size_t bytes)
{
	for (size_t at = 0; at < bytes; at += BLOCK) {
		size_t room = min_t(size_t, bytes - at, BLOCK) - sizeof(u64);

		for (u64 edits = 1 + random_below(seed, 4); edits; edits--)
			put_unaligned_le64(next_random(seed), data + at + random_below(seed, room));
	}
}

static void copy_around(u8 *out, size_t bytes, const u8 *past, size_t past_bytes, size_t from)
{
	for (size_t piece; bytes; out += piece, bytes -= piece, from += piece) {
		from %= past_bytes;
		piece = min(bytes, past_bytes - from);
		memcpy(out, past + from, piece);
	}
}

void fill_content(u64 *seed, enum content content, u8 *out, size_t bytes, const u8 *past,
		  size_t past_bytes, size_t phase)
{
	switch (content) {
	case CONTENT_ZERO:
		memset(out, 0, bytes);
		return;
	case CONTENT_NOISE:
		fill_noise(seed, out, bytes);
		return;
	case CONTENT_TEXT:
		fill_text(seed, out, bytes);
		return;
	case CONTENT_SHIFTED:
		phase += 1 + random_below(seed, BLOCK - 1);
		break;
	default:
		break;
	}
	phase += random_below(seed, past_bytes / BLOCK) * BLOCK;
	copy_around(out, bytes, past, past_bytes, phase);
	if (content == CONTENT_SIMILAR)
		edit_slightly(seed, out, bytes);
}
