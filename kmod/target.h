/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of the device-mapper target share. */
#ifndef ODESS_DM_TARGET_H
#define ODESS_DM_TARGET_H

#include <linux/device-mapper.h>
#include <linux/workqueue.h>

#include "device.h"
#include "store/odess.h"

#define DM_MSG_PREFIX "odess"

/*
 * The volume behind a mapped device. It is made with the device's first table, opened by the first
 * resume, and shared by all tables until the last is gone. Each of those holds the device below
 * open.
 */
struct odess_instance {
	/* Under the registry's lock. */
	struct list_head registry;
	unsigned int tables;

	/* Constant. */
	struct mapped_device *md;
	struct odess_device device;
	struct odess_info probed;
	unsigned int sector_size;

	/* Set by the first resume. Without the lock, odess_instance_volume() tells if they are. */
	struct odess_volume *vol;
	struct odess_queue *queue;
	struct odess_sysfs *sysfs;
	struct workqueue_struct *maintenance_wq;

	struct mutex lock; /* keeps resume, suspend and messages apart; I/O never takes it */
	/* The resumed table; NULL while suspended. */
	struct dm_table *table;
	/* Whether the engine is started. */
	bool writable;

	struct delayed_work maintenance;
	struct work_struct announcement;
	/* Belongs to that work. */
	enum odess_mode announced_mode;
};

/* One table. */
struct odess_target {
	struct dm_dev *dev;
	struct odess_options options;
	struct odess_instance *instance;
	/* Whether a resume has put its options into effect. */
	bool configured;
};

#define odess_log(level, instance, format, ...) \
	level("%s: " format, dm_device_name((instance)->md), ##__VA_ARGS__)

static inline bool odess_table_is_writable(struct dm_target *ti)
{
	return dm_table_get_mode(ti->table) & ODESS_OPEN_WRITE;
}

/* table.c */
int odess_ctr(struct dm_target *ti, unsigned int argc, char **argv);
void odess_dtr(struct dm_target *ti);

/* registry.c */
int odess_instance_get(struct dm_target *ti, const char **why);
void odess_instance_put(struct odess_instance *instance);

/* instance.c */
void odess_instance_init(struct odess_instance *instance);
void odess_instance_close(struct odess_instance *instance);
int odess_preresume(struct dm_target *ti);
void odess_postsuspend(struct dm_target *ti);

/* NULL before the first resume. */
static inline struct odess_volume *odess_instance_volume(struct odess_instance *instance)
{
	/* Pairs with the release in open_volume(). */
	return smp_load_acquire(&instance->vol);
}

/* message.c */
int odess_message(struct dm_target *ti, unsigned int argc, char **argv, char *result,
		  unsigned int maxlen);

/* status.c */
void odess_status(struct dm_target *ti, status_type_t type, unsigned int flags, char *result,
		  unsigned int maxlen);

/* sysfs.c */
struct odess_sysfs *odess_sysfs_create(struct odess_volume *vol, struct gendisk *disk);
void odess_sysfs_destroy(struct odess_sysfs *sysfs);

#endif
