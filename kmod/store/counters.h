/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The one table behind sysfs and the tool's statistics. Gauges describe the volume and survive
 * a restart; events count from activation. These sums always hold:
 *
 *   logical_bytes = zero_ + dedup_ + delta_ + compression_saved_bytes + data_bytes
 *   used_bytes    = data_bytes + pinned_bytes + metadata_bytes
 *   device_bytes  = used_bytes + free_bytes + reserved_bytes
 */
#ifndef ODESS_COUNTERS_H
#define ODESS_COUNTERS_H

/* clang-format off */
#define ODESS_COUNTERS(X) \
	X(size_bytes, GAUGE, "Logical size of the volume") \
	X(logical_bytes, GAUGE, "Logical bytes written and not discarded") \
	X(device_bytes, GAUGE, "Size of the device below, as far as the volume uses it") \
	X(used_bytes, GAUGE, "Bytes of the device that hold live data and metadata") \
	X(free_bytes, GAUGE, "Bytes of the device that writes can still take") \
	X(reserved_bytes, GAUGE, "Bytes kept for cleaning, checkpoints and discards") \
	X(data_bytes, GAUGE, "Stored bytes that logical blocks refer to") \
	X(pinned_bytes, GAUGE, "Stored bytes kept only as bases of deltas") \
	X(metadata_bytes, GAUGE, "Stored bytes of superblocks and tables") \
	X(reclaimable_bytes, GAUGE, "Dead bytes that the cleaner has yet to release") \
	X(zero_blocks, GAUGE, "Logical blocks written as zeros") \
	X(zero_saved_bytes, GAUGE, "Bytes saved by zero detection") \
	X(dedup_blocks, GAUGE, "Logical blocks that share the stored copy of another") \
	X(dedup_saved_bytes, GAUGE, "Bytes saved by deduplication") \
	X(delta_blocks, GAUGE, "Stored blocks that are deltas") \
	X(delta_saved_bytes, GAUGE, "Bytes saved by delta encoding") \
	X(compression_blocks, GAUGE, "Stored blocks that compression made smaller") \
	X(compression_saved_bytes, GAUGE, "Bytes saved by compression") \
	X(lost_blocks, GAUGE, "Logical blocks that repair found lost") \
	X(damaged_segments, GAUGE, "Segments set aside because they could not be cleaned") \
	X(memory_bytes, GAUGE, "Memory allocated for the volume") \
	X(index_bytes, GAUGE, "Memory of the index") \
	X(cache_bytes, GAUGE, "Memory of the table and frame caches") \
	X(read_bytes, EVENT, "Bytes read from the volume") \
	X(written_bytes, EVENT, "Bytes written to the volume") \
	X(discarded_bytes, EVENT, "Bytes discarded from the volume") \
	X(flushes, EVENT, "Flushes asked of the volume") \
	X(device_reads, EVENT, "Reads sent to the device below") \
	X(device_read_bytes, EVENT, "Bytes read from the device below") \
	X(device_writes, EVENT, "Writes sent to the device below") \
	X(device_written_bytes, EVENT, "Bytes written to the device below") \
	X(device_discarded_bytes, EVENT, "Bytes discarded from the device below") \
	X(device_flushes, EVENT, "Flushes sent to the device below") \
	X(index_hits, EVENT, "Blocks for which a duplicate or a base was found") \
	X(index_misses, EVENT, "Blocks for which neither was found") \
	X(table_cache_hits, EVENT, "Table pages found in memory") \
	X(table_cache_misses, EVENT, "Table pages read from the device") \
	X(frame_cache_hits, EVENT, "Frames found decoded in memory") \
	X(frame_cache_misses, EVENT, "Frames that had to be decoded") \
	X(commits, EVENT, "Commits written to the journal") \
	X(checkpoints, EVENT, "Checkpoints written") \
	X(cleaned_segments, EVENT, "Segments released by the cleaner") \
	X(cleaner_moved_bytes, EVENT, "Live bytes that the cleaner rewrote") \
	X(read_errors, EVENT, "Reads that the device below failed") \
	X(write_errors, EVENT, "Writes and flushes that the device below failed") \
	X(checksum_errors, EVENT, "Frames, pages and superblocks found damaged") \
	X(no_space_errors, EVENT, "Writes refused because the volume was full")

enum odess_counter_kind {
	ODESS_GAUGE,
	ODESS_EVENT,
};

enum odess_counter {
#define ODESS_COUNTER_ID(name, kind, help) ODESS_COUNTER_##name,
	ODESS_COUNTERS(ODESS_COUNTER_ID)
#undef ODESS_COUNTER_ID
	ODESS_NR_COUNTERS
};
/* clang-format on */

struct odess_counter_info {
	const char *name;
	enum odess_counter_kind kind;
	const char *help;
};

extern const struct odess_counter_info odess_counter_info[ODESS_NR_COUNTERS];

#endif
