// SPDX-License-Identifier: GPL-2.0
/*
 * Linked with --wrap in front of odess_alloc(). A volume allocates some 30 MiB and a short life
 * touches little of it, so clearing it all would be most of the cost of a cut. Large buffers are
 * kept instead, and only their resident pages cleared. Each is followed by a guard page.
 */
#include <sanitizer/asan_interface.h>
#include <sys/mman.h>

#include "sim.h"

#define PAGE 4096U
#define MIN_BYTES (64U << 10)
#define MAX_BYTES (64U << 20)

static struct buffer {
	u8 *memory;
	size_t pages;
	bool taken;
} buffers[512];
static size_t nr_buffers;

static void clear(const struct buffer *buffer)
{
	static u8 resident[MAX_BYTES / PAGE];
	size_t run;

	mincore(buffer->memory, buffer->pages * PAGE, resident);
	for (size_t page = 0; page < buffer->pages; page += run) {
		u8 *other = memchr(resident + page, !resident[page], buffer->pages - page);

		run = other ? (size_t)(other - resident) - page : buffer->pages - page;
		/* A page that is not resident may be in swap. */
		if (resident[page])
			memset(buffer->memory + page * PAGE, 0, run * PAGE);
		else
			madvise(buffer->memory + page * PAGE, run * PAGE, MADV_DONTNEED);
	}
}

static struct buffer *find_buffer(size_t pages)
{
	u8 *memory;

	for (size_t i = 0; i < nr_buffers; i++)
		if (!buffers[i].taken && buffers[i].pages == pages)
			return &buffers[i];
	if (nr_buffers == ARRAY_SIZE(buffers))
		return NULL;

	memory = mmap(NULL, (pages + 1) * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (memory == MAP_FAILED || mprotect(memory, pages * PAGE, PROT_READ | PROT_WRITE))
		return NULL;
	buffers[nr_buffers] = (struct buffer){ .memory = memory, .pages = pages };
	return &buffers[nr_buffers++];
}

void *__wrap_odess_alloc(size_t bytes)
{
	size_t pages = DIV_ROUND_UP(bytes, PAGE);
	struct buffer *buffer = bytes >= MIN_BYTES && bytes <= MAX_BYTES ? find_buffer(pages) :
									   NULL;

	if (!buffer)
		return __real_odess_alloc(bytes);
	buffer->taken = true;
	ASAN_UNPOISON_MEMORY_REGION(buffer->memory, pages * PAGE);
	clear(buffer);
	ASAN_POISON_MEMORY_REGION(buffer->memory + bytes, pages * PAGE - bytes);
	return buffer->memory;
}

void __wrap_odess_free(void *memory)
{
	for (size_t i = 0; i < nr_buffers; i++) {
		if (buffers[i].memory == memory) {
			odess_warn_on(!buffers[i].taken);
			buffers[i].taken = false;
			ASAN_POISON_MEMORY_REGION(memory, buffers[i].pages * PAGE);
			return;
		}
	}
	__real_odess_free(memory);
}
