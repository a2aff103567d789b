// SPDX-License-Identifier: GPL-2.0
#include "active.h"
#include "commands.h"
#include "kmsg.h"
#include "mapper.h"
#include "stored.h"
#include "sysfs.h"

static _Noreturn void die_of_use(const struct active *volume)
{
	die(STATUS_REFUSED, "%s is in use: %s", volume->name, describe_use(volume->device).text);
}

static bool is_clean(const struct file *file)
{
	/* A device of its own, made now, does not see what was cached before the stop. */
	struct odess_device *device = must(odess_file_device(file->fd));
	struct odess_info info;
	const char *why;
	bool clean = !odess_probe(device, &info, &why) && info.clean;

	odess_device_close(device);
	return clean;
}

static int stop(const struct arguments *args)
{
	struct active volume;
	struct table table;
	struct file below;
	bool verify;

	active_find(&volume, args->words[0]);
	mapper_get_table(volume.name, &table);
	/* A removal cannot fail for a failed checkpoint, but the superblock tells. */
	verify = !table.read_only && file_try_peek(&below, device_node(volume.below).text);
	if (has_lasting_use(volume.device) || !mapper_remove(volume.name))
		die_of_use(&volume);
	if (verify && !is_clean(&below))
		die(STATUS_FAILED,
		    "%s was stopped, but not cleanly: writes that were not flushed may be lost%s\nMend %s; the next start recovers the volume.",
		    volume.name, kmsg_reasons().text, volume.below_title.text);
	if (verify)
		file_close(&below);
	return STATUS_OK;
}

const struct command stop_command = {
	.name = "stop",
	.words = "NAME",
	.min_words = 1,
	.max_words = 1,
	.summary = "write everything out and remove /dev/mapper/NAME",
	.description = "Stops a volume that nothing is using, with all its data on the device.",
	.example = "odess stop vms",
	.run = stop,
};
