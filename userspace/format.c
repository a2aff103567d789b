// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <uuid/uuid.h>

#include "commands.h"
#include "names.h"
#include "reduce/features.h"
#include "stored.h"

/* The logical size can grow but never shrink, so the default is modest. */
#define DEFAULT_OVERCOMMIT 4

static void choose_label(const struct arguments *args, struct odess_info *info)
{
	const char *label = flag(args, "label") ?: "";

	if (strlen(label) >= sizeof(info->label))
		die_of_usage("the label is %zu bytes long; the most is %zu", strlen(label),
			     sizeof(info->label) - 1);
	strcpy(info->label, label);
}

static void choose_scheme(const struct arguments *args, struct odess_info *info)
{
	const char *features = flag(args, "features"), *group = flag(args, "group");

	info->features = features ? parse_number("--features", features, 1, ODESS_MAX_FEATURES) :
				    ODESS_DEFAULT_FEATURES;
	info->group = group ? parse_number("--group", group, 1, ODESS_MAX_FEATURES) :
			      ODESS_DEFAULT_GROUP;
	if (!odess_scheme_is_valid((struct odess_scheme){ info->features, info->group }))
		die_of_usage(
			"%u features in groups of %u do not make 1 to %u whole groups\nThe Odess paper's scheme is --features 12 --group 4.",
			info->features, info->group, ODESS_MAX_KEYS);
}

static void refuse_signatures(const struct file *file)
{
	struct odess_info old;
	struct string found;
	const char *why;
	int error = odess_probe(file->device, &old, &why);

	if (!error)
		found = string_of("an odess volume (UUID %s)", uuid_text(old.uuid).text);
	else if (error == -EUCLEAN || error == -EOPNOTSUPP)
		found = string_of("an odess volume (%s)", why);
	else if (error == -ENODATA)
		found = foreign_signature(file);
	else
		die_of_volume(file, error, why);
	if (*found.text)
		die(STATUS_REFUSED, "%s has %s\nTo destroy all that it holds, add --force.",
		    file->path.text, found.text);
}

static void check_device(const struct file *file)
{
	u64 bytes = odess_device_bytes(file->device);

	if (bytes < ODESS_MIN_DEVICE_BYTES)
		die(STATUS_FAILED, "%s is too small: it has %llu bytes, and a volume needs %s%s",
		    file->path.text, bytes, size_text(ODESS_MIN_DEVICE_BYTES).text,
		    file_is_block(file) ? "" : "\nLengthen it with truncate -s SIZE.");
	if (odess_device_alignment(file->device) > ODESS_BLOCK_SIZE)
		die(STATUS_FAILED, "%s has sectors of %u bytes; the most is %u", file->path.text,
		    odess_device_alignment(file->device), ODESS_BLOCK_SIZE);
}

static void report(const struct file *file, const struct odess_info *info)
{
	u64 bytes = odess_device_bytes(file->device);
	u64 memory = odess_memory_needed(bytes, &info->saved);

	printf("Formatted %s\n", printable(file->path.text).text);
	printf("  UUID           %s\n", uuid_text(info->uuid).text);
	if (*info->label)
		printf("  Label          %s\n", printable(info->label).text);
	printf("  Logical size   %s\n", size_text(info->logical_bytes).text);
	printf("  Device size    %s\n", size_text(bytes).text);
	printf("  Memory needed  %s\n", size_text(memory).text);
	if (memory > machine_memory() / 2)
		note("this machine has %s of RAM\nFor a smaller index: odess set %s index_size=SIZE",
		     size_text(machine_memory()).text, file->path.text);
	if (*info->label && !label_is_name(info->label))
		note("the label cannot serve as a name, so the volume will start as %s",
		     name_from_uuid(info->uuid).text);
}

static int make_volume(const struct arguments *args)
{
	struct odess_info info = { .saved = args->options };
	const char *why;
	struct file file;
	int error;

	choose_label(args, &info);
	choose_scheme(args, &info);
	if (flag(args, "size"))
		info.logical_bytes = parse_logical_size(flag(args, "size"), 0);
	file_open(&file, args->words[0], ACCESS_WRITE);
	check_device(&file);
	if (!info.logical_bytes) {
		u64 bytes = round_down(odess_device_bytes(file.device), 1 << 20);

		info.logical_bytes = min(bytes, ODESS_MAX_LOGICAL_BYTES / DEFAULT_OVERCOMMIT);
		info.logical_bytes *= DEFAULT_OVERCOMMIT;
	}
	if (flag(args, "force"))
		wipe_foreign_signatures(&file);
	else
		refuse_signatures(&file);

	uuid_generate_random(info.uuid);
	error = odess_format(file.device, &info, &why);
	if (error)
		die(STATUS_FAILED, "cannot format %s: %s (%s)", file.path.text, why,
		    strerror(-error));
	/* Drops the partitions of a wiped table; most devices have none, and refuse. */
	if (file_is_block(&file) && flag(args, "force"))
		ioctl(file.fd, BLKRRPART);
	report(&file, &info);
	file_close(&file);
	return STATUS_OK;
}

const struct command format_command = {
	.name = "format",
	.words = "DEVICE",
	.min_words = 1,
	.max_words = 1,
	.summary = "make an empty volume on a device or an image file",
	.description = "Makes an empty volume on a block device or an image file of at least 256 MiB.\n"
		       "The logical size may far exceed the device; it can grow later, but not shrink.",
	.example = "odess format --size 10T --label vms /dev/sdb",
	.flags = {
		{ "size", 's', "SIZE", "logical size (default: 4 times the device)" },
		{ "label", 'L', "TEXT", "label, which is also the default name" },
		{ "force", 'f', NULL, "overwrite a filesystem, volume or partition table" },
		OPTION_FLAG("save an option in the volume; see 'odess set --help'"),
		{ "features", 0, "N", "Odess features for each block (default: 4)" },
		{ "group", 0, "N", "features for each index key (default: 1)" },
	},
	.run = make_volume,
};
