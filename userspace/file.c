// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <linux/fs.h>
#include <mntent.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "active.h"
#include "cli.h"
#include "file.h"
#include "loop.h"
#include "sysfs.h"

/* A device that was just released may stay busy while udev looks at it. */
#define BUSY_ATTEMPTS 20
#define BUSY_PAUSE_US 50000

static bool find_mount(dev_t device, struct string *place)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	struct mntent *mount;
	struct stat source;
	bool found = false;

	if (!mounts)
		return false;
	while (!found && (mount = getmntent(mounts))) {
		found = *mount->mnt_fsname == '/' && !stat(mount->mnt_fsname, &source) &&
			S_ISBLK(source.st_mode) && source.st_rdev == device;
		*place = string_of("%s", mount->mnt_dir);
	}
	endmntent(mounts);
	return found;
}

bool has_lasting_use(dev_t device)
{
	struct string place;

	return first_related_device(device, "holders") || find_mount(device, &place);
}

struct string describe_use(dev_t device)
{
	dev_t holder = first_related_device(device, "holders");
	struct string place;

	if (holder && is_active_volume(holder)) {
		place = sysfs_text(holder, "dm/name");
		return string_of("it is active as %s\nStop it first: odess stop %s", place.text,
				 place.text);
	}
	if (holder)
		return string_of("%s is built on it\nTake that down first; lsblk shows the stack.",
				 device_title(holder).text);
	if (find_mount(device, &place))
		return string_of("it is mounted on %s\nUnmount it first.", place.text);
	return string_of(
		"a program, swap or a mounted partition has it open\nlsblk and fuser show which.");
}

static _Noreturn void die_of_use(const struct file *file)
{
	dev_t loop = loop_find(&file->status);
	const char *path = file->path.text;

	if (loop && !first_related_device(loop, "holders"))
		die(STATUS_REFUSED, "%s is in use: it is behind %s\nDetach it first: losetup -d %s",
		    path, device_node(loop).text, device_node(loop).text);
	if (loop || file_is_block(file))
		die(STATUS_REFUSED, "%s is in use: %s", path,
		    describe_use(loop ?: file->status.st_rdev).text);
	die(STATUS_REFUSED, "%s is in use: another program has locked it\nfuser shows which.",
	    path);
}

/* Returns 0 or a negative errno, which is -EBUSY if it is in use. */
static int try_open(struct file *file, enum access access)
{
	/* QEMU takes such locks too, and ours lasts as long as a loop device that is given @fd. */
	struct flock lock = { .l_type = access == ACCESS_WRITE ? F_WRLCK : F_RDLCK };
	int flags = O_CLOEXEC | (access == ACCESS_WRITE ? O_RDWR : O_RDONLY);
	bool busy;

	if (stat(file->path.text, &file->status))
		return -errno;
	if (!file_is_block(file) && !S_ISREG(file->status.st_mode))
		return -ENOTBLK;
	if (file_is_block(file))
		flags |= access == ACCESS_PEEK ? O_NONBLOCK : O_EXCL;
	file->fd = open(file->path.text, flags);
	if (file->fd < 0)
		return -errno;
	if (access == ACCESS_PEEK)
		return 0;
	busy = !file_is_block(file) && fcntl(file->fd, F_OFD_SETLK, &lock) && errno == EAGAIN;
	if (!busy && !loop_find(&file->status))
		return 0;
	close(file->fd);
	return -EBUSY;
}

static _Noreturn void die_of_open(const struct file *file, int error)
{
	const char *path = file->path.text;

	if (error == -EBUSY)
		die_of_use(file);
	if (error == -ENOTBLK)
		die(STATUS_USAGE, "%s is neither a block device nor an image file", path);
	if (error == -EROFS)
		die(STATUS_FAILED,
		    "%s is read-only\nodess start --read-only and odess export need no more.",
		    path);
	if ((error == -EACCES || error == -EPERM) && geteuid())
		die(STATUS_FAILED, "cannot open %s: %s\nRun this as root.", path, strerror(-error));
	die(error == -ENOENT ? STATUS_NOT_FOUND : STATUS_FAILED, "cannot open %s: %s", path,
	    strerror(-error));
}

void file_open(struct file *file, const char *path, enum access access)
{
	int error, read_only = 0;

	file->path = string_of("%s", path);
	error = try_open(file, access);
	for (int i = 1; error == -EBUSY && i < BUSY_ATTEMPTS; i++) {
		if (has_lasting_use(loop_find(&file->status) ?: file->status.st_rdev))
			break;
		usleep(BUSY_PAUSE_US);
		error = try_open(file, access);
	}
	/* A read-only block device can be opened for writing; only the writes fail. */
	if (!error && access == ACCESS_WRITE && file_is_block(file) &&
	    !ioctl(file->fd, BLKROGET, &read_only) && read_only)
		error = -EROFS;
	if (error)
		die_of_open(file, error);
	file->device = odess_file_device(file->fd);
	if (!file->device)
		die_of_open(file, -errno);
}

bool file_try_peek(struct file *file, const char *path)
{
	file->path = string_of("%s", path);
	if (try_open(file, ACCESS_PEEK))
		return false;
	file->device = odess_file_device(file->fd);
	if (!file->device)
		close(file->fd);
	return file->device;
}

void file_close(struct file *file)
{
	odess_device_close(file->device);
	close(file->fd);
}
