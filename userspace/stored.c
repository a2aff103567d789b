// SPDX-License-Identifier: GPL-2.0
#include <blkid/blkid.h>
#include <unistd.h>

#include "active.h"
#include "cli.h"
#include "names.h"
#include "stored.h"
#include "sysfs.h"

static blkid_probe start_probe(const struct file *file)
{
	blkid_probe probe = must(blkid_new_probe());

	if (blkid_probe_set_device(probe, file->fd, 0, 0))
		die(STATUS_FAILED, "cannot look for signatures on %s: %m", file->path.text);
	blkid_probe_set_superblocks_flags(probe, BLKID_SUBLKS_TYPE | BLKID_SUBLKS_MAGIC |
							 BLKID_SUBLKS_BADCSUM);
	blkid_probe_enable_partitions(probe, 1);
	blkid_probe_set_partitions_flags(probe, BLKID_PARTS_MAGIC | BLKID_PARTS_FORCE_GPT);
	return probe;
}

static bool next_signature(blkid_probe probe, const struct file *file)
{
	int result = blkid_do_probe(probe);

	if (result < 0)
		die(STATUS_FAILED, "cannot look for signatures on %s: %m", file->path.text);
	return !result;
}

struct string foreign_signature(const struct file *file)
{
	blkid_probe probe = start_probe(file);
	struct string found = { "" };
	const char *type;

	if (next_signature(probe, file)) {
		if (!blkid_probe_lookup_value(probe, "PTTYPE", &type, NULL))
			found = string_of("a partition table (%s)", type);
		else if (!blkid_probe_lookup_value(probe, "TYPE", &type, NULL))
			found = string_of("a signature of %s", type);
	}
	blkid_free_probe(probe);
	return found;
}

void wipe_foreign_signatures(const struct file *file)
{
	blkid_probe probe = start_probe(file);

	while (next_signature(probe, file)) {
		if (blkid_do_wipe(probe, false))
			die(STATUS_FAILED, "cannot wipe a signature from %s: %m", file->path.text);
	}
	blkid_free_probe(probe);
}

static _Noreturn void die_of_no_volume(const struct file *file)
{
	struct string other = foreign_signature(file);

	if (*other.text)
		die(STATUS_NOT_FOUND, "%s is not an odess volume: it has %s", file->path.text,
		    other.text);
	die(STATUS_NOT_FOUND, "%s is not an odess volume\nodess format makes a new, empty one.",
	    file->path.text);
}

void die_of_volume(const struct file *file, int error, const char *why)
{
	const char *path = file->path.text;

	if (error == -ENODATA)
		die_of_no_volume(file);
	if (error == -EUCLEAN)
		die(STATUS_DAMAGED, "%s: %s\nodess check shows the extent of the damage.", path,
		    why);
	if (error == -EOPNOTSUPP)
		die(STATUS_FAILED, "%s: %s\nIt needs a newer version of odess.", path, why);
	die(STATUS_FAILED, "%s: %s (%s)", path, why, strerror(-error));
}

void stored_probe(const struct file *file, struct odess_info *info)
{
	const char *why;
	int error = odess_probe(file->device, info, &why);

	if (error)
		die_of_volume(file, error, why);
}

void stored_probe_for_writing(const struct file *file, struct odess_info *info)
{
	struct string other;

	stored_probe(file, info);
	if (info->good_superblocks > 1)
		return;
	other = foreign_signature(file);
	if (*other.text)
		die(STATUS_REFUSED,
		    "%s has %s, and only the remains of an odess volume\nWriting to it would destroy that. odess export reads what is left.",
		    file->path.text, other.text);
}

struct odess_volume *stored_open(const struct file *file, const struct odess_options *options)
{
	struct odess_volume *vol;
	const char *why;
	int error = odess_open(file->device, options, &(struct odess_hooks){}, &vol, &why);

	if (error)
		die_of_volume(file, error, why);
	return vol;
}

struct odess_options frugal_options(void)
{
	struct odess_options options = {};

	parse_option(&options, "index_size=1M");
	parse_option(&options, "cache_size=auto");
	return options;
}

bool stored_peek(dev_t device, struct odess_info *info)
{
	struct file file;
	const char *why;
	int error;

	/* Reading a suspended device would block. */
	if (!sysfs_number(device, "size") || sysfs_number(device, "dm/suspended") ||
	    !file_try_peek(&file, device_node(device).text))
		return false;
	error = odess_probe(file.device, info, &why);
	file_close(&file);
	return !error;
}

/* A member of a mirror or a multipath device shows the volume too, but is not the way to it. */
static bool is_candidate(dev_t device)
{
	dev_t holder = first_related_device(device, "holders");

	return !is_active_volume(device) && (!holder || is_active_volume(holder));
}

struct stored *stored_scan(size_t *count)
{
	struct devices devices = all_block_devices();
	struct stored *found = must(calloc(devices.count + 1, sizeof(*found)));
	dev_t device;

	*count = 0;
	for_each_device(device, devices) {
		if (is_candidate(device) && stored_peek(device, &found[*count].info))
			found[(*count)++].device = device;
	}
	free(devices.numbers);
	return found;
}

static dev_t find_by_tag(const char *text)
{
	size_t count;
	struct stored *all = stored_scan(&count);
	dev_t found = 0;

	for (size_t i = 0; i < count; i++) {
		if (!tag_matches(text, &all[i].info))
			continue;
		if (found)
			die(STATUS_USAGE,
			    "both %s and %s match %s\nGive the path of the one you mean.",
			    device_title(found).text, device_title(all[i].device).text, text);
		found = all[i].device;
	}
	free(all);
	if (!found)
		die(STATUS_NOT_FOUND, "no block device matches %s\n%s", text,
		    geteuid() ? "Run this as root." :
				"odess list --all shows the volumes there are.");
	return found;
}

struct string stored_path(const char *text)
{
	struct active volume;

	if (!access(text, F_OK))
		return string_of("%s", text);
	if (is_tag(text))
		return device_node(find_by_tag(text));
	if (active_try_find(&volume, text))
		return device_node(volume.below);
	return string_of("%s", text);
}
