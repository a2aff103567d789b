// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "cli.h"
#include "scratch.h"
#include "text.h"

/* Unlike /tmp, it is meant to be on a disk. */
#define DEFAULT_FOLDER "/var/tmp"
/* Every common filesystem allows a file of this size. */
#define MAX_BYTES (15ULL << 40)

static bool is_in_memory(const char *folder)
{
	struct statfs filesystem;

	return !statfs(folder, &filesystem) &&
	       (filesystem.f_type == TMPFS_MAGIC || filesystem.f_type == RAMFS_MAGIC);
}

static const char *default_folder(void)
{
	const char *folder = getenv("TMPDIR");

	return folder && *folder && !is_in_memory(folder) ? folder : DEFAULT_FOLDER;
}

/* The file is sparse, but cannot outgrow its length; so the length is the limit. */
static u64 room_in(const struct scratch *scratch, bool chosen)
{
	struct statfs filesystem;
	u64 room;

	if (fstatfs(scratch->fd, &filesystem))
		die(STATUS_FAILED, "cannot examine %s: %m", scratch->folder);
	room = (u64)filesystem.f_bavail * filesystem.f_frsize / 10 * 9;
	if (!scratch->in_memory)
		return min(room, MAX_BYTES);
	return min(room, chosen ? machine_memory() / 2 : ODESS_MIN_DEVICE_BYTES);
}

static void create_file(struct scratch *scratch)
{
	struct string path = string_of("%s/odess-estimate-XXXXXX", scratch->folder);

	scratch->fd = mkostemp(path.text, O_CLOEXEC);
	if (scratch->fd < 0 || unlink(path.text))
		die(STATUS_FAILED,
		    "cannot make a file in %s: %m\nName another folder with --tmpdir.",
		    scratch->folder);
}

void scratch_open(struct scratch *scratch, const char *folder, u64 bytes)
{
	u64 room;

	scratch->folder = folder ?: default_folder();
	scratch->in_memory = is_in_memory(scratch->folder);
	create_file(scratch);
	room = room_in(scratch, folder);
	if (room < ODESS_MIN_DEVICE_BYTES)
		die(STATUS_FAILED,
		    "%s can spare only %s, and the trial volume needs at least %s\nName another folder with --tmpdir.",
		    scratch->folder, size_text(room).text, size_text(ODESS_MIN_DEVICE_BYTES).text);
	bytes = min(bytes, room);
	if (scratch->in_memory)
		note("%s is in RAM, of which the trial volume may take up to %s\n--tmpdir names a folder on a disk.",
		     scratch->folder, size_text(bytes).text);
	if (ftruncate(scratch->fd, bytes))
		die(STATUS_FAILED, "cannot make a file of %s in %s: %m", size_text(bytes).text,
		    scratch->folder);
	scratch->device = must(odess_file_device(scratch->fd));
	/* Nothing here needs to survive a crash. */
	scratch->ops = *scratch->device->ops;
	scratch->ops.flush = NULL;
	scratch->device->ops = &scratch->ops;
}

void scratch_close(struct scratch *scratch)
{
	odess_device_close(scratch->device);
	close(scratch->fd);
}
