/* SPDX-License-Identifier: GPL-2.0 */
/* Where everything lies in a sound specimen, so that a test knows what its damage should cost. */
#ifndef ODESS_ANATOMY_H
#define ODESS_ANATOMY_H

#include "specimen.h"
#include "store/page.h"

enum organ_kind {
	ORGAN_SUPER,
	/* One copy of a page that the checkpoint refers to. */
	ORGAN_PAGE,
	/* A frame that a slot needs. */
	ORGAN_FRAME,
	/* The two items of a commit that recovery replays. */
	ORGAN_COMMIT,
	ORGAN_CHANGES,
	/* Any other item. */
	ORGAN_DEAD,
	NR_ORGAN_KINDS
};

struct organ {
	enum organ_kind kind;
	u64 address;
	u32 bytes;
	struct odess_page_id page;
	u8 copy;
	u8 codec;
};

struct needs {
	/* The addresses of the chunk's frame and its bases', and their leaves of the chunk table. */
	u64 frames[1 + ODESS_MAX_BASES];
	u64 leaves[1 + ODESS_MAX_BASES];
	unsigned int count;
};

#define MAX_ORGANS 4096

struct anatomy {
	/* In the order of their addresses. */
	struct organ organs[MAX_ORGANS];
	unsigned int nr_organs;
	struct needs needs[SPECIMEN_SLOTS];
	u64 last_commit;
	u64 salt;
};

/* Of a closed specimen. The caller frees it. */
struct anatomy *dissect(struct specimen *specimen);

#define for_each_organ(organ, anatomy)                                                        \
	for ((organ) = (anatomy)->organs; (organ) < (anatomy)->organs + (anatomy)->nr_organs; \
	     (organ)++)

/* Both return NULL if there is no such organ. */
const struct organ *nth_organ(const struct anatomy *anatomy, enum organ_kind kind, unsigned int n);
const struct organ *pick_organ(const struct anatomy *anatomy, enum organ_kind kind, u64 *seed);

#endif
