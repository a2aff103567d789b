// SPDX-License-Identifier: GPL-2.0
#include "commands.h"
#include "report.h"
#include "stored.h"
#include "sysfs.h"

#define STOPPED "stopped"
#define ROW "%-*s  %9s  %9s  %9s  %5s  %7s  %-10s  %s\n"

struct listing {
	struct active *active;
	size_t nr_active;
	struct stored *stopped;
	size_t nr_stopped;
};

static void find_stopped(struct listing *listing)
{
	size_t count;

	listing->stopped = stored_scan(&count);
	for (size_t i = 0; i < count; i++) {
		if (!first_related_device(listing->stopped[i].device, "holders"))
			listing->stopped[listing->nr_stopped++] = listing->stopped[i];
	}
}

static struct string label_cell(const struct odess_info *info)
{
	return *info->label ? string_of("(%s)", printable(info->label).text) : string_of("-");
}

static void print_table(const struct listing *listing)
{
	int width = strlen("NAME");

	for (size_t i = 0; i < listing->nr_active; i++)
		width = max_t(int, width, strlen(printable(listing->active[i].name).text));
	for (size_t i = 0; i < listing->nr_stopped; i++)
		width = max_t(int, width, strlen(label_cell(&listing->stopped[i].info).text));
	printf(ROW, width, "NAME", "SIZE", "USED", "FREE", "FULL", "RATIO", "MODE", "DEVICE");
	for (size_t i = 0; i < listing->nr_active; i++) {
		const struct active *volume = &listing->active[i];

		printf(ROW, width, printable(volume->name).text,
		       size_text(counter(volume, size_bytes)).text,
		       size_text(counter(volume, used_bytes)).text,
		       size_text(counter(volume, free_bytes)).text,
		       string_of("%.0f%%", percent_full(volume)).text, ratio_text(volume).text,
		       volume->mode.text, printable(volume->below_title.text).text);
	}
	for (size_t i = 0; i < listing->nr_stopped; i++) {
		const struct stored *volume = &listing->stopped[i];

		printf(ROW, width, label_cell(&volume->info).text,
		       size_text(volume->info.logical_bytes).text, "-", "-", "-", "-", STOPPED,
		       printable(device_title(volume->device).text).text);
	}
}

static void print_json(const struct listing *listing)
{
	struct json_object *all = must(json_object_new_array());

	for (size_t i = 0; i < listing->nr_active; i++)
		json_object_array_add(all, volume_json(&listing->active[i]));
	for (size_t i = 0; i < listing->nr_stopped; i++) {
		const struct stored *volume = &listing->stopped[i];
		struct json_object *object = must(json_object_new_object());

		json_add_text(object, "name", NULL);
		json_add_text(object, "uuid", uuid_text(volume->info.uuid).text);
		json_add_text(object, "device", device_title(volume->device).text);
		json_add_text(object, "mode", STOPPED);
		json_add_text(object, "label", volume->info.label);
		json_add_number(object, "size_bytes", volume->info.logical_bytes);
		json_object_array_add(all, object);
	}
	json_print(all, false);
}

static int list(const struct arguments *args)
{
	struct listing listing = {};

	listing.active = active_list(&listing.nr_active);
	if (flag(args, "all"))
		find_stopped(&listing);
	if (flag(args, "json"))
		print_json(&listing);
	else if (listing.nr_active || listing.nr_stopped)
		print_table(&listing);
	else
		puts(flag(args, "all") ? "No odess volume was found." :
					 "No odess volume is active.");
	free(listing.active);
	free(listing.stopped);
	return STATUS_OK;
}

const struct command list_command = {
	.name = "list",
	.words = "",
	.summary = "list volumes",
	.description = "Lists the active volumes, one a line.",
	.example = "odess list --all",
	.flags = {
		{ "all", 'a', NULL, "also search the block devices for stopped volumes" },
		{ "json", 'j', NULL, "print JSON" },
	},
	.run = list,
};
