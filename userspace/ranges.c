// SPDX-License-Identifier: GPL-2.0
#include "cli.h"
#include "progress.h"
#include "ranges.h"

static int compare_offsets(const void *a, const void *b)
{
	const struct odess_range *left = a, *right = b;

	return (left->offset > right->offset) - (left->offset < right->offset);
}

static void join_neighbours(struct ranges *ranges)
{
	struct odess_range *last = ranges->items;

	if (!ranges->count)
		return;
	qsort(ranges->items, ranges->count, sizeof(*last), compare_offsets);
	for (size_t i = 1; i < ranges->count; i++) {
		struct odess_range next = ranges->items[i];

		if (next.offset > last->offset + last->bytes)
			*++last = next;
		else
			last->bytes = max(last->bytes, next.offset + next.bytes - last->offset);
	}
	ranges->count = last - ranges->items + 1;
}

void ranges_add(struct ranges *ranges, u64 offset, u64 bytes)
{
	if (ranges->count == ranges->room) {
		join_neighbours(ranges);
		ranges->room = 2 * ranges->count + 64;
		ranges->items =
			must(reallocarray(ranges->items, ranges->room, sizeof(*ranges->items)));
	}
	ranges->items[ranges->count++] = (struct odess_range){ offset, bytes };
}

u64 ranges_report(struct ranges *ranges)
{
	u64 total = 0;

	progress_erase();
	join_neighbours(ranges);
	for (size_t i = 0; i < ranges->count; i++) {
		printf("unreadable: offset %llu length %llu\n", ranges->items[i].offset,
		       ranges->items[i].bytes);
		total += ranges->items[i].bytes;
	}
	free(ranges->items);
	*ranges = (struct ranges){};
	return total;
}
