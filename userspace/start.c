// SPDX-License-Identifier: GPL-2.0
/* From a superblock to a table, and from that to a running volume. */
#include <sys/sysmacros.h>

#include "active.h"
#include "commands.h"
#include "loop.h"
#include "mapper.h"
#include "names.h"
#include "progress.h"
#include "stored.h"
#include "sysfs.h"

static struct string device_number(dev_t device)
{
	return string_of("%u:%u", major(device), minor(device));
}

/* Device-mapper splits a table at white space, unless a backslash comes first. */
static struct string table_word(const char *path)
{
	struct string word = { "" };

	for (const char *c = path; *c; c++)
		word = string_of("%s%s%c", word.text, strchr(" \t\\", *c) ? "\\" : "", *c);
	return word;
}

static struct string device_for_table(const struct file *file)
{
	const char *path = file->path.text;
	dev_t loop;

	if (file_is_block(file))
		return *path == '/' ? table_word(path) : device_node(file->status.st_rdev);
	loop = loop_find(&file->status);
	if (loop)
		return device_node(loop);
	note("a table needs a block device in place of %s\nodess start sets up a loop device by itself.",
	     path);
	return table_word(path);
}

static int print_table(const struct arguments *args)
{
	struct table table = { .options = args->options };
	struct odess_info info;
	struct file file;

	file_open(&file, stored_path(args->words[0]).text, ACCESS_PEEK);
	stored_probe(&file, &info);
	table.device = device_for_table(&file);
	file_close(&file);
	printf("0 %llu odess %s\n", info.logical_bytes / ODESS_SECTOR_SIZE,
	       table_parameters(&table).text);
	return STATUS_OK;
}

const struct command table_command = {
	.name = "table",
	.words = "DEVICE",
	.min_words = 1,
	.max_words = 1,
	.summary = "print a volume's table line, for dmsetup",
	.description = "Prints the device-mapper table that starts the volume on DEVICE.",
	.example = "dmsetup create vms --table \"$(odess table -o delta=off /dev/sdb)\"",
	.flags = { OPTION_FLAG("add an option to the table") },
	.run = print_table,
};

static bool another_has_label(const struct odess_info *info)
{
	size_t count;
	struct stored *all = stored_scan(&count);
	bool found = false;

	for (size_t i = 0; i < count; i++)
		found |= !strcmp(all[i].info.label, info->label) &&
			 memcmp(all[i].info.uuid, info->uuid, ODESS_UUID_SIZE);
	free(all);
	return found;
}

/* If two volumes claim a label, neither gets it: which came first would be chance. */
static struct string default_name(const struct odess_info *info)
{
	if (!label_is_name(info->label))
		return name_from_uuid(info->uuid);
	if (!mapper_has_name(info->label) && !another_has_label(info))
		return string_of("%s", info->label);
	note("another device also goes by '%s', so this one is named after its UUID", info->label);
	return name_from_uuid(info->uuid);
}

static void refuse_twin(const struct file *file, const struct odess_info *info)
{
	struct active twin;

	if (active_try_find(&twin, string_of("UUID=%s", uuid_text(info->uuid).text).text))
		die(STATUS_REFUSED,
		    "%s has the UUID of %s, which is active on %s\nStop that first, or read this copy with odess export.",
		    file->path.text, twin.name, twin.below_title.text);
}

static int start(const struct arguments *args)
{
	struct table table = { .options = args->options, .read_only = flag(args, "read-only") };
	const char *given = args->words[1];
	struct odess_info info;
	struct string name;
	struct file file;
	dev_t device;

	if (given && !is_safe_name(given))
		die_of_usage(
			"bad name '%s': use letters, digits and . _ + -, starting with a letter or digit",
			given);
	file_open(&file, stored_path(args->words[0]).text,
		  table.read_only ? ACCESS_READ : ACCESS_WRITE);
	if (table.read_only)
		stored_probe(&file, &info);
	else
		stored_probe_for_writing(&file, &info);
	refuse_twin(&file, &info);
	name = given ? string_of("%s", given) : default_name(&info);
	if (mapper_has_name(name.text))
		die(STATUS_REFUSED, "/dev/mapper/%s exists already\nChoose another name.",
		    name.text);

	/* It takes several ioctls, and stopping between them would leave half a device. */
	catch_interrupts();
	device = file_is_block(&file) ? file.status.st_rdev :
					loop_attach(file.fd, file.path.text, table.read_only);
	file_close(&file);
	table.bytes = info.logical_bytes;
	table.device = device_number(device);
	mapper_create(name.text, string_of(DM_UUID_PREFIX "%s", uuid_text(info.uuid).text).text,
		      &table);
	if (info.good_superblocks == 1)
		note("one of the two superblocks of %s was damaged\nodess scrub %s verifies the rest.",
		     file.path.text, name.text);
	printf("/dev/mapper/%s\n", name.text);
	return STATUS_OK;
}

const struct command start_command = {
	.name = "start",
	.words = "DEVICE [NAME]",
	.min_words = 1,
	.max_words = 2,
	.summary = "make a volume appear as /dev/mapper/NAME",
	.description = "Starts the volume on a device or an image file, recovering it after a crash, and\n"
		       "prints its path. NAME defaults to the label, if that is a safe name that no\n"
		       "other device has, and otherwise to odess-UUID.",
	.example = "odess start /dev/sdb vms",
	.flags = {
		{ "read-only", 'r', NULL, "never write to DEVICE" },
		OPTION_FLAG("override an option until it is stopped"),
	},
	.run = start,
};
