// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <linux/loop.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cli.h"
#include "loop.h"
#include "sysfs.h"

/* Others may take a free device before we do. */
#define ATTEMPTS 64

bool is_same_file(const struct stat *a, const struct stat *b)
{
	if (S_ISBLK(a->st_mode) && S_ISBLK(b->st_mode))
		return a->st_rdev == b->st_rdev;
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Returns the loop device, open, or a negative errno. */
static int try_to_attach(int control, const struct loop_config *config)
{
	int number = ioctl(control, LOOP_CTL_GET_FREE), loop, error;

	if (number < 0)
		return -errno;
	loop = open(string_of("/dev/loop%d", number).text, O_RDWR | O_CLOEXEC);
	if (loop < 0)
		return -errno;
	/* The lock holds udev off, whose rules would start the volume before we do. */
	if (!flock(loop, LOCK_EX) && !ioctl(loop, LOOP_CONFIGURE, config))
		return loop;
	error = -errno;
	close(loop);
	return error;
}

dev_t loop_attach(int fd, const char *path, bool read_only)
{
	struct loop_config config = { .fd = fd, .block_size = ODESS_SECTOR_SIZE };
	int control = open("/dev/loop-control", O_RDWR | O_CLOEXEC), loop = -EBUSY;
	struct stat status;

	if (control < 0)
		die(STATUS_FAILED,
		    "cannot open /dev/loop-control: %m\nAn image file needs root and the loop module.");
	config.info.lo_flags = LO_FLAGS_AUTOCLEAR | LO_FLAGS_DIRECT_IO;
	if (read_only)
		config.info.lo_flags |= LO_FLAGS_READ_ONLY;
	snprintf((char *)config.info.lo_file_name, LO_NAME_SIZE, "%s", path);
	for (int i = 0; i < ATTEMPTS && loop == -EBUSY; i++)
		loop = try_to_attach(control, &config);
	close(control);
	if (loop < 0 || fstat(loop, &status))
		die(STATUS_FAILED, "cannot put a loop device on %s: %s", path,
		    strerror(loop < 0 ? -loop : errno));
	return status.st_rdev;
}

bool loop_is_over(dev_t device, const struct stat *file)
{
	struct stat behind;

	return !stat(sysfs_text(device, "loop/backing_file").text, &behind) &&
	       is_same_file(&behind, file);
}

dev_t loop_find(const struct stat *file)
{
	struct devices devices = all_block_devices();
	dev_t device, found = 0;

	for_each_device(device, devices) {
		if (loop_is_over(device, file))
			found = device;
	}
	free(devices.numbers);
	return found;
}

void loop_follow_file(dev_t device)
{
	struct string node = device_node(device);
	int loop;

	if (!*sysfs_text(device, "loop/backing_file").text)
		return;
	loop = open(node.text, O_RDONLY | O_CLOEXEC);
	if (loop < 0 || ioctl(loop, LOOP_SET_CAPACITY, 0))
		die(STATUS_FAILED, "cannot resize %s: %m", node.text);
	close(loop);
}
