// SPDX-License-Identifier: GPL-2.0
/* The odess target as the dm core and the block layer see it. */
#include <linux/blkdev.h>
#include <linux/module.h>

#include "queue.h"
#include "target.h"

/* The most whole blocks that a bio can name. */
#define MAX_DISCARD_SECTORS (round_down(UINT_MAX, ODESS_BLOCK_SIZE) >> SECTOR_SHIFT)

static bool is_valid(const struct odess_instance *instance, const struct bio *bio)
{
	u64 offset = (u64)bio->bi_iter.bi_sector << SECTOR_SHIFT;
	enum req_op op = bio_op(bio);

	if (bio->bi_opf & REQ_PREFLUSH)
		return true;
	if (op != REQ_OP_READ && op != REQ_OP_WRITE && op != REQ_OP_DISCARD)
		return false;
	/* The block layer checks this only for request-based devices. */
	return IS_ALIGNED(offset | bio->bi_iter.bi_size, instance->sector_size);
}

static int odess_map(struct dm_target *ti, struct bio *bio)
{
	struct odess_target *target = ti->private;

	if (!is_valid(target->instance, bio))
		return DM_MAPIO_KILL;
	odess_queue_submit(target->instance->queue, bio);
	return DM_MAPIO_SUBMITTED;
}

static int odess_iterate_devices(struct dm_target *ti, iterate_devices_callout_fn fn, void *data)
{
	struct odess_target *target = ti->private;
	u64 bytes = round_down(bdev_nr_bytes(target->dev->bdev), ODESS_BLOCK_SIZE);

	return fn(ti, target->dev, 0, bytes >> SECTOR_SHIFT, data);
}

/* No bio is passed down, so the geometry of the device below means nothing above. */
static void odess_io_hints(struct dm_target *ti, struct queue_limits *limits)
{
	struct odess_target *target = ti->private;

	limits->logical_block_size = target->instance->sector_size;
	limits->physical_block_size = ODESS_BLOCK_SIZE;
	limits->io_min = ODESS_BLOCK_SIZE;
	limits->io_opt = ODESS_BATCH_BYTES;
	limits->alignment_offset = 0;
	limits->chunk_sectors = 0;
	limits->dma_alignment = SECTOR_SIZE - 1;

	limits->discard_granularity = ODESS_BLOCK_SIZE;
	limits->discard_alignment = 0;
	limits->max_hw_discard_sectors = MAX_DISCARD_SECTORS;
	limits->max_discard_sectors = MAX_DISCARD_SECTORS;
}

static struct target_type odess_target_type = {
	.name = "odess",
	.version = { 1, 0, 0 },
	.features = DM_TARGET_SINGLETON | DM_TARGET_NOWAIT,
	.module = THIS_MODULE,
	.ctr = odess_ctr,
	.dtr = odess_dtr,
	.map = odess_map,
	.preresume = odess_preresume,
	.postsuspend = odess_postsuspend,
	.status = odess_status,
	.message = odess_message,
	.iterate_devices = odess_iterate_devices,
	.io_hints = odess_io_hints,
};

static int __init odess_module_init(void)
{
	return dm_register_target(&odess_target_type);
}

static void __exit odess_module_exit(void)
{
	dm_unregister_target(&odess_target_type);
}

module_init(odess_module_init);
module_exit(odess_module_exit);

/* The name that the dm core asks for, should the file have another. */
MODULE_ALIAS("dm-odess");
MODULE_DESCRIPTION(DM_NAME " target with deduplication, delta encoding and compression");
MODULE_LICENSE("GPL");
