// SPDX-License-Identifier: GPL-2.0
/* A regular file or a block device, through the page cache for the sake of readahead. */
#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "devices.h"

struct file_device {
	struct odess_device device;
	int fd;
	bool is_block;
	bool owns_fd;
};

static struct file_device *file_of(struct odess_device *device)
{
	return container_of(device, struct file_device, device);
}

static int transfer(int fd, bool writing, u8 *buffer, size_t bytes, u64 offset)
{
	while (bytes) {
		ssize_t done = writing ? pwrite(fd, buffer, bytes, offset) :
					 pread(fd, buffer, bytes, offset);

		if (done <= 0)
			return done ? -errno : -EIO;
		buffer += done;
		offset += done;
		bytes -= done;
	}
	return 0;
}

static int file_read(struct odess_device *device, void *buffer, size_t bytes, u64 offset)
{
	return transfer(file_of(device)->fd, false, buffer, bytes, offset);
}

static int file_write(struct odess_device *device, const void *buffer, size_t bytes, u64 offset)
{
	return transfer(file_of(device)->fd, true, (void *)buffer, bytes, offset);
}

static int file_flush(struct odess_device *device)
{
	return fdatasync(file_of(device)->fd) ? -errno : 0;
}

static int file_discard(struct odess_device *device, u64 bytes, u64 offset)
{
	struct file_device *file = file_of(device);
	u64 range[] = { offset, bytes };
	int failed;

	if (file->is_block)
		failed = ioctl(file->fd, BLKDISCARD, range);
	else
		failed = fallocate(file->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset,
				   bytes);
	return failed && errno != EOPNOTSUPP ? -errno : 0;
}

static void file_close(struct odess_device *device)
{
	struct file_device *file = file_of(device);

	if (file->owns_fd)
		close(file->fd);
	free(file);
}

static const struct odess_device_ops file_ops = {
	.read = file_read,
	.write = file_write,
	.flush = file_flush,
	.discard = file_discard,
	.close = file_close,
};

struct odess_device *odess_file_device(int fd)
{
	struct odess_device device = { .ops = &file_ops, .alignment = 512 };
	struct file_device *file;
	struct stat status;

	if (fstat(fd, &status))
		return NULL;
	device.bytes = round_down(status.st_size, device.alignment);
	if (!S_ISREG(status.st_mode)) {
		if (ioctl(fd, BLKGETSIZE64, &device.bytes) ||
		    ioctl(fd, BLKSSZGET, &device.alignment))
			return NULL;
		/* The module writes past this cache, so what it holds may be stale. */
		posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
	}
	file = malloc(sizeof(*file));
	if (!file)
		return NULL;
	*file = (struct file_device){ device, fd, S_ISBLK(status.st_mode), false };
	return &file->device;
}

struct odess_device *odess_memory_device(u64 bytes)
{
	int fd = memfd_create("odess", MFD_CLOEXEC);
	struct odess_device *device;

	if (fd < 0)
		return NULL;
	device = ftruncate(fd, bytes) ? NULL : odess_file_device(fd);
	if (device)
		file_of(device)->owns_fd = true;
	else
		close(fd);
	return device;
}

int odess_file_device_grow(struct odess_device *device, u64 bytes)
{
	if (ftruncate(file_of(device)->fd, bytes))
		return -errno;
	WRITE_ONCE(device->bytes, bytes);
	return 0;
}
