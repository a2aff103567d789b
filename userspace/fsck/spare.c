// SPDX-License-Identifier: GPL-2.0
/* Searching a device that has no superblock left for the spares that checkpoints leave. */
#include "repair.h"
#include "store/io.h"
#include "store/item.h"
#include "store/super.h"

#define SPARE_ITEM_BYTES (sizeof(struct odess_disk_item) + ODESS_SPARE_BYTES)
/* Checkpoints that are newer than the spare may have given out ids; never this many. */
#define ID_GAP BIT_ULL(40)

struct search {
	struct odess_device *device;
	/* A piece of the device that starts and ends where segments of any size do. */
	u8 *piece;
	u64 offset;
	size_t bytes;
	struct odess_disk_super *candidate;
	struct odess_disk_super *best;
	/* The address of the best, or 0. */
	u64 found;
	u64 best_first_use;
	u8 *item;
};

static bool is_spare(struct search *search, size_t at)
{
	struct odess_disk_super *super = search->candidate;
	const struct odess_disk_item *item = (void *)(search->piece + at);
	const char *why;
	u64 salt;

	memcpy(super, item + 1, ODESS_SPARE_BYTES);
	salt = le64_to_cpu(super->salt);
	return item->type == ODESS_ITEM_SPARE && odess_item_bytes(item) == SPARE_ITEM_BYTES &&
	       odess_item_is_valid(item, SPARE_ITEM_BYTES, search->offset + at, salt) &&
	       le32_to_cpu(super->version) == ODESS_VERSION && !super->nr_postings &&
	       !(le64_to_cpu(super->flags) & ~ODESS_KNOWN_FLAGS) &&
	       !odess_super_validate(search->device, super, &why);
}

/*
 * The first segment before @end that starts with an item of the candidate's volume, or @end.
 *
 * A spare brings the salt that its own checksum needs, so a user's data could pose as one. But no
 * user can choose or know how a segment starts, as long as its size is not taken from the spare.
 */
static u64 first_use(const struct search *search, u64 end)
{
	u64 bytes = odess_device_bytes(search->device);
	u32 stride = bytes < ODESS_MIN_DEVICE_BYTES ? ODESS_MIN_SEGMENT_BYTES :
						      odess_default_segment_bytes(bytes);

	for (u64 at = ODESS_SEGMENTS_START; at < end; at += stride) {
		if (!odess_device_io(search->device, ODESS_IO_READ, at, search->item,
				     ODESS_CHANGES_MAX_BYTES) &&
		    odess_item_is_valid(search->item, ODESS_CHANGES_MAX_BYTES, at,
					le64_to_cpu(search->candidate->salt)))
			return at;
	}
	return end;
}

/* A volume fills its device from the start, so those that it has replaced begin further on. */
static bool is_better(struct search *search)
{
	u64 rival = search->best_first_use;

	if (search->found && search->candidate->salt == search->best->salt)
		return le64_to_cpu(search->candidate->generation) >
		       le64_to_cpu(search->best->generation);
	search->best_first_use = first_use(search, rival);
	return search->best_first_use < rival;
}

static void search_piece(struct search *search)
{
	const u8 *end = search->piece + search->bytes, *magic = search->piece;

	while ((magic = memmem(magic + 1, end - magic - 1, ODESS_MAGIC, strlen(ODESS_MAGIC)))) {
		size_t at = magic - search->piece - sizeof(struct odess_disk_item);

		if (at > search->bytes - SPARE_ITEM_BYTES || !is_spare(search, at) ||
		    !is_better(search))
			continue;
		*search->best = *search->candidate;
		search->found = search->offset + at;
	}
}

static void read_piece(struct search *search)
{
	if (!odess_device_io(search->device, ODESS_IO_READ, search->offset, search->piece,
			     search->bytes))
		return;
	for (size_t at = 0; at < search->bytes; at += ODESS_BLOCK_SIZE) {
		if (odess_device_io(search->device, ODESS_IO_READ, search->offset + at,
				    search->piece + at, ODESS_BLOCK_SIZE))
			memset(search->piece + at, 0, ODESS_BLOCK_SIZE);
	}
}

int find_spare(struct odess_device *device, struct odess_disk_super *super, u64 *address,
	       struct fsck_report *report)
{
	u64 end = round_down(odess_device_bytes(device), ODESS_MIN_SEGMENT_BYTES);
	struct search search = {
		.device = device,
		.piece = odess_alloc(ODESS_MAX_SEGMENT_BYTES),
		.offset = ODESS_SEGMENTS_START,
		.candidate = odess_alloc(sizeof(*super)),
		.best = super,
		.best_first_use = end,
		.item = odess_alloc(ODESS_CHANGES_MAX_BYTES),
	};
	int r = search.piece && search.candidate && search.item ? 0 : -ENOMEM;

	for (; !r && search.offset < end; search.offset += search.bytes) {
		search.bytes = min_t(u64, end - search.offset, ODESS_MAX_SEGMENT_BYTES);
		report_progress(report, "Searching for a superblock", search.offset, end);
		read_piece(&search);
		search_piece(&search);
	}
	odess_free(search.piece);
	odess_free(search.candidate);
	odess_free(search.item);
	if (!search.found)
		return r ?: -ENODATA;
	*address = search.found;
	super->next_chunk =
		cpu_to_le64(min(le64_to_cpu(super->next_chunk) + ID_GAP, ODESS_CHUNK_LIMIT));
	return 0;
}
