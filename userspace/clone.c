// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <libdevmapper.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "active.h"
#include "commands.h"
#include "mapper.h"
#include "progress.h"
#include "sysfs.h"

struct copy {
	struct active volume;
	u64 from;
	u64 to;
	u64 bytes;
};

/*
 * The volume and each device stacked on it have a page cache that the target cannot see. This
 * writes them all back, from the top down, makes that durable, and empties them.
 */
static void settle_caches(dev_t device)
{
	struct devices holders = related_devices(device, "holders");
	struct string node = device_node(device);
	dev_t holder;
	int fd;

	for_each_device(holder, holders)
		settle_caches(holder);
	free(holders.numbers);
	fd = open(node.text, O_RDONLY | O_CLOEXEC);
	if (fd < 0 || fsync(fd) || ioctl(fd, BLKFLSBUF, 0))
		die(STATUS_FAILED, "cannot flush %s: %m", node.text);
	close(fd);
}

static void check_ranges(const struct copy *copy)
{
	u64 size = counter(&copy->volume, size_bytes), last = max(copy->from, copy->to);

	if (last > size || copy->bytes > size - last)
		die(STATUS_USAGE,
		    "the %s ends beyond %s, which has %llu bytes\nodess resize grows it.",
		    last == copy->to ? "destination" : "source", copy->volume.name, size);
	if (last - min(copy->from, copy->to) < copy->bytes)
		die_of_usage("the source and the destination overlap");
}

/* Sets @gap to how many of @bytes at @offset read as zeros before any data. */
static int measure_gap(const struct copy *copy, u64 offset, u64 bytes, u64 *gap)
{
	struct string reply, message = string_of("find_data %llu %llu", offset, bytes);
	int error = mapper_message(copy->volume.name, message.text, &reply);
	char *length;

	if (error)
		return error;
	*gap = strtoull(reply.text, &length, 10) - offset;
	if (!strtoull(length, NULL, 10))
		*gap = bytes;
	return 0;
}

static void refuse_data(const struct copy *copy)
{
	const struct active *volume = &copy->volume;
	u64 gap;

	if (dm_device_has_mounted_fs(major(volume->device), minor(volume->device)))
		die(STATUS_REFUSED,
		    "%s is mounted, and its filesystem would not know of the copy\nUnmount it, or add --force.",
		    volume->name);
	if (measure_gap(copy, copy->to, copy->bytes, &gap))
		die_of_mapper("examine the destination in", volume->name);
	if (gap < copy->bytes)
		die(STATUS_REFUSED,
		    "the destination holds data, from byte %llu of %s\nTo overwrite it, add --force.",
		    copy->to + gap, volume->name);
}

/* A message copies a bounded length, so what is empty on both sides is passed over here. */
static int copy_step(const struct copy *copy, u64 *done)
{
	u64 from = copy->from + *done, to = copy->to + *done, left = copy->bytes - *done, gap;
	struct string reply;
	int error = measure_gap(copy, from, left, &gap);

	if (!error && gap)
		error = measure_gap(copy, to, gap, &gap);
	if (error)
		return error;
	if (gap) {
		*done += gap;
		return 0;
	}
	error = mapper_message(copy->volume.name,
			       string_of("clone %llu %llu %llu", from, to, left).text, &reply);
	if (!error)
		*done += strtoull(reply.text, NULL, 10);
	return error;
}

/* Returns the bytes copied. If that is not all, @complaint says why. */
static u64 copy_range(const struct copy *copy, struct string *complaint)
{
	u64 done = 0;

	progress_start("Cloning");
	while (done < copy->bytes && !interrupted()) {
		if (copy_step(copy, &done)) {
			*complaint = mapper_complaint("clone in", copy->volume.name);
			break;
		}
		progress_show(done, copy->bytes);
	}
	progress_erase();
	return done;
}

static int clone_range(const struct arguments *args)
{
	struct copy copy = {
		.from = parse_aligned_size("FROM", args->words[1], ODESS_BLOCK_SIZE),
		.to = parse_aligned_size("TO", args->words[2], ODESS_BLOCK_SIZE),
		.bytes = parse_aligned_size("LENGTH", args->words[3], ODESS_BLOCK_SIZE),
	};
	struct string complaint;
	struct table table;
	u64 done;

	if (!copy.bytes)
		die_of_usage("LENGTH is 0");
	active_find(&copy.volume, args->words[0]);
	check_ranges(&copy);
	mapper_get_table(copy.volume.name, &table);
	if (table.read_only)
		die(STATUS_FAILED, "%s is read-only\nStop it, and start it without --read-only.",
		    copy.volume.name);
	settle_caches(copy.volume.device);
	if (!flag(args, "force"))
		refuse_data(&copy);

	catch_interrupts();
	done = copy_range(&copy, &complaint);
	/* Even after an error, a part has changed under the caches. */
	settle_caches(copy.volume.device);
	if (done == copy.bytes)
		return STATUS_OK;
	if (interrupted())
		die_of_interrupt("the copy is incomplete; run it again with --force");
	die(STATUS_FAILED, "%s\nThe first %llu bytes were copied.", complaint.text, done);
}

const struct command clone_command = {
	.name = "clone",
	.words = "NAME FROM TO LENGTH",
	.min_words = 4,
	.max_words = 4,
	.summary = "copy a range of a volume by reference",
	.description =
		"Copies LENGTH bytes from offset FROM to offset TO of an active volume, without\n"
		"reading or writing the data. All three are multiples of 4096. Nothing should\n"
		"write to the source or use the destination meanwhile.",
	.example = "odess clone vms 0 100G 10G",
	.flags = { { "force", 'f', NULL, "overwrite data at the destination" } },
	.run = clone_range,
};
