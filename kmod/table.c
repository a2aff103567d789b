// SPDX-License-Identifier: GPL-2.0
/*
 * The constructor: <device> [<#args> <key> <value>...]
 *
 * It may run while an older table serves I/O, and its table may never be resumed, so it only reads.
 */
#include <linux/blkdev.h>
#include <linux/slab.h>

#include "batch.h"
#include "target.h"

static int refuse(const char **why, const char *cause)
{
	*why = cause;
	return -EINVAL;
}

static int parse_options(struct odess_options *options, unsigned int argc, char **argv,
			 const char **why)
{
	unsigned int count, i;
	int error;

	if (!argc)
		return 0;
	if (kstrtouint(argv[0], 10, &count))
		return refuse(why, "The device must be followed by the number of arguments");
	if (count != argc - 1)
		return refuse(why, "The number of arguments differs from the words that follow");
	if (count % 2)
		return refuse(why, "Each option needs a key and a value");

	for (i = 1; i < argc; i += 2) {
		struct odess_options one = {};

		error = odess_options_parse(&one, argv[i], argv[i + 1], why);
		if (error)
			return error;
		if (options->given & one.given)
			return refuse(why, "An option is given twice");
		odess_options_merge(options, &one);
	}
	return 0;
}

static int open_device(struct dm_target *ti, const char *path, const char **why)
{
	struct odess_target *target = ti->private;
	int error = dm_get_device(ti, path, dm_table_get_mode(ti->table), &target->dev);

	if (error) {
		*why = error == -EBUSY ? "The device is in use" : "Cannot open the device";
		return error;
	}
	if (bdev_is_zoned(target->dev->bdev))
		return refuse(why, "Zoned devices are not supported");
	if (bdev_logical_block_size(target->dev->bdev) > ODESS_BLOCK_SIZE)
		return refuse(why, "The device's sectors are larger than 4 KiB");
	if (bdev_read_only(target->dev->bdev) && odess_table_is_writable(ti)) {
		*why = "The device is read-only, so the table must be too";
		return -EROFS;
	}
	return 0;
}

static int check_sector_size(struct dm_target *ti, const char **why)
{
	struct odess_target *target = ti->private;
	unsigned int sector_size = target->instance->sector_size;

	if (target->options.given & BIT(ODESS_OPT_SECTOR_SIZE) &&
	    target->options.value[ODESS_OPT_SECTOR_SIZE] != sector_size)
		return refuse(why, "A reload cannot change sector_size");
	if (!IS_ALIGNED(ti->len, sector_size >> SECTOR_SHIFT))
		return refuse(why, "The table's length is not a multiple of sector_size");
	return 0;
}

/* Growth cannot be undone, so a mistyped length must not cause it when a device is created. */
static int check_length(struct dm_target *ti, const char **why)
{
	struct odess_target *target = ti->private;
	struct odess_volume *vol = odess_instance_volume(target->instance);
	struct odess_info info = target->instance->probed;
	sector_t sectors;

	if (vol)
		odess_get_info(vol, &info);
	sectors = info.logical_bytes >> SECTOR_SHIFT;
	if (ti->len == sectors)
		return 0;
	if (ti->len < sectors)
		return refuse(why, "The table is shorter than the volume, which cannot shrink");
	if (!vol)
		return refuse(why,
			      "The table is longer than the volume; only a reload can grow it");
	if (!odess_table_is_writable(ti))
		return refuse(why, "A read-only table cannot grow the volume");
	if (ti->len > ODESS_MAX_LOGICAL_BYTES >> SECTOR_SHIFT)
		return refuse(why, "The table is longer than the largest volume, 1 EiB");
	return 0;
}

static int construct(struct dm_target *ti, unsigned int argc, char **argv, const char **why)
{
	struct odess_target *target = ti->private;
	int error;

	if (!argc)
		return refuse(why, "The table needs a device");
	error = parse_options(&target->options, argc - 1, argv + 1, why);
	if (error)
		return error;
	error = open_device(ti, argv[0], why);
	if (error)
		return error;
	error = odess_instance_get(ti, why);
	if (error)
		return error;
	return check_sector_size(ti, why) ?: check_length(ti, why);
}

int odess_ctr(struct dm_target *ti, unsigned int argc, char **argv)
{
	struct odess_target *target = kzalloc(sizeof(*target), GFP_KERNEL);
	const char *why;
	int error;

	if (!target) {
		ti->error = "Cannot allocate the target";
		return -ENOMEM;
	}
	ti->private = target;
	error = construct(ti, argc, argv, &why);
	if (error) {
		odess_dtr(ti);
		ti->error = (char *)why;
		return error;
	}

	/* We cache and we unmap, whatever the device below does. */
	ti->num_flush_bios = 1;
	ti->flush_supported = true;
	ti->num_discard_bios = 1;
	ti->discards_supported = true;
	ti->limit_swap_bios = true;
	ti->per_io_data_size = sizeof(struct bio_progress);
	return 0;
}

void odess_dtr(struct dm_target *ti)
{
	struct odess_target *target = ti->private;

	if (target->instance)
		odess_instance_put(target->instance);
	if (target->dev)
		dm_put_device(ti, target->dev);
	kfree(target);
}
