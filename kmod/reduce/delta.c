// SPDX-License-Identifier: GPL-2.0
/*
 * A delta alternates between literals and copies until the block is complete:
 *
 *	literals:  varint(count << 1 | patch), count bytes
 *	copy:      varint(length << 2 | kind), and for two kinds another varint
 *
 * A copy from the base starts at the position in the block plus a shift. Edits leave the shift the
 * same or nearly so, which makes the numbers small and repetitive. A patch holds each byte's
 * difference from the base at that shift, which repeats where many addresses have moved alike.
 * Entropy and short repeats are left to the codec of the frame.
 */
#include "delta.h"
#include "varint.h"

enum copy_kind {
	/* From the base, with the current shift, which starts as 0. */
	COPY_SAME_SHIFT,
	/* After swapping it with the former shift, which starts as the length of the block. */
	COPY_FORMER_SHIFT,
	/* After making it the former shift, and adding a signed number to it. */
	COPY_NEW_SHIFT,
	/* From the block itself, a number of bytes back. It may overlap, and so makes runs. */
	COPY_REPEAT,
};

#define KIND_BITS 2

#define WORD 8

/* The shortest copies that are smaller, once compressed, than their bytes. */
#define MIN_NEW_SHIFT 16
#define MIN_REPEAT 24

/* Longer literals are more likely new content, which differences would scramble. */
#define MAX_PATCH 32

/* The base is not searched if the current shift resumes this soon, and for this long. */
#define EDIT_REACH 16
#define MIN_RESUMED 16

/* Before settling for a copy shorter than this, the search looks a few bytes further. */
#define GOOD_COPY 32
#define LOOK_AHEAD 3

#define MAX_STEP 15L
#define TABLE_BITS 12

struct encoder {
	const u8 *base, *data;
	long base_bytes, bytes;
	u8 *out, *out_end;
	/* The block is encoded up to here. */
	long done;
	long shift, former_shift;
	/* Positions in the base by hash. Many deltas never need it, so it is filled late. */
	u16 *table;
	bool indexed;
};

struct copy {
	long at, length;
	/* For a repeat, minus the distance. */
	long shift;
	bool repeat;
};

static u64 word_at(const u8 *bytes)
{
	return get_unaligned_le64(bytes);
}

static __always_inline long common_prefix(const u8 *a, const u8 *b, long limit)
{
	long length = 0;

	for (; length + WORD <= limit; length += WORD) {
		u64 difference = word_at(a + length) ^ word_at(b + length);

		if (difference)
			return length + __ffs64(difference) / 8;
	}
	while (length < limit && a[length] == b[length])
		length++;
	return length;
}

/* Grows a copy both ways from the position @at in the block, which is @from in @source. */
static __always_inline struct copy grow(const struct encoder *e, long at, const u8 *source,
					long source_bytes, long from)
{
	long limit = min(e->bytes - at, source_bytes - from);
	long length = common_prefix(e->data + at, source + from, limit);

	for (; at > e->done && from && e->data[at - 1] == source[from - 1]; at--, from--)
		length++;
	return (struct copy){ .at = at, .length = length, .shift = from - at };
}

static u32 slot_of(u64 word)
{
	return word * 0x9e3779b97f4a7c15ULL >> (64 - TABLE_BITS);
}

static void index_base(struct encoder *e)
{
	memset(e->table, 0, sizeof(*e->table) << TABLE_BITS);
	/* Backwards, so that the first base, which is the better one, wins a slot. */
	for (long at = round_down(e->base_bytes - WORD, WORD); at > 0; at -= WORD)
		e->table[slot_of(word_at(e->base + at))] = at;
	e->indexed = true;
}

/* Looks for the end of an edit that changed bytes in place. */
static bool resume_shift(const struct encoder *e, struct copy *copy)
{
	long end = min(e->bytes, e->base_bytes - e->shift) - WORD;

	end = min(end, e->done + EDIT_REACH);
	for (long at = e->done; at <= end; at++) {
		if (word_at(e->data + at) == word_at(e->base + at + e->shift)) {
			*copy = grow(e, at, e->base, e->base_bytes, at + e->shift);
			return copy->length >= MIN_RESUMED;
		}
	}
	return false;
}

static __always_inline void try_base(const struct encoder *e, long at, long from, long shortest,
				     struct copy *best)
{
	struct copy copy;

	if (from > e->base_bytes - WORD || word_at(e->base + from) != word_at(e->data + at))
		return;
	copy = grow(e, at, e->base, e->base_bytes, from);
	if (copy.length >= shortest && copy.length > best->length)
		*best = copy;
}

/* Finds runs of a byte, and of a pattern of 2, 4 or 8. */
static __always_inline void try_repeat(const struct encoder *e, long at, struct copy *best)
{
	u64 word = word_at(e->data + at);
	struct copy copy;

	if (at < WORD || word != word_at(e->data + at - WORD))
		return;
	copy = grow(e, at, e->data, e->bytes, at - (word == (word << 8 | word >> 56) ? 1 : WORD));
	copy.repeat = true;
	if (copy.length >= MIN_REPEAT && copy.length > best->length)
		*best = copy;
}

/* From the cheapest copy to encode to the dearest, until one is good. */
static __always_inline void try_position(const struct encoder *e, long at, struct copy *best)
{
	try_base(e, at, at + e->shift, WORD, best);
	if (best->length < GOOD_COPY)
		try_base(e, at, at + e->former_shift, WORD, best);
	if (best->length < GOOD_COPY)
		try_repeat(e, at, best);
	if (best->length < GOOD_COPY)
		try_base(e, at, e->table[slot_of(word_at(e->data + at))], MIN_NEW_SHIFT, best);
}

/* Steps grow while nothing is found. They are odd, to meet the indexed positions at any shift. */
static bool search(struct encoder *e, struct copy *copy)
{
	/* Literals beyond the room are hopeless, but a copy found a little late grows backwards. */
	long end = min(e->bytes - WORD, e->done + (e->out_end - e->out) + WORD * MAX_STEP);
	struct copy best = {};
	long at = e->done;

	if (e->base_bytes < WORD)
		return false;
	if (!e->indexed)
		index_base(e);
	for (; at <= end; at += min((at - e->done) >> 4 | 1, MAX_STEP)) {
		try_position(e, at, &best);
		if (best.length)
			break;
	}
	for (end = min(end, at + LOOK_AHEAD); at < end && best.length < GOOD_COPY;)
		try_position(e, ++at, &best);
	*copy = best;
	return best.length;
}

static __always_inline bool put_number(struct encoder *e, u32 number)
{
	if (e->out_end - e->out < 1 + (number >= BIT(7)) + (number >= BIT(14)))
		return false;
	e->out = odess_put_varint(e->out, number);
	return true;
}

/* @in_place: the copy that follows keeps the shift, so the base has bytes for all of these. */
static __always_inline bool put_literals(struct encoder *e, long end, bool in_place)
{
	long count = end - e->done;
	bool patch = in_place && count && count <= MAX_PATCH;

	if (!put_number(e, count << 1 | patch) || count > e->out_end - e->out)
		return false;
	if (patch)
		for (long i = 0; i < count; i++)
			e->out[i] = e->data[e->done + i] - e->base[e->done + e->shift + i];
	else
		memcpy(e->out, e->data + e->done, count);
	e->out += count;
	e->done = end;
	return true;
}

static bool put_copy(struct encoder *e, const struct copy *copy)
{
	u32 length = copy->length << KIND_BITS;
	long change = copy->shift - e->shift;
	bool is_former = copy->shift == e->former_shift;

	e->done += copy->length;
	if (copy->repeat)
		return put_number(e, length | COPY_REPEAT) && put_number(e, -copy->shift);
	if (!change)
		return put_number(e, length | COPY_SAME_SHIFT);
	e->former_shift = e->shift;
	e->shift = copy->shift;
	if (is_former)
		return put_number(e, length | COPY_FORMER_SHIFT);
	return put_number(e, length | COPY_NEW_SHIFT) && put_number(e, odess_zigzag(change));
}

size_t odess_delta_encode(struct odess_delta_coder *coder, const u8 *base, size_t base_bytes,
			  const u8 *data, size_t bytes, u8 *delta, size_t room)
{
	struct encoder e = {
		.base = base,
		.base_bytes = base_bytes,
		.data = data,
		.bytes = bytes,
		.out = delta,
		.out_end = delta + room,
		.former_shift = bytes,
		.table = coder->table,
	};
	struct copy copy;

	static_assert(ARRAY_SIZE(coder->table) == 1 << TABLE_BITS);
	if (odess_warn_on(base_bytes > ODESS_DELTA_MAX_BYTES || bytes > ODESS_DELTA_MAX_BYTES))
		return 0;
	while (e.done < e.bytes && (resume_shift(&e, &copy) || search(&e, &copy)))
		if (!put_literals(&e, copy.at, !copy.repeat && copy.shift == e.shift) ||
		    !put_copy(&e, &copy))
			return 0;
	if (e.done < e.bytes && !put_literals(&e, e.bytes, false))
		return 0;
	return e.out - delta;
}

struct decoder {
	const u8 *base;
	u8 *data;
	long base_bytes, bytes;
	struct odess_reader in;
	long done;
	long shift, former_shift;
};

/* Returns -1 if there is none, or if it is so large that sums could overflow. */
static __always_inline long get_number(struct decoder *d)
{
	u64 number = odess_get_varint(&d->in);

	return d->in.bad || number >= 8 * ODESS_DELTA_MAX_BYTES ? -1 : (long)number;
}

/* The next @length bytes of the base at the current shift, or NULL if it has none. */
static __always_inline const u8 *shifted_base(const struct decoder *d, long length)
{
	long from = d->done + d->shift;

	return from >= 0 && length <= d->base_bytes - from ? d->base + from : NULL;
}

static __always_inline bool get_literals(struct decoder *d)
{
	long number = get_number(d), count = number >> 1;

	if (count < 0 || count > d->bytes - d->done || count > d->in.end - d->in.at)
		return false;
	if (number & 1) {
		const u8 *old = shifted_base(d, count);

		if (!old)
			return false;
		for (long i = 0; i < count; i++)
			d->data[d->done + i] = old[i] + d->in.at[i];
	} else {
		memcpy(d->data + d->done, d->in.at, count);
	}
	d->in.at += count;
	d->done += count;
	return true;
}

static __always_inline bool get_repeat(struct decoder *d, long length)
{
	long distance = get_number(d);
	long from = d->done - distance;

	if (distance <= 0 || from < 0)
		return false;
	/* What has been repeated so far doubles each time. */
	while (length) {
		long part = min(length, d->done - from);

		memcpy(d->data + d->done, d->data + from, part);
		d->done += part;
		length -= part;
	}
	return true;
}

static __always_inline bool get_new_shift(struct decoder *d)
{
	long change = get_number(d);

	if (change < 0)
		return false;
	d->former_shift = d->shift;
	d->shift += (long)odess_unzigzag(change);
	return true;
}

static __always_inline bool get_copy(struct decoder *d)
{
	long number = get_number(d);
	long length = number >> KIND_BITS;
	enum copy_kind kind = number & (BIT(KIND_BITS) - 1);
	const u8 *from;

	if (length <= 0 || length > d->bytes - d->done)
		return false;
	if (kind == COPY_REPEAT)
		return get_repeat(d, length);
	if (kind == COPY_FORMER_SHIFT)
		swap(d->shift, d->former_shift);
	if (kind == COPY_NEW_SHIFT && !get_new_shift(d))
		return false;

	from = shifted_base(d, length);
	if (!from)
		return false;
	memcpy(d->data + d->done, from, length);
	d->done += length;
	return true;
}

int odess_delta_decode(const u8 *base, size_t base_bytes, const u8 *delta, size_t delta_bytes,
		       u8 *data, size_t bytes)
{
	struct decoder d = {
		.base = base,
		.base_bytes = base_bytes,
		.data = data,
		.bytes = bytes,
		.in = { .at = delta, .end = delta + delta_bytes },
		.former_shift = bytes,
	};

	while (d.done < d.bytes)
		if (!get_literals(&d) || (d.done < d.bytes && !get_copy(&d)))
			return -EBADMSG;
	return d.in.at == d.in.end ? 0 : -EBADMSG;
}
