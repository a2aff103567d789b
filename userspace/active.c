// SPDX-License-Identifier: GPL-2.0
#include "active.h"
#include "cli.h"
#include "loop.h"
#include "names.h"
#include "stored.h"
#include "sysfs.h"

static struct word word_of(const char *text)
{
	struct word word = { "" };

	memccpy(word.text, text, 0, sizeof(word.text) - 1);
	return word;
}

bool is_active_volume(dev_t device)
{
	return *sysfs_text(device, "odess/mode").text;
}

bool active_refresh(struct active *volume)
{
	for (int i = 0; i < ODESS_NR_COUNTERS; i++) {
		struct string file = string_of("odess/%s", odess_counter_info[i].name);

		volume->counters[i] = sysfs_number(volume->device, file.text);
	}
	/* Last, so that it vouches for the zeros that a missing file gives above. */
	volume->mode = word_of(sysfs_text(volume->device, "odess/mode").text);
	return *volume->mode.text;
}

static bool load(struct active *volume, dev_t device)
{
	struct string uuid = sysfs_text(device, "dm/uuid");
	struct odess_info info;

	*volume = (struct active){ .device = device };
	volume->below = first_related_device(device, "slaves");
	volume->below_title = device_title(volume->below);
	memccpy(volume->name, sysfs_text(device, "dm/name").text, 0, sizeof(volume->name) - 1);
	if (!strncmp(uuid.text, DM_UUID_PREFIX, strlen(DM_UUID_PREFIX)))
		volume->uuid = word_of(uuid.text + strlen(DM_UUID_PREFIX));
	else if (stored_peek(volume->below, &info))
		volume->uuid = uuid_text(info.uuid);
	return active_refresh(volume);
}

static int compare_names(const void *a, const void *b)
{
	return strverscmp(((const struct active *)a)->name, ((const struct active *)b)->name);
}

struct active *active_list(size_t *count)
{
	struct devices devices = all_block_devices();
	struct active *all = must(calloc(devices.count + 1, sizeof(*all)));
	dev_t device;

	*count = 0;
	for_each_device(device, devices) {
		if (is_active_volume(device) && load(&all[*count], device))
			++*count;
	}
	free(devices.numbers);
	qsort(all, *count, sizeof(*all), compare_names);
	return all;
}

static bool has_name(dev_t device, const char *text)
{
	return !strcmp(sysfs_text(device, "dm/name").text, text);
}

static bool is_node(dev_t device, const char *text)
{
	struct stat status;

	return !stat(text, &status) && S_ISBLK(status.st_mode) && status.st_rdev == device;
}

static bool is_over(dev_t device, const char *text)
{
	dev_t below = first_related_device(device, "slaves");
	struct stat status;

	return is_node(below, text) || (!stat(text, &status) && loop_is_over(below, &status));
}

static bool has_tag(dev_t device, const char *text)
{
	struct odess_info info;

	if (!is_tag(text))
		return false;
	return tag_matches_dm_uuid(text, sysfs_text(device, "dm/uuid").text) ||
	       (stored_peek(first_related_device(device, "slaves"), &info) &&
		tag_matches(text, &info));
}

static dev_t find_one(struct devices devices, bool (*matches)(dev_t device, const char *text),
		      const char *text)
{
	dev_t device, found = 0;

	for_each_device(device, devices) {
		if (!is_active_volume(device) || !matches(device, text))
			continue;
		if (found)
			die(STATUS_USAGE,
			    "both %s and %s match %s\nGive the name of the one you mean.",
			    device_title(found).text, device_title(device).text, text);
		found = device;
	}
	return found;
}

bool active_try_find(struct active *volume, const char *text)
{
	struct devices devices = all_block_devices();
	dev_t found = find_one(devices, has_name, text);

	found = found ?: find_one(devices, is_node, text);
	found = found ?: find_one(devices, is_over, text);
	found = found ?: find_one(devices, has_tag, text);
	free(devices.numbers);
	return found && load(volume, found);
}

void active_find(struct active *volume, const char *text)
{
	if (!active_try_find(volume, text))
		die(STATUS_NOT_FOUND,
		    "%s is not an active odess volume\nodess list shows those that are; odess start starts one.",
		    text);
}
