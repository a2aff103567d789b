// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>

#include "active.h"
#include "commands.h"
#include "json.h"
#include "names.h"
#include "store/format.h"
#include "stored.h"
#include "sysfs.h"

struct subject {
	struct string path;
	struct odess_info info;
	/* NULL unless it is active. */
	const char *name;
};

static const char *state_of(const struct subject *subject)
{
	if (subject->name)
		return "active";
	return subject->info.clean ? "clean" : "unclean";
}

static void print_size(const char *title, u64 bytes)
{
	printf("%-18s%s (%llu bytes)\n", title, size_text(bytes).text, bytes);
}

static void print_for_people(const struct subject *subject)
{
	const struct odess_info *info = &subject->info;

	printf("Device            %s\n", printable(subject->path.text).text);
	printf("UUID              %s\n", uuid_text(info->uuid).text);
	printf("Label             %s\n", *info->label ? printable(info->label).text : "(none)");
	if (subject->name)
		printf("State             active as %s\n", printable(subject->name).text);
	else
		printf("State             %s\n",
		       info->clean ? "clean" :
				     "unclean: in use elsewhere, or to be recovered at start");
	print_size("Logical size", info->logical_bytes);
	print_size("Device size", info->device_bytes);
	printf("Memory needed     %s\n",
	       size_text(odess_memory_needed(info->device_bytes, &info->saved)).text);
	printf("Format            version %u, segments of %s, %u features in groups of %u\n",
	       info->version, size_text(info->segment_bytes).text, info->features, info->group);
	printf("Superblocks       %u of %u good, generation %llu\n", info->good_superblocks,
	       ODESS_NR_SUPERS, info->generation);
	puts("Options");
	for (int i = 0; i < ODESS_NR_OPTIONS; i++)
		printf("  %-18s%s%s\n", odess_option_name(i), option_text(&info->saved, i).text,
		       info->saved.given & BIT(i) ? " (saved)" : "");
}

static void print_json(const struct subject *subject)
{
	struct json_object *root = must(json_object_new_object()),
			   *saved = must(json_object_new_object());
	const struct odess_info *info = &subject->info;

	json_add_text(root, "device", subject->path.text);
	json_add_text(root, "uuid", uuid_text(info->uuid).text);
	json_add_text(root, "label", info->label);
	json_add_text(root, "state", state_of(subject));
	json_add_text(root, "name", subject->name);
	json_add_number(root, "size_bytes", info->logical_bytes);
	json_add_number(root, "device_bytes", info->device_bytes);
	json_add_number(root, "memory_bytes",
			odess_memory_needed(info->device_bytes, &info->saved));
	json_add_number(root, "version", info->version);
	json_add_number(root, "segment_bytes", info->segment_bytes);
	json_add_number(root, "features", info->features);
	json_add_number(root, "group", info->group);
	json_add_number(root, "good_superblocks", info->good_superblocks);
	json_add_number(root, "generation", info->generation);
	for (int i = 0; i < ODESS_NR_OPTIONS; i++) {
		if (info->saved.given & BIT(i))
			json_add_text(saved, odess_option_name(i),
				      option_text(&info->saved, i).text);
	}
	json_object_object_add(root, "saved_options", saved);
	json_print(root, false);
}

/* Those who reuse a device wipe its start, and may leave the second superblock behind. */
static void require_first_signature(const struct file *file)
{
	char magic[sizeof(ODESS_MAGIC) - 1];

	if (pread(file->fd, magic, sizeof(magic), 0) != sizeof(magic) ||
	    memcmp(magic, ODESS_MAGIC, sizeof(magic)))
		die(STATUS_NOT_FOUND, "%s does not begin with an odess signature", file->path.text);
}

static void print_for_udev(const struct odess_info *info)
{
	printf("ODESS_UUID=%s\n", uuid_text(info->uuid).text);
	printf("ODESS_LABEL_ENC=%s\n", encoded(info->label).text);
	printf("ODESS_SIZE_BYTES=%llu\n", info->logical_bytes);
	printf("ODESS_VERSION=%u\n", info->version);
}

static int info(const struct arguments *args)
{
	struct subject subject = { .path = stored_path(args->words[0]) };
	struct active volume;
	struct file file;

	exclude_flags(args, "json", "udev");
	/* udev asks about the very device that it names, even if that is a volume itself. */
	if (!flag(args, "udev") && active_try_find(&volume, subject.path.text)) {
		subject.name = volume.name;
		subject.path = volume.below_title;
	}
	file_open(&file, subject.name ? device_node(volume.below).text : subject.path.text,
		  ACCESS_PEEK);
	if (flag(args, "udev"))
		require_first_signature(&file);
	stored_probe(&file, &subject.info);
	file_close(&file);
	if (flag(args, "udev"))
		print_for_udev(&subject.info);
	else if (flag(args, "json"))
		print_json(&subject);
	else
		print_for_people(&subject);
	return STATUS_OK;
}

const struct command info_command = {
	.name = "info",
	.words = "DEVICE",
	.min_words = 1,
	.max_words = 1,
	.summary = "show what a volume's superblock says",
	.description = "Shows the identity, sizes and saved options of a volume, active or not.",
	.example = "odess info /dev/sdb",
	.flags = {
		{ "json", 'j', NULL, "print JSON" },
		{ "udev", 0, NULL, "print encoded KEY=VALUE lines for a udev IMPORT" },
	},
	.run = info,
};
