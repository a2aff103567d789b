// SPDX-License-Identifier: GPL-2.0
/*
 * Only the entries in use are stored, so the number of entries bounds a page's length. Each
 * 64-bit word is stored as its difference from the same word of the entry before, and the bytes
 * are grouped by significance: runs of ids and addresses then become runs of equal bytes.
 */
#include "store/page.h"
#include "reduce/index.h"
#include "reduce/varint.h"
#include "store/item.h"
#include "store/refs.h"

#define MAX_WORDS (sizeof(struct odess_disk_chunk) / 8)
/* Entries that are turned into planes, or back, at once. */
#define GROUP 8U

struct shape {
	unsigned int entries;
	unsigned int words;
	unsigned int bitmap_bytes;
};

static struct shape shape_of(struct odess_page_id id)
{
	struct shape shape = { .entries = ODESS_PAGE_SIZE / 8, .words = 1 };

	if (id.level) {
		shape.entries = ODESS_FANOUT;
		shape.words = sizeof(struct odess_disk_pointer) / 8;
	} else if (id.table == ODESS_TABLE_CHUNKS) {
		shape.entries = ODESS_CHUNKS_PER_PAGE;
		shape.words = MAX_WORDS;
	}
	shape.bitmap_bytes = DIV_ROUND_UP(shape.entries, 8);
	return shape;
}

static bool is_used(const __le64 *page, struct shape shape, unsigned int entry)
{
	unsigned int word;

	for (word = 0; word < shape.words; word++)
		if (page[entry * shape.words + word])
			return true;
	return false;
}

static bool is_marked(const u8 *bitmap, unsigned int entry)
{
	return bitmap[entry / 8] & BIT(entry % 8);
}

static u32 packed_bytes(struct shape shape, unsigned int used)
{
	return shape.bitmap_bytes + used * shape.words * 8;
}

static __always_inline void swap_bytes(u64 *low, u64 *high, unsigned int bits, u64 mask)
{
	u64 difference = (*low >> bits ^ *high) & mask;

	*high ^= difference;
	*low ^= difference << bits;
}

/* Byte i of row j becomes byte j of row i. */
static __always_inline void transpose(u64 rows[GROUP])
{
	unsigned int i;

#pragma GCC unroll 4
	for (i = 0; i < 4; i++)
		swap_bytes(&rows[i], &rows[i + 4], 32, 0x00000000ffffffffULL);
#pragma GCC unroll 4
	for (i = 0; i < 4; i++)
		swap_bytes(&rows[i + (i & 2)], &rows[i + (i & 2) + 2], 16, 0x0000ffff0000ffffULL);
#pragma GCC unroll 4
	for (i = 0; i < 4; i++)
		swap_bytes(&rows[2 * i], &rows[2 * i + 1], 8, 0x00ff00ff00ff00ffULL);
}

/* Spreads the first @count of @steps over eight planes of @used bytes. */
static __always_inline void put_steps(u8 *at, unsigned int used, u64 steps[GROUP],
				      unsigned int count)
{
	unsigned int byte, i;

	transpose(steps);
#pragma GCC unroll 8
	for (byte = 0; byte < 8; byte++, at += used) {
		if (likely(count == GROUP))
			put_unaligned_le64(steps[byte], at);
		else
			for (i = 0; i < count; i++)
				at[i] = steps[byte] >> 8 * i;
	}
}

static __always_inline void get_steps(const u8 *at, unsigned int used, u64 steps[GROUP],
				      unsigned int count)
{
	unsigned int byte, i;

#pragma GCC unroll 8
	for (byte = 0; byte < 8; byte++, at += used) {
		steps[byte] = likely(count == GROUP) ? get_unaligned_le64(at) : 0;
		for (i = 0; count < GROUP && i < count; i++)
			steps[byte] |= (u64)at[i] << 8 * i;
	}
	transpose(steps);
}

static void pack_word(const __le64 *word, unsigned int stride, const u8 *bitmap, unsigned int used,
		      u8 *planes)
{
	unsigned int done, i, entry = 0;
	u64 previous = 0;

	for (done = 0; done < used; done += GROUP) {
		unsigned int count = min(used - done, GROUP);
		u64 steps[GROUP] = {};

		for (i = 0; i < count; i++, entry++) {
			while (!is_marked(bitmap, entry))
				entry++;
			steps[i] = odess_zigzag(le64_to_cpu(word[entry * stride]) - previous);
			previous = le64_to_cpu(word[entry * stride]);
		}
		put_steps(planes + done, used, steps, count);
	}
}

static u32 pack(const __le64 *page, struct shape shape, u8 *out)
{
	unsigned int entry, word, used = 0;

	memset(out, 0, shape.bitmap_bytes);
	for (entry = 0; entry < shape.entries; entry++) {
		if (is_used(page, shape, entry)) {
			out[entry / 8] |= BIT(entry % 8);
			used++;
		}
	}
	for (word = 0; word < shape.words; word++)
		pack_word(page + word, shape.words, out, used,
			  out + shape.bitmap_bytes + word * 8 * used);
	return used ? packed_bytes(shape, used) : 0;
}

/* Into the first @used entries. */
static void unpack_word(const u8 *planes, unsigned int used, __le64 *word, unsigned int stride)
{
	unsigned int done, i;
	u64 value = 0;

	for (done = 0; done < used; done += GROUP) {
		unsigned int count = min(used - done, GROUP);
		u64 steps[GROUP];

		get_steps(planes + done, used, steps, count);
#pragma GCC unroll 8
		for (i = 0; i < GROUP; i++, word += stride) {
			value += odess_unzigzag(steps[i]);
			if (i < count)
				*word = cpu_to_le64(value);
		}
	}
}

/* Moves the first @used entries to their places, among zeros. */
static void spread(__le64 *page, struct shape shape, const u8 *bitmap, unsigned int used)
{
	unsigned int entry = shape.entries, word;

	memset(page + used * shape.words, 0, ODESS_PAGE_SIZE - used * shape.words * 8);
	while (used && used < entry) {
		if (!is_marked(bitmap, --entry))
			continue;
		used--;
		for (word = 0; word < shape.words; word++)
			swap(page[entry * shape.words + word], page[used * shape.words + word]);
	}
}

static int unpack(const u8 *in, u32 bytes, struct shape shape, __le64 *page)
{
	unsigned int entry, word, used = 0;

	if (bytes < shape.bitmap_bytes)
		return -EUCLEAN;
	for (entry = 0; entry < shape.entries; entry += 8)
		used += hweight64(in[entry / 8] & (BIT_ULL(min(shape.entries - entry, 8U)) - 1));
	if (bytes != packed_bytes(shape, used))
		return -EUCLEAN;

	for (word = 0; word < shape.words; word++)
		unpack_word(in + shape.bitmap_bytes + word * 8 * used, used, page + word,
			    shape.words);
	spread(page, shape, in, used);
	return 0;
}

u32 odess_page_encode(struct odess_page_id id, const void *page, struct odess_codec *workspace,
		      u8 *scratch, u64 salt, u8 *out)
{
	struct odess_disk_page *header = (void *)out;
	u32 packed = pack(page, shape_of(id), scratch);
	u8 codec = ODESS_CODEC_LZ4;
	u32 bytes;

	if (!packed)
		return 0;

	bytes = odess_lz4_compress(workspace, scratch, packed, header + 1, packed - 1);
	if (!bytes) {
		codec = ODESS_CODEC_NONE;
		bytes = packed;
		memcpy(header + 1, scratch, bytes);
	}
	bytes += sizeof(*header);
	header->index = cpu_to_le64(id.index);
	header->table = id.table;
	header->level = id.level;
	odess_item_seal(out, bytes, ODESS_ITEM_PAGE, codec, salt);
	return bytes;
}

int odess_page_identify(const void *item, struct odess_page_id *id)
{
	const struct odess_disk_page *header = item;

	if (header->item.type != ODESS_ITEM_PAGE || odess_item_bytes(item) < sizeof(*header))
		return -EUCLEAN;

	id->index = le64_to_cpu(header->index);
	id->table = header->table;
	id->level = header->level;
	if (id->table >= ODESS_NR_TABLES || id->level > ODESS_TOP_LEVEL ||
	    id->index >= ODESS_MAX_LEAVES >> (id->level * ODESS_FANOUT_SHIFT))
		return -EUCLEAN;
	return 0;
}

int odess_page_decode(struct odess_page_id id, const void *item, u8 *scratch, void *page)
{
	const struct odess_disk_page *header = item;
	struct odess_page_id found;
	u32 bytes;

	if (odess_page_identify(item, &found) || found.index != id.index ||
	    found.table != id.table || found.level != id.level)
		return -EUCLEAN;

	bytes = odess_item_bytes(item) - sizeof(*header);
	if (header->item.codec == ODESS_CODEC_NONE)
		return unpack((const u8 *)(header + 1), bytes, shape_of(id), page);
	if (header->item.codec != ODESS_CODEC_LZ4)
		return -EUCLEAN;
	bytes = odess_lz4_decompress(header + 1, bytes, scratch, ODESS_PAGE_SCRATCH_BYTES);
	return unpack(scratch, bytes, shape_of(id), page);
}

void odess_page_fill_lost(struct odess_page_id id, void *page)
{
	struct odess_disk_pointer *pointers = page;
	__le64 *ids = page;
	unsigned int entry;

	memset(page, 0, ODESS_PAGE_SIZE);
	for (entry = 0; entry < shape_of(id).entries; entry++) {
		if (id.level)
			pointers[entry] = ODESS_LOST_POINTER;
		else
			ids[entry] = cpu_to_le64(ODESS_LOST);
	}
}

static u8 entry_rank(struct odess_page_id id, const void *page, unsigned int entry,
		     u32 segment_bytes)
{
	const struct odess_disk_pointer *pointers = page;
	const struct odess_disk_segment *segments = page;
	const __le64 *words = page;

	if (id.level)
		return pointers[entry].rank;

	switch (id.table) {
	case ODESS_TABLE_MAP:
		return le64_to_cpu(words[entry]) == ODESS_ZERO ? ODESS_RANK_LAST : ODESS_RANK_FIRST;
	case ODESS_TABLE_REFS:
		return odess_refs_are_dead(odess_refs_unpack(words[entry])) ? ODESS_RANK_FIRST :
									      ODESS_RANK_LAST;
	case ODESS_TABLE_SEGMENTS:
		if (segments[entry].state == ODESS_SEGMENT_DAMAGED && segments[entry].live_bytes)
			return ODESS_RANK_LAST;
		return odess_segment_rank(le32_to_cpu(segments[entry].live_bytes), segment_bytes);
	default:
		return ODESS_RANK_LAST;
	}
}

static bool outranks(u64 key, u64 holder)
{
	return key && (!holder || odess_index_rank(key) < odess_index_rank(holder));
}

/* What a sampling index would keep longest: the best fingerprint, and best of two features. */
static void take_sample(const struct odess_disk_chunk *chunk, struct odess_disk_pointer *pointer)
{
	unsigned int k;

	if (outranks(le64_to_cpu(chunk->fingerprint), le64_to_cpu(pointer->fingerprint)))
		pointer->fingerprint = chunk->fingerprint;

	for (k = 0; !chunk->nr_bases && k < ARRAY_SIZE(pointer->keys); k++)
		if (outranks(le32_to_cpu(chunk->keys[k]), le32_to_cpu(pointer->keys[k])))
			pointer->keys[k] = chunk->keys[k];
}

void odess_page_summarize(struct odess_page_id id, const void *page, u32 segment_bytes,
			  struct odess_disk_pointer *pointer)
{
	const struct odess_disk_pointer *children = page;
	const struct odess_disk_chunk *chunks = page;
	struct shape shape = shape_of(id);
	unsigned int entry;

	pointer->rank = ODESS_RANK_LAST;
	pointer->full = true;
	for (entry = 0; entry < shape.entries; entry++) {
		bool used = is_used(page, shape, entry);

		if (!used || (id.level && !children[entry].full))
			pointer->full = false;
		if (!used)
			continue;
		pointer->rank = min(pointer->rank, entry_rank(id, page, entry, segment_bytes));
		if (id.table == ODESS_TABLE_CHUNKS && !id.level)
			take_sample(&chunks[entry], pointer);
	}
}
