// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <libgen.h>
#include <unistd.h>

#include "cli.h"
#include "loop.h"
#include "output.h"
#include "progress.h"
#include "reduce/content.h"

#define ZEROING_STEP_BYTES (256ULL << 20)

static bool is_block(const struct output *output)
{
	return output->exists && file_is_block(&output->file);
}

static _Noreturn void die_of_output(struct output *output, const char *action)
{
	int error = errno;

	output_abandon(output);
	die(STATUS_FAILED, "cannot %s %s: %s%s", action, output->file.path.text, strerror(error),
	    error == EFBIG ? "\nExport a part at a time with --offset and --length." : "");
}

/*
 * Whatever lies under the source is either the same file or in use, as the source is open
 * exclusively; file_open() refuses the latter.
 */
static void open_existing(struct output *output, const char *path, const struct file *source,
			  bool force)
{
	if (is_same_file(&output->file.status, &source->status))
		die(STATUS_REFUSED, "%s is the volume's own device\nExport to somewhere else.",
		    path);
	if (!force)
		die(STATUS_REFUSED, "%s exists\nTo overwrite it, add --force.", path);
	file_open(&output->file, path, ACCESS_WRITE);
	/* The rename must replace the file, not a link to it. */
	if (!realpath(path, output->file.path.text))
		die(STATUS_FAILED, "cannot resolve %s: %m", path);
}

static void zero_device(struct output *output, u64 bytes)
{
	struct odess_device *device = output->file.device;

	if (bytes > odess_device_bytes(device))
		die(STATUS_FAILED,
		    "%s has %llu bytes, and the image needs %llu\nExport a part with --length.",
		    output->file.path.text, odess_device_bytes(device), bytes);
	output->fd = output->file.fd;
	bytes = round_up(bytes, odess_device_alignment(device));
	progress_start("Zeroing");
	for (u64 done = 0; done < bytes && !interrupted(); done += ZEROING_STEP_BYTES) {
		u64 step = min(bytes - done, ZEROING_STEP_BYTES);

		/* A hole keeps a thin device thin, but not every device can promise zeros so. */
		if (fallocate(output->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, done, step) &&
		    fallocate(output->fd, FALLOC_FL_ZERO_RANGE | FALLOC_FL_KEEP_SIZE, done, step))
			die_of_output(output, "zero");
		progress_show_bytes(done + step, bytes);
	}
}

static void create_partial(struct output *output, u64 bytes)
{
	struct string path = output->file.path;
	struct string partial = string_of("%s/odess-partial-XXXXXX", dirname(path.text));

	output->fd = mkostemp(partial.text, O_CLOEXEC);
	if (output->fd < 0)
		die_of_output(output, "create");
	output->partial = partial;
	if (ftruncate(output->fd, bytes))
		die_of_output(output,
			      string_of("make a file of %s as", size_text(bytes).text).text);
}

void output_open(struct output *output, const char *path, u64 bytes, const struct file *source,
		 bool force)
{
	*output = (struct output){ .file.path = string_of("%s", path) };
	if (!strcmp(path, "-"))
		die_of_usage("a sparse image cannot go to standard output; name a file");
	output->exists = !stat(path, &output->file.status);
	if (output->exists)
		open_existing(output, path, source, force);
	else if (!strncmp(path, "/dev/", 5) && strncmp(path, "/dev/shm/", 9))
		die(STATUS_NOT_FOUND, "there is no device %s", path);
	if (is_block(output))
		zero_device(output, bytes);
	else
		create_partial(output, bytes);
}

static int write_all(int fd, const u8 *data, size_t bytes, u64 offset)
{
	for (size_t done = 0; done < bytes;) {
		ssize_t written = pwrite(fd, data + done, bytes - done, offset + done);

		if (written <= 0)
			return written ? -errno : -ENOSPC;
		done += written;
	}
	return 0;
}

int output_write(struct output *output, const u8 *data, size_t bytes, u64 offset)
{
	size_t run = 0;
	int error = 0;

	/* With zero detection off, a volume stores zeros like any other data. */
	for (size_t at = 0; at + ODESS_BLOCK_SIZE <= bytes && !error; at += ODESS_BLOCK_SIZE) {
		if (!odess_is_zero(data + at, ODESS_BLOCK_SIZE))
			continue;
		error = write_all(output->fd, data + run, at - run, offset + run);
		run = at + ODESS_BLOCK_SIZE;
	}
	if (!error)
		error = write_all(output->fd, data + run, bytes - run, offset + run);
	/* Lets the disk work while we decode, rather than all at the end. */
	sync_file_range(output->fd, offset, bytes, SYNC_FILE_RANGE_WRITE);
	return error;
}

static void publish(struct output *output)
{
	struct string path = output->file.path;
	int folder;

	if (close(output->fd) || rename(output->partial.text, path.text))
		die_of_output(output, "write");
	folder = open(dirname(path.text), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (folder < 0 || fsync(folder))
		die_of_output(output, "flush the folder of");
	close(folder);
}

void output_commit(struct output *output)
{
	if (fsync(output->fd))
		die_of_output(output, "write");
	if (!is_block(output))
		publish(output);
	if (output->exists)
		file_close(&output->file);
}

void output_abandon(struct output *output)
{
	if (*output->partial.text)
		unlink(output->partial.text);
}
