// SPDX-License-Identifier: GPL-2.0
/* What a volume tells about itself. */
#include "store/volume.h"

#define COUNTER_INFO(name, kind, help) { #name, ODESS_##kind, help },
#define VALUE(name) values[ODESS_COUNTER_##name]

const struct odess_counter_info odess_counter_info[ODESS_NR_COUNTERS] = { ODESS_COUNTERS(
	COUNTER_INFO) };

static void read_savings(const u64 *totals, u64 *values)
{
	u64 chunks = totals[ODESS_TOTAL_MAPPED_CHUNKS], size = totals[ODESS_TOTAL_MAPPED_SIZE];

	VALUE(logical_bytes) = (totals[ODESS_TOTAL_DATA_BLOCKS] + totals[ODESS_TOTAL_ZERO_BLOCKS]) *
			       ODESS_BLOCK_SIZE;
	VALUE(zero_blocks) = totals[ODESS_TOTAL_ZERO_BLOCKS];
	VALUE(zero_saved_bytes) = VALUE(zero_blocks) * ODESS_BLOCK_SIZE;
	VALUE(dedup_blocks) = totals[ODESS_TOTAL_DATA_BLOCKS] - chunks;
	VALUE(dedup_saved_bytes) = VALUE(dedup_blocks) * ODESS_BLOCK_SIZE;
	VALUE(delta_blocks) = totals[ODESS_TOTAL_DELTA_CHUNKS];
	VALUE(delta_saved_bytes) = chunks * ODESS_BLOCK_SIZE - size;
	VALUE(compression_blocks) = totals[ODESS_TOTAL_COMPRESSED_CHUNKS];
	VALUE(compression_saved_bytes) = totals[ODESS_TOTAL_COMPRESSION_SAVED];
	VALUE(data_bytes) = size - VALUE(compression_saved_bytes);
	VALUE(lost_blocks) = totals[ODESS_TOTAL_LOST_BLOCKS];
}

static void read_space(const struct odess_volume *vol, u64 *values)
{
	const u64 *totals = vol->totals;
	/* What frames add to records that do not compress. */
	u64 framing = totals[ODESS_TOTAL_MAPPED_COST] - VALUE(data_bytes);

	VALUE(size_bytes) = vol->logical_bytes;
	VALUE(device_bytes) = vol->info.device_bytes;
	VALUE(pinned_bytes) = totals[ODESS_TOTAL_PINNED_COST];
	VALUE(metadata_bytes) = totals[ODESS_TOTAL_TABLE_BYTES] + framing +
				ODESS_NR_SUPERS * sizeof(struct odess_disk_super);
	VALUE(used_bytes) = VALUE(data_bytes) + VALUE(pinned_bytes) + VALUE(metadata_bytes);
	VALUE(free_bytes) = odess_free_bytes(vol);
	VALUE(reserved_bytes) = VALUE(device_bytes) - VALUE(used_bytes) - VALUE(free_bytes);
	VALUE(reclaimable_bytes) = odess_dead_bytes(vol);
	VALUE(damaged_segments) = totals[ODESS_TOTAL_DAMAGED_SEGMENTS];
}

static void read_memory(const struct odess_plan *plan, u64 *values)
{
	unsigned int size;

	VALUE(memory_bytes) = odess_plan_bytes(plan);
	VALUE(index_bytes) = plan->index_bytes + plan->recent_bytes;
	VALUE(cache_bytes) = (u64)plan->nr_pages * ODESS_PAGE_SIZE;
	for (size = 0; size < ODESS_NR_FRAME_SIZES; size++)
		VALUE(cache_bytes) += (u64)plan->nr_frames[size] * ODESS_FRAME_SLOT_BYTES(size);
}

void odess_read_counters(struct odess_volume *vol, u64 values[ODESS_NR_COUNTERS])
{
	unsigned int i;

	for (i = 0; i < ODESS_NR_COUNTERS; i++)
		values[i] = atomic64_read(&vol->events[i]);
	read_memory(&vol->plan, values);

	odess_lock(&vol->lock);
	read_savings(vol->totals, values);
	read_space(vol, values);
	VALUE(table_cache_hits) = vol->tables.hits;
	VALUE(table_cache_misses) = vol->tables.misses;
	odess_unlock(&vol->lock);
}

void odess_get_info(struct odess_volume *vol, struct odess_info *info)
{
	odess_lock(&vol->lock);
	*info = vol->info;
	info->logical_bytes = vol->logical_bytes;
	odess_unlock(&vol->lock);
}

void odess_get_options(struct odess_volume *vol, struct odess_options *options)
{
	odess_lock(&vol->lock);
	*options = vol->options;
	odess_unlock(&vol->lock);
}

enum odess_mode odess_mode(struct odess_volume *vol)
{
	enum odess_mode mode;

	odess_lock(&vol->lock);
	mode = vol->mode;
	odess_unlock(&vol->lock);
	return mode;
}

const char *odess_mode_name(enum odess_mode mode)
{
	static const char *const names[] = {
		[ODESS_MODE_READ_WRITE] = "read-write",
		[ODESS_MODE_LOW_SPACE] = "low-space",
		[ODESS_MODE_FULL] = "full",
		[ODESS_MODE_READ_ONLY] = "read-only",
		[ODESS_MODE_FAILED] = "failed",
	};

	return names[mode];
}

const char *odess_failure(struct odess_volume *vol)
{
	const char *failure;

	odess_lock(&vol->lock);
	failure = vol->failure;
	odess_unlock(&vol->lock);
	return failure;
}
