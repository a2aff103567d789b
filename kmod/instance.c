// SPDX-License-Identifier: GPL-2.0
/* The life of an open volume: resume, background work, mode changes and suspend. */
#include <linux/sched/mm.h>

#include "queue.h"
#include "target.h"

static void maintain(struct work_struct *work)
{
	struct odess_instance *instance = container_of(to_delayed_work(work), struct odess_instance,
						       maintenance);
	u32 delay;

	if (!READ_ONCE(instance->writable))
		return;
	delay = odess_maintain(instance->vol);
	/* If the wake hook has queued the work meanwhile, that stands. */
	if (delay != ODESS_IDLE)
		queue_delayed_work(instance->maintenance_wq, &instance->maintenance,
				   msecs_to_jiffies(delay));
}

static void request_maintenance(void *context)
{
	struct odess_instance *instance = context;

	mod_delayed_work(instance->maintenance_wq, &instance->maintenance, 0);
}

static void log_mode(struct odess_instance *instance, enum odess_mode mode)
{
	switch (mode) {
	case ODESS_MODE_LOW_SPACE:
		odess_log(DMWARN_LIMIT, instance, "Low on space; trim, or grow the device below");
		break;
	case ODESS_MODE_FULL:
		odess_log(DMERR_LIMIT, instance, "Out of space; trim, or grow the device below");
		break;
	case ODESS_MODE_FAILED:
		odess_log(DMERR, instance, "Failed (%s); read-only until it is created again",
			  odess_failure(instance->vol));
		break;
	default:
		odess_log(DMINFO_LIMIT, instance, "No longer short of space");
	}
}

/* A suspend and a resume pass through the read-only mode, which is no news. */
static void announce_mode(struct work_struct *work)
{
	struct odess_instance *instance = container_of(work, struct odess_instance, announcement);
	struct dm_table *table = READ_ONCE(instance->table);
	enum odess_mode mode;

	if (!table)
		return;
	mode = odess_mode(instance->vol);
	if (mode == ODESS_MODE_READ_ONLY || mode == instance->announced_mode)
		return;
	instance->announced_mode = mode;
	log_mode(instance, mode);
	dm_table_event(table);
}

static void request_announcement(void *context)
{
	struct odess_instance *instance = context;

	schedule_work(&instance->announcement);
}

void odess_instance_init(struct odess_instance *instance)
{
	mutex_init(&instance->lock);
	INIT_DELAYED_WORK(&instance->maintenance, maintain);
	INIT_WORK(&instance->announcement, announce_mode);
	instance->announced_mode = ODESS_MODE_READ_WRITE;
}

/* Also undoes an open that got only part of the way. */
static void close_volume(struct odess_instance *instance, struct odess_volume *vol)
{
	if (instance->sysfs)
		odess_sysfs_destroy(instance->sysfs);
	if (instance->queue)
		odess_queue_destroy(instance->queue);
	if (vol)
		odess_close(vol);
	cancel_work_sync(&instance->announcement);
	cancel_delayed_work_sync(&instance->maintenance);
	if (instance->maintenance_wq)
		destroy_workqueue(instance->maintenance_wq);
	instance->sysfs = NULL;
	instance->queue = NULL;
	instance->maintenance_wq = NULL;
}

void odess_instance_close(struct odess_instance *instance)
{
	close_volume(instance, instance->vol);
	mutex_destroy(&instance->lock);
}

/* The device may have been formatted anew since the table was loaded. */
static int attach(struct odess_instance *instance, struct odess_volume *vol, const char **why)
{
	struct odess_info info;

	odess_get_info(vol, &info);
	if (memcmp(info.uuid, instance->probed.uuid, ODESS_UUID_SIZE) ||
	    info.logical_bytes != instance->probed.logical_bytes) {
		*why = "The volume has changed since the table was loaded";
		return -ESTALE;
	}
	instance->queue = odess_queue_create(vol, dm_device_name(instance->md));
	if (instance->queue)
		instance->sysfs = odess_sysfs_create(vol, dm_disk(instance->md));
	if (!instance->sysfs) {
		*why = "Cannot allocate the workers or the sysfs files";
		return -ENOMEM;
	}
	return 0;
}

static int open_volume(struct odess_target *target, const char **why)
{
	struct odess_instance *instance = target->instance;
	const struct odess_hooks hooks = {
		.wake = request_maintenance,
		.mode_changed = request_announcement,
		.context = instance,
	};
	struct odess_volume *vol;
	int error;

	/* Freezable, or the device would move on from the state in a hibernation image. */
	instance->maintenance_wq = alloc_ordered_workqueue("odess-idle-%s",
							   WQ_MEM_RECLAIM | WQ_FREEZABLE,
							   dm_device_name(instance->md));
	if (!instance->maintenance_wq) {
		*why = "Cannot allocate a workqueue";
		return -ENOMEM;
	}
	error = odess_open(&instance->device, &target->options, &hooks, &vol, why);
	if (error) {
		close_volume(instance, NULL);
		return error;
	}
	error = attach(instance, vol, why);
	if (error) {
		close_volume(instance, vol);
		return error;
	}
	/* Pairs with the acquire in odess_instance_volume(). */
	smp_store_release(&instance->vol, vol);
	return 0;
}

static void stop_volume(struct odess_instance *instance)
{
	int error;

	WRITE_ONCE(instance->writable, false);
	cancel_delayed_work_sync(&instance->maintenance);
	error = odess_stop(instance->vol);
	if (error)
		odess_log(DMERR, instance, "Cannot stop cleanly (%d); unflushed writes may be lost",
			  error);
}

static int start_volume(struct odess_instance *instance, u64 logical_bytes, const char **why)
{
	struct odess_volume *vol = instance->vol;
	struct odess_info info;
	int error;

	error = odess_start(vol, why);
	odess_get_info(vol, &info);
	if (!error && logical_bytes != info.logical_bytes) {
		error = odess_grow(vol, logical_bytes, why);
		if (error)
			stop_volume(instance);
	}
	/* A failed volume can still be read, but not if it stays suspended. */
	if (error && odess_mode(vol) != ODESS_MODE_FAILED)
		return error;
	WRITE_ONCE(instance->writable, true);
	request_maintenance(instance);
	return 0;
}

static int resume(struct dm_target *ti, const char **why)
{
	struct odess_target *target = ti->private;
	struct odess_instance *instance = target->instance;
	int error;

	if (!instance->vol) {
		error = open_volume(target, why);
		if (error)
			return error;
	} else if (!target->configured) {
		odess_configure(instance->vol, &target->options);
	}
	target->configured = true;

	if (odess_table_is_writable(ti)) {
		error = start_volume(instance, (u64)ti->len << SECTOR_SHIFT, why);
		if (error)
			return error;
	}
	WRITE_ONCE(instance->table, ti->table);
	request_announcement(instance);
	return 0;
}

/* As the target is alone in its table, nothing can fail the resume after this. */
int odess_preresume(struct dm_target *ti)
{
	struct odess_target *target = ti->private;
	struct odess_instance *instance = target->instance;
	/* Reclaim must not wait for I/O that is held up until we return. */
	unsigned int noio = memalloc_noio_save();
	const char *why;
	int error;

	mutex_lock(&instance->lock);
	error = resume(ti, &why);
	mutex_unlock(&instance->lock);
	memalloc_noio_restore(noio);
	if (error)
		odess_log(DMERR, instance, "%s", why);
	return error;
}

/* The dm core has waited for every bio. */
void odess_postsuspend(struct dm_target *ti)
{
	struct odess_target *target = ti->private;
	struct odess_instance *instance = target->instance;

	mutex_lock(&instance->lock);
	if (instance->writable)
		stop_volume(instance);
	/* Lets the last news out, and then waits until nothing uses the table. */
	flush_work(&instance->announcement);
	WRITE_ONCE(instance->table, NULL);
	flush_work(&instance->announcement);
	mutex_unlock(&instance->lock);
}
