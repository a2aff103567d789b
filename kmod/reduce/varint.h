/* SPDX-License-Identifier: GPL-2.0 */
/* Numbers of variable length (LEB128), as in deltas, frame directories and map changes. */
#ifndef ODESS_VARINT_H
#define ODESS_VARINT_H

#include "platform.h"

#define ODESS_VARINT_MAX 10

/* Reading past the end yields zeros and sets @bad, so one check at the end is enough. */
struct odess_reader {
	const u8 *at;
	const u8 *end;
	bool bad;
};

/* Small differences of either sign become small numbers. */
static inline u64 odess_zigzag(u64 difference)
{
	return (difference << 1) ^ -(difference >> 63);
}

static inline u64 odess_unzigzag(u64 number)
{
	return (number >> 1) ^ -(number & 1);
}

static inline u8 *odess_put_varint(u8 *at, u64 number)
{
	for (; number >= 0x80; number >>= 7)
		*at++ = number | 0x80;
	*at++ = number;
	return at;
}

static inline u8 *odess_put_step(u8 *at, u64 *previous, u64 value)
{
	at = odess_put_varint(at, odess_zigzag(value - *previous));
	*previous = value;
	return at;
}

static inline u64 odess_get_varint(struct odess_reader *reader)
{
	unsigned int shift;
	u64 number = 0;

	for (shift = 0; shift < 64 && reader->at < reader->end; shift += 7) {
		u8 byte = *reader->at++;

		number |= (u64)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return number;
	}
	reader->bad = true;
	return 0;
}

static inline u64 odess_get_step(struct odess_reader *reader, u64 *previous)
{
	*previous += odess_unzigzag(odess_get_varint(reader));
	return *previous;
}

static inline u64 odess_get_le64(struct odess_reader *reader)
{
	if (reader->end - reader->at < 8) {
		reader->bad = true;
		return 0;
	}
	reader->at += 8;
	return get_unaligned_le64(reader->at - 8);
}

#endif
