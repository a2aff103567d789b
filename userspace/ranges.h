/* SPDX-License-Identifier: GPL-2.0 */
/* The logical ranges that could not be read. */
#ifndef ODESS_RANGES_H
#define ODESS_RANGES_H

#include "store/odess.h"

/* All zeros is the empty set. */
struct ranges {
	struct odess_range *items;
	size_t count;
	size_t room;
};

/* In any order. */
void ranges_add(struct ranges *ranges, u64 offset, u64 bytes);
/* Prints them in order, neighbours joined, and empties the set. Returns their total length. */
u64 ranges_report(struct ranges *ranges);

#endif
