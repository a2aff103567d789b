// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <fcntl.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "cli.h"
#include "sysfs.h"

static struct string read_text(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct string result = { "" };
	ssize_t length;

	if (fd < 0)
		return result;
	length = read(fd, result.text, sizeof(result.text) - 1);
	if (length > 0 && result.text[length - 1] == '\n')
		result.text[length - 1] = 0;
	close(fd);
	return result;
}

static struct string sysfs_path(dev_t device, const char *file)
{
	return string_of("/sys/dev/block/%u:%u/%s", major(device), minor(device), file);
}

struct string sysfs_text(dev_t device, const char *file)
{
	return read_text(sysfs_path(device, file).text);
}

u64 sysfs_number(dev_t device, const char *file)
{
	return strtoull(sysfs_text(device, file).text, NULL, 10);
}

static struct devices devices_in(const char *folder)
{
	struct dirent **entries = NULL;
	int count = max(scandir(folder, &entries, NULL, versionsort), 0);
	struct devices devices = { must(calloc(count + 1, sizeof(dev_t))), 0 };

	for (int i = 0; i < count; i++) {
		const char *name = entries[i]->d_name;
		struct string number = read_text(string_of("%s/%s/dev", folder, name).text);
		unsigned int high, low;

		if (*name != '.' && sscanf(number.text, "%u:%u", &high, &low) == 2)
			devices.numbers[devices.count++] = makedev(high, low);
		free(entries[i]);
	}
	free(entries);
	return devices;
}

struct devices all_block_devices(void)
{
	return devices_in("/sys/class/block");
}

struct devices related_devices(dev_t device, const char *relation)
{
	return devices_in(sysfs_path(device, relation).text);
}

dev_t first_related_device(dev_t device, const char *relation)
{
	struct devices devices = related_devices(device, relation);
	dev_t first = devices.numbers[0];

	free(devices.numbers);
	return first;
}

struct string device_node(dev_t device)
{
	struct string uevent = sysfs_text(device, "uevent");
	const char *name = strstr(uevent.text, "DEVNAME=");

	if (!name)
		return string_of("/dev/block/%u:%u", major(device), minor(device));
	name += strlen("DEVNAME=");
	return string_of("/dev/%.*s", (int)strcspn(name, "\n"), name);
}

struct string device_title(dev_t device)
{
	struct string name = sysfs_text(device, "dm/name");
	struct string file = sysfs_text(device, "loop/backing_file");

	if (*name.text)
		return string_of("/dev/mapper/%s", name.text);
	return *file.text ? file : device_node(device);
}
