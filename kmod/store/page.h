/* SPDX-License-Identifier: GPL-2.0 */
/* Table pages as they are stored, and what their parents record about them. */
#ifndef ODESS_PAGE_H
#define ODESS_PAGE_H

#include "store/format.h"

#define ODESS_MAP_PER_PAGE (ODESS_PAGE_SIZE / 8)
#define ODESS_REFS_PER_PAGE (ODESS_PAGE_SIZE / 8)
#define ODESS_SEGMENTS_PER_PAGE (ODESS_PAGE_SIZE / 8)
#define ODESS_CHUNKS_PER_PAGE (ODESS_PAGE_SIZE / (u32)sizeof(struct odess_disk_chunk))

/* Scratch memory for encoding or decoding one page. */
#define ODESS_PAGE_SCRATCH_BYTES (ODESS_PAGE_SIZE + 64)

struct odess_page_id {
	u64 index;
	u8 table;
	u8 level;
};

static inline unsigned int odess_page_copies(struct odess_page_id id)
{
	/* These are most of the metadata, and repair can rebuild them from the frames. */
	return id.table == ODESS_TABLE_CHUNKS && !id.level ? 1 : 2;
}

/* Repair puts this where a page of the map was. No page is stored: all blocks below are lost. */
#define ODESS_LOST_POINTER \
	((struct odess_disk_pointer){ .bytes = cpu_to_le16(ODESS_LOST_PAGE), .full = true })

static inline bool odess_pointer_is_lost(const struct odess_disk_pointer *pointer)
{
	return le16_to_cpu(pointer->bytes) == ODESS_LOST_PAGE;
}

/* The blocks that one page of the map covers. */
static inline u64 odess_map_span(unsigned int level)
{
	return (u64)ODESS_MAP_PER_PAGE << (level * ODESS_FANOUT_SHIFT);
}

/* Makes up the page that a lost pointer stands for. */
void odess_page_fill_lost(struct odess_page_id id, void *page);

/* Writes a sealed item of at most ODESS_PAGE_MAX_BYTES. Returns its length: 0 for zeros. */
u32 odess_page_encode(struct odess_page_id id, const void *page, struct odess_codec *workspace,
		      u8 *scratch, u64 salt, u8 *out);

/* For an item whose checksum is good; both return 0 or -EUCLEAN. */
int odess_page_identify(const void *item, struct odess_page_id *id);
int odess_page_decode(struct odess_page_id id, const void *item, u8 *scratch, void *page);

/* Sets the pointer's rank, full and sample. */
void odess_page_summarize(struct odess_page_id id, const void *page, u32 segment_bytes,
			  struct odess_disk_pointer *pointer);

static inline u8 odess_segment_rank(u32 live_bytes, u32 segment_bytes)
{
	return min_t(u64, (u64)live_bytes * ODESS_RANK_LAST / segment_bytes, ODESS_RANK_LAST);
}

#endif
