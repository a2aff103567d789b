/* SPDX-License-Identifier: GPL-2.0 */
/* One call into the engine, made of adjacent parts of one or more bios, or of scattered reads. */
#ifndef ODESS_DM_BATCH_H
#define ODESS_DM_BATCH_H

#include <linux/bio.h>

#include "store/odess.h"

struct bio_part {
	struct bio *bio;
	struct bvec_iter iter;
};

struct bio_batch {
	struct bio_part parts[ODESS_BATCH_BLOCKS];
	unsigned int nr_parts;
	unsigned int bytes;
	/* The parts are not adjacent, and no two overlap. */
	bool scattered;
	u64 blocks[ODESS_BATCH_BLOCKS];
	/* Where the last copy ended, which is where the next one tends to start. */
	struct bio_part *cursor_part;
	struct bvec_iter cursor;
};

/* The per-bio data. */
struct bio_progress {
	/* Parts being served, and one while some of the bio is still queued. */
	atomic_t pending;
};

static inline u64 iter_offset(const struct bvec_iter *iter)
{
	return (u64)iter->bi_sector << SECTOR_SHIFT;
}

void bio_batch_prepare(struct bio *bio);
/*
 * Takes what lies in one window from the front of @bios, which is not empty. If that is a read of
 * less than @share bytes, it takes more from anywhere, up to that. @share is at most a window.
 */
void bio_batch_take(struct bio_batch *batch, struct bio_list *bios, unsigned int share);
/* Serves the batch, and adds the bios of which nothing is left to @finished. */
void bio_batch_run(struct bio_batch *batch, struct odess_volume *vol, struct bio_list *finished);

blk_status_t odess_blk_status(int error);

#endif
