// SPDX-License-Identifier: GPL-2.0
#include <err.h>

#include "fsck.h"
#include "sparse.h"

const u64 sparse_zeros[ODESS_PAGE_SIZE / 8];

static void *need(void *memory)
{
	if (!memory)
		errx(EXIT_OPERATIONAL, "out of memory for the volume's tables; add swap space");
	return memory;
}

static size_t *slot_of(const struct sparse *sparse, u64 index)
{
	size_t mask = sparse->nr_slots - 1, at = (index * 0x9e3779b97f4a7c15ULL >> 24) & mask;

	while (sparse->slots[at] && sparse->pages[sparse->slots[at] - 1].index != index)
		at = (at + 1) & mask;
	return &sparse->slots[at];
}

void *sparse_find(const struct sparse *sparse, u64 index)
{
	size_t place = sparse->count ? *slot_of(sparse, index) : 0;

	return place ? sparse->pages[place - 1].data : NULL;
}

static void grow(struct sparse *sparse)
{
	sparse->nr_slots = 2 * sparse->nr_slots ?: 16;
	sparse->pages =
		need(reallocarray(sparse->pages, sparse->nr_slots / 2, sizeof(*sparse->pages)));
	free(sparse->slots);
	sparse->slots = need(calloc(sparse->nr_slots, sizeof(*sparse->slots)));
	for (size_t i = 0; i < sparse->count; i++)
		*slot_of(sparse, sparse->pages[i].index) = i + 1;
}

void *sparse_add(struct sparse *sparse, u64 index)
{
	void *data = sparse_find(sparse, index);

	if (data)
		return data;
	if (sparse->count == sparse->nr_slots / 2)
		grow(sparse);
	data = need(calloc(1, ODESS_PAGE_SIZE));
	sparse->pages[sparse->count++] = (struct sparse_page){ index, data };
	*slot_of(sparse, index) = sparse->count;
	return data;
}

void sparse_free(struct sparse *sparse)
{
	for (size_t i = 0; i < sparse->count; i++)
		free(sparse->pages[i].data);
	free(sparse->pages);
	free(sparse->slots);
	*sparse = (struct sparse){};
}
