// SPDX-License-Identifier: GPL-2.0
/*
 * Finds or makes the instance for a table. The dm core lets any number of mapped devices open one
 * device below, so it falls to us to keep a volume from being active twice.
 */
#include <linux/blkdev.h>
#include <linux/mm.h>
#include <linux/slab.h>

#include "target.h"

static LIST_HEAD(instances);
static DEFINE_MUTEX(registry_lock);

/* Returns @md's instance with a new reference, NULL if it has none, or an error. */
static struct odess_instance *share(struct mapped_device *md, struct block_device *bdev,
				    const char **why)
{
	struct odess_instance *instance;

	lockdep_assert_held(&registry_lock);
	list_for_each_entry(instance, &instances, registry) {
		bool same_md = instance->md == md, same_bdev = instance->device.bdev == bdev;

		if (same_md && same_bdev) {
			instance->tables++;
			return instance;
		}
		if (same_md) {
			*why = "A reload cannot change the device";
			return ERR_PTR(-EINVAL);
		}
		if (same_bdev) {
			*why = "The device is already active under another name";
			return ERR_PTR(-EBUSY);
		}
	}
	return NULL;
}

static int add(struct odess_instance *new, const char **why)
{
	struct odess_instance *instance;

	lockdep_assert_held(&registry_lock);
	list_for_each_entry(instance, &instances, registry) {
		if (!memcmp(instance->probed.uuid, new->probed.uuid, ODESS_UUID_SIZE)) {
			*why = "A volume with this UUID is already active through another device";
			return -EBUSY;
		}
	}
	new->tables = 1;
	list_add(&new->registry, &instances);
	return 0;
}

static int probe(struct odess_instance *instance, const struct odess_options *given,
		 const char **why)
{
	struct odess_options options;
	u64 memory;
	int error;

	error = odess_probe(&instance->device, &instance->probed, why);
	if (error)
		return error;

	options = instance->probed.saved;
	odess_options_merge(&options, given);
	instance->sector_size = odess_options_get(&options, ODESS_OPT_SECTOR_SIZE);
	memory = odess_memory_needed(odess_device_bytes(&instance->device), &options);
	if (memory >> PAGE_SHIFT > (u64)si_mem_available()) {
		*why = "Not enough memory is available; lower index_size or cache_size";
		return -ENOMEM;
	}
	return 0;
}

static void destroy(struct odess_instance *instance)
{
	odess_instance_close(instance);
	odess_device_exit(&instance->device);
	kfree(instance);
}

/* The probe waits for the device, so it runs outside the lock. dm loads one table at a time. */
static struct odess_instance *create(struct mapped_device *md, struct odess_target *target,
				     const char **why)
{
	struct odess_instance *instance = kzalloc(sizeof(*instance), GFP_KERNEL);
	int error;

	*why = "Cannot allocate the volume";
	if (!instance)
		return ERR_PTR(-ENOMEM);
	instance->md = md;
	odess_instance_init(instance);

	error = odess_device_init(&instance->device, target->dev->bdev);
	if (!error)
		error = probe(instance, &target->options, why);
	if (!error) {
		mutex_lock(&registry_lock);
		error = add(instance, why);
		mutex_unlock(&registry_lock);
	}
	if (error) {
		destroy(instance);
		return ERR_PTR(error);
	}
	return instance;
}

int odess_instance_get(struct dm_target *ti, const char **why)
{
	struct mapped_device *md = dm_table_get_md(ti->table);
	struct odess_target *target = ti->private;
	struct odess_instance *instance;

	mutex_lock(&registry_lock);
	instance = share(md, target->dev->bdev, why);
	mutex_unlock(&registry_lock);
	if (!instance)
		instance = create(md, target, why);
	if (IS_ERR(instance))
		return PTR_ERR(instance);
	target->instance = instance;
	return 0;
}

void odess_instance_put(struct odess_instance *instance)
{
	/* Closing does no I/O. Under the lock, its sysfs folder is gone before a new one can come. */
	mutex_lock(&registry_lock);
	if (!--instance->tables) {
		list_del(&instance->registry);
		destroy(instance);
	}
	mutex_unlock(&registry_lock);
}
