/* SPDX-License-Identifier: GPL-2.0 */
/* Everything of fixed layout on the device. docs/format.md explains it. */
#ifndef ODESS_FORMAT_H
#define ODESS_FORMAT_H

#include "reduce/choice.h"
#include "store/odess.h"

#define ODESS_MAGIC "dm-odess"
#define ODESS_VERSION 1
/* A volume with any other flag is refused. */
#define ODESS_KNOWN_FLAGS 0ULL

#define ODESS_NR_SUPERS 2
/* Not at 1 MiB, where a disk would show the first copy of a volume in its first partition. */
#define ODESS_SUPER_OFFSET(copy) ((u64)(copy) * (1028 << 10))
#define ODESS_SEGMENTS_START (2ULL << 20)
#define ODESS_MIN_SEGMENT_BYTES (256U << 10)
#define ODESS_MAX_SEGMENT_BYTES (4U << 20)
#define ODESS_MIN_SEGMENTS 48U
#define ODESS_NO_SEGMENT U32_MAX

/* Values in the map. All others are chunk ids. */
#define ODESS_UNMAPPED 0ULL
#define ODESS_ZERO 1ULL
#define ODESS_LOST 2ULL
#define ODESS_FIRST_CHUNK 3ULL
#define ODESS_CHUNK_LIMIT (1ULL << 48)

/* Segments hold items. The checksum covers the rest of the item, the salt and the address. */
struct odess_disk_item {
	__le32 checksum;
	__le16 bytes;
	u8 type;
	u8 codec;
} __packed;

enum odess_item_type {
	ODESS_ITEM_FRAME = 0xd1,
	ODESS_ITEM_PAGE,
	ODESS_ITEM_COMMIT,
	ODESS_ITEM_CHANGES,
	ODESS_ITEM_SPARE,
};

/* Level n of zstd is ODESS_CODEC_ZSTD + n. */
#define ODESS_CODEC_NONE 0
#define ODESS_CODEC_LZ4 1
#define ODESS_CODEC_ZSTD 32

/* A frame: the item header, a count, a directory of varints and the compressed records. */
#define ODESS_FRAME_MAX_RECORDS 64U
#define ODESS_FRAME_MAX_CONTENT 16384U
#define ODESS_FRAME_MAX_BYTES 20480U

/* Where the journal goes on. */
struct odess_disk_position {
	__le64 address;
	__le64 sequence;
	/* The segment after the one that holds @address. */
	__le32 successor;
	__le32 unused;
} __packed;

/* A commit: this header, frames, and one item of map changes, padded to 4 KiB. */
struct odess_disk_commit {
	struct odess_disk_item item;
	__le64 nonce;
	/* This commit's sequence number is one less than the next one's. */
	struct odess_disk_position next;
	/* Every commit up to this one had been flushed. */
	__le64 flushed;
	__le32 frame_bytes;
	/* A running hash of the frames' checksums. */
	__le32 frame_sum;
	__le32 change_bytes;
	__le32 change_checksum;
} __packed;

/* Varints follow. It names its commit, so that repair can use it when the header is lost. */
struct odess_disk_changes {
	struct odess_disk_item item;
	__le64 nonce;
	__le64 next_sequence;
} __packed;

#define ODESS_COMMIT_MAX_BYTES (544U << 10)
#define ODESS_CHANGES_MAX_BYTES (32U << 10)

enum odess_table {
	ODESS_TABLE_MAP,
	ODESS_TABLE_CHUNKS,
	ODESS_TABLE_REFS,
	ODESS_TABLE_SEGMENTS,
	ODESS_NR_TABLES
};

/* Each table is a tree of one height: leaves at level 0, a single page at the top. */
#define ODESS_PAGE_SIZE 4096U
#define ODESS_FANOUT_SHIFT 6
#define ODESS_FANOUT (1U << ODESS_FANOUT_SHIFT)
#define ODESS_TOP_LEVEL 7U
#define ODESS_MAX_LEAVES (1ULL << (ODESS_FANOUT_SHIFT * ODESS_TOP_LEVEL))

struct odess_disk_page {
	struct odess_disk_item item;
	__le64 index;
	u8 table;
	u8 level;
} __packed;

/* The header, a bit for each entry that is not zero, and those entries. */
#define ODESS_PAGE_MAX_BYTES (sizeof(struct odess_disk_page) + 64 + ODESS_PAGE_SIZE)

/* All zeros stands for a page of zeros. */
struct odess_disk_pointer {
	/* Leaves of the chunk table have one copy, all other pages two. */
	__le64 address[2];
	/* The page's checksum without its address. */
	__le32 checksum;
	__le16 bytes;
	/* The lowest rank of any entry below, which lets a search skip the page. */
	u8 rank;
	/* No entry below is zero. */
	u8 full;
	/* For a leaf of the chunk table: a sample that leads the index to it. */
	__le64 fingerprint;
	__le32 keys[2];
} __packed;

/* In a pointer's @bytes: every block below it is ODESS_LOST. */
#define ODESS_LOST_PAGE 0xffffU

#define ODESS_RANK_LAST 254
/* Map: refers to data. References: awaits the reaper. A segment ranks by its live bytes. */
#define ODESS_RANK_FIRST 0

struct odess_disk_chunk {
	__le64 address;
	__le64 fingerprint;
	/* The logical block that it was first written to. */
	__le64 home;
	union {
		__le32 keys[ODESS_MAX_KEYS];
		__le64 bases[ODESS_MAX_BASES];
	};
	__le16 frame_bytes;
	u8 nr_bases;
	u8 unused[5];
} __packed;

/* A reference entry is an __le64 of these fields, lowest first. */
#define ODESS_REFS_BLOCKS_BITS 26
#define ODESS_REFS_DELTAS_BITS 12
#define ODESS_REFS_COST_BITS 13
#define ODESS_REFS_SIZE_BITS 13

enum odess_segment_state {
	ODESS_SEGMENT_FREE,
	ODESS_SEGMENT_USED,
	ODESS_SEGMENT_DAMAGED,
};

struct odess_disk_segment {
	__le32 live_bytes;
	u8 state;
	u8 unused[3];
} __packed;

/* A change of live bytes that the segment table lacks. Even 0 marks the segment used. */
struct odess_disk_posting {
	__le32 segment;
	__le32 change;
} __packed;

#define ODESS_MAX_POSTINGS 32768U

/* Sums over the tables. */
enum odess_total {
	/* Map entries by kind. */
	ODESS_TOTAL_DATA_BLOCKS,
	ODESS_TOTAL_ZERO_BLOCKS,
	ODESS_TOTAL_LOST_BLOCKS,
	/* Chunks that the map refers to. */
	ODESS_TOTAL_MAPPED_CHUNKS,
	ODESS_TOTAL_MAPPED_COST,
	ODESS_TOTAL_MAPPED_SIZE,
	ODESS_TOTAL_DELTA_CHUNKS,
	ODESS_TOTAL_COMPRESSED_CHUNKS,
	ODESS_TOTAL_COMPRESSION_SAVED,
	/* Chunks that only deltas refer to. */
	ODESS_TOTAL_PINNED_CHUNKS,
	ODESS_TOTAL_PINNED_COST,
	/* Chunks that nothing refers to. */
	ODESS_TOTAL_DEAD_CHUNKS,
	ODESS_TOTAL_DEAD_COST,
	ODESS_TOTAL_TABLE_PAGES,
	ODESS_TOTAL_TABLE_BYTES,
	/* Segments that are not free, and those of them that are damaged. */
	ODESS_TOTAL_SEGMENTS,
	ODESS_TOTAL_DAMAGED_SEGMENTS,
	ODESS_NR_TOTALS
};

/* Where items other than commits are appended. */
enum odess_head_id {
	ODESS_HEAD_PAGES,
	ODESS_HEAD_MIRROR,
	/* The same pair for interior pages with many children. */
	ODESS_HEAD_HUBS,
	ODESS_HEAD_HUB_MIRROR,
	ODESS_HEAD_CLEANER,
	ODESS_NR_HEADS
};

/* Each copy is this block, followed by the postings. */
struct odess_disk_super {
	u8 magic[8];
	/* xxh64 of all that follows, to the last posting. */
	__le64 checksum;
	__le32 nr_postings;
	__le32 version;
	__le64 flags;

	u8 uuid[ODESS_UUID_SIZE];
	char label[ODESS_LABEL_SIZE];
	__le64 salt;
	__le64 logical_bytes;
	__le32 segment_bytes;
	__le32 nr_segments;
	u8 features;
	u8 group;
	/* Stopped in good order: there is nothing to replay. */
	u8 clean;
	u8 unused;
	/* The most table pages that replay can change. */
	__le32 replay_pages;

	__le64 generation;
	__le64 nonce;
	__le64 next_chunk;
	struct odess_disk_position journal;
	/* 0 for a head that has no segment. */
	__le64 heads[ODESS_NR_HEADS];
	struct odess_disk_pointer roots[ODESS_NR_TABLES];
	__le64 totals[32];
	__le64 options_given;
	__le64 options[32];
	u8 padding[3184];

	struct odess_disk_posting postings[];
} __packed;

#define ODESS_SUPER_MAX_BYTES \
	(sizeof(struct odess_disk_super) + ODESS_MAX_POSTINGS * sizeof(struct odess_disk_posting))

/* Each checkpoint leaves this much of its superblock in an item, which only repair looks for. */
#define ODESS_SPARE_BYTES offsetof(struct odess_disk_super, padding)

static_assert(sizeof(struct odess_disk_item) == 8);
static_assert(sizeof(struct odess_disk_changes) == 24);
static_assert(sizeof(struct odess_disk_commit) == 64);
static_assert(sizeof(struct odess_disk_page) == 18);
static_assert(sizeof(struct odess_disk_pointer) == 40);
static_assert(sizeof(struct odess_disk_chunk) == 48);
static_assert(sizeof(struct odess_disk_segment) == 8);
static_assert(offsetof(struct odess_disk_super, generation) == 144);
static_assert(offsetof(struct odess_disk_super, roots) == 232);
static_assert(sizeof(struct odess_disk_super) == ODESS_BLOCK_SIZE);
static_assert(ODESS_NR_TOTALS <= 32 && ODESS_NR_OPTIONS <= 32);

static inline bool odess_is_chunk(u64 id)
{
	return id >= ODESS_FIRST_CHUNK;
}

#endif
