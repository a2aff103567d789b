// SPDX-License-Identifier: GPL-2.0
/*
 * /sys/block/dm-N/odess. It is a group on the disk's own kobject, so there is no reference to
 * outlive the volume: removing the group waits for its readers.
 */
#include <linux/blkdev.h>
#include <linux/slab.h>
#include <linux/sysfs.h>

#include "target.h"

/* The counters, the options, and mode, failure and uuid. */
#define NR_FILES (ODESS_NR_COUNTERS + ODESS_NR_OPTIONS + 3)

typedef ssize_t (*show_fn)(struct odess_volume *vol, unsigned int index, char *page);

struct volume_file {
	struct device_attribute attribute;
	struct odess_volume *vol;
	show_fn show;
	unsigned int index;
};

struct odess_sysfs {
	struct kobject *parent;
	struct odess_volume *vol;
	struct attribute_group group;
	struct attribute *attributes[NR_FILES + 1];
	struct volume_file files[NR_FILES];
	unsigned int nr_files;
};

static ssize_t print_counter(struct odess_volume *vol, unsigned int counter, char *page)
{
	u64 counters[ODESS_NR_COUNTERS];

	odess_read_counters(vol, counters);
	return sysfs_emit(page, "%llu\n", counters[counter]);
}

static ssize_t print_option(struct odess_volume *vol, unsigned int option, char *page)
{
	struct odess_options options;
	char text[ODESS_OPTION_TEXT];

	odess_get_options(vol, &options);
	odess_option_print(option, options.value[option], text);
	return sysfs_emit(page, "%s\n", text);
}

static ssize_t print_mode(struct odess_volume *vol, unsigned int unused, char *page)
{
	return sysfs_emit(page, "%s\n", odess_mode_name(odess_mode(vol)));
}

static ssize_t print_failure(struct odess_volume *vol, unsigned int unused, char *page)
{
	return sysfs_emit(page, "%s\n", odess_failure(vol) ?: "-");
}

static ssize_t print_uuid(struct odess_volume *vol, unsigned int unused, char *page)
{
	struct odess_info info;

	odess_get_info(vol, &info);
	return sysfs_emit(page, "%pU\n", info.uuid);
}

static ssize_t show_file(struct device *device, struct device_attribute *attribute, char *page)
{
	struct volume_file *file = container_of(attribute, struct volume_file, attribute);

	return file->show(file->vol, file->index, page);
}

static void add_file(struct odess_sysfs *sysfs, const char *name, show_fn show, unsigned int index)
{
	struct volume_file *file = &sysfs->files[sysfs->nr_files];

	sysfs_attr_init(&file->attribute.attr);
	file->attribute.attr.name = name;
	file->attribute.attr.mode = 0444;
	file->attribute.show = show_file;
	file->vol = sysfs->vol;
	file->show = show;
	file->index = index;
	sysfs->attributes[sysfs->nr_files++] = &file->attribute.attr;
}

struct odess_sysfs *odess_sysfs_create(struct odess_volume *vol, struct gendisk *disk)
{
	struct odess_sysfs *sysfs = kzalloc(sizeof(*sysfs), GFP_KERNEL);
	unsigned int i;

	if (!sysfs)
		return NULL;
	sysfs->parent = &disk_to_dev(disk)->kobj;
	sysfs->vol = vol;
	sysfs->group.name = "odess";
	sysfs->group.attrs = sysfs->attributes;

	for (i = 0; i < ODESS_NR_COUNTERS; i++)
		add_file(sysfs, odess_counter_info[i].name, print_counter, i);
	for (i = 0; i < ODESS_NR_OPTIONS; i++)
		add_file(sysfs, odess_option_name(i), print_option, i);
	add_file(sysfs, "mode", print_mode, 0);
	add_file(sysfs, "failure", print_failure, 0);
	add_file(sysfs, "uuid", print_uuid, 0);

	if (sysfs_create_group(sysfs->parent, &sysfs->group)) {
		kfree(sysfs);
		return NULL;
	}
	return sysfs;
}

void odess_sysfs_destroy(struct odess_sysfs *sysfs)
{
	sysfs_remove_group(sysfs->parent, &sysfs->group);
	kfree(sysfs);
}
