/* SPDX-License-Identifier: GPL-2.0 */
/* A copy/insert coder that describes a block in terms of its bases. */
#ifndef ODESS_DELTA_H
#define ODESS_DELTA_H

#include "platform.h"

/* The longest block, and the longest that its bases may be together. */
#define ODESS_DELTA_MAX_BYTES 32768

/* The encoder's workspace; one user at a time. */
struct odess_delta_coder {
	u16 table[4096];
};

/*
 * @base is the bases laid end to end. Returns the length of the delta, or 0 if it would be
 * longer than @room.
 */
size_t odess_delta_encode(struct odess_delta_coder *coder, const u8 *base, size_t base_bytes,
			  const u8 *data, size_t bytes, u8 *delta, size_t room);

/* Returns 0 if @delta yields exactly @bytes, else -EBADMSG. Safe on any input. */
int odess_delta_decode(const u8 *base, size_t base_bytes, const u8 *delta, size_t delta_bytes,
		       u8 *data, size_t bytes);

#endif
