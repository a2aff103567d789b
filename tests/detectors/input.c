// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../unit/seeded.h"
#include "input.h"
#include "reduce/content.h"

static void add_block(struct input *input, int fd, u64 offset, size_t bytes)
{
	struct extent *last = input->nr_extents ? &input->extents[input->nr_extents - 1] : NULL;

	input->bytes += bytes;
	if (last && last->fd == fd && last->offset + last->bytes == offset) {
		last->bytes += bytes;
		return;
	}
	input->extents = reallocarray(input->extents, input->nr_extents + 1, sizeof(*last));
	if (!input->extents)
		err(1, "cannot list the input");
	input->extents[input->nr_extents++] = (struct extent){ fd, offset, bytes };
}

void input_add_file(struct input *input, const char *path)
{
	int fd = open(path, O_RDONLY);

	if (fd < 0)
		err(1, "%s", path);
	for (u64 offset = 0;; offset += BLOCK) {
		u64 block[BLOCK / sizeof(u64)] = {};
		ssize_t bytes = pread(fd, block, BLOCK, offset);

		if (bytes < 0)
			err(1, "%s", path);
		if (!odess_is_zero(block, BLOCK))
			add_block(input, fd, offset, bytes);
		if (bytes < BLOCK)
			return;
	}
}

void input_read(const struct extent *extent, u64 offset, void *buffer, size_t bytes)
{
	ssize_t done = pread(extent->fd, buffer, bytes, extent->offset + offset);

	if (done < 0)
		err(1, "cannot read the input");
	if ((size_t)done != bytes)
		errx(1, "an input file has shrunk");
}

void input_sample(const struct input *input, u8 *buffer, size_t bytes, size_t count)
{
	u64 chunks = 0, seed = 1;

	for (size_t i = 0; i < input->nr_extents; i++)
		chunks += input->extents[i].bytes / bytes;
	if (!chunks)
		errx(1, "%s has no %zu bytes in a row that are not zero", input->name, bytes);

	for (; count--; buffer += bytes) {
		const struct extent *extent = input->extents;
		u64 chunk = random_below(&seed, chunks);

		for (; chunk >= extent->bytes / bytes; extent++)
			chunk -= extent->bytes / bytes;
		input_read(extent, chunk * bytes, buffer, bytes);
	}
}

void *reserve(size_t bytes)
{
	void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (memory == MAP_FAILED)
		err(1, "cannot map %zu bytes", bytes);
	/* Only advice: it keeps page faults out of the timings. */
	madvise(memory, bytes, MADV_HUGEPAGE);
	return memory;
}

void release(void *memory, size_t bytes)
{
	munmap(memory, bytes);
}
