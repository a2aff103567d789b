// SPDX-License-Identifier: GPL-2.0
#include "active.h"
#include "commands.h"
#include "loop.h"
#include "mapper.h"
#include "progress.h"

static void report(const char *title, u64 before, u64 after)
{
	if (before == after)
		printf("%-14s%s, as before\n", title, size_text(after).text);
	else
		printf("%-14s%s, up from %s\n", title, size_text(after).text,
		       size_text(before).text);
}

static int resize(const struct arguments *args)
{
	const char *size = args->words[1] ?: flag(args, "size");
	struct active before, after;
	struct table table;
	u64 bytes;

	if (args->words[1] && flag(args, "size"))
		die_of_usage("the size is given twice");
	active_find(&before, args->words[0]);
	mapper_get_table(before.name, &table);
	bytes = size ? parse_logical_size(size, table.bytes) : table.bytes;
	if (bytes < table.bytes)
		die(STATUS_REFUSED, "%s has %s, and a volume cannot shrink\nTo add %s, write +%s.",
		    before.name, size_text(table.bytes).text, size_text(bytes).text, size);

	loop_follow_file(before.below);
	if (mapper_message(before.name, "grow", NULL))
		die_of_mapper("resize", before.name);
	if (bytes > table.bytes) {
		table.bytes = bytes;
		catch_interrupts();
		mapper_reload(before.name, &table);
	}

	after = before;
	active_refresh(&after);
	report("Logical size", counter(&before, size_bytes), counter(&after, size_bytes));
	report("Device size", counter(&before, device_bytes), counter(&after, device_bytes));
	if (!size && counter(&before, device_bytes) == counter(&after, device_bytes))
		note("%s has not grown enough to add room\nEnlarge it first, or give a new logical size.",
		     before.below_title.text);
	return STATUS_OK;
}

const struct command resize_command = {
	.name = "resize",
	.words = "NAME [[+]SIZE]",
	.min_words = 1,
	.max_words = 2,
	.summary = "grow an active volume, logically or onto a larger device",
	.description =
		"Takes up any growth of the device or image file below an active volume. With\n"
		"SIZE, also grows the logical size to that, or with +SIZE by that much.",
	.example = "lvextend -L +100G vg/store && odess resize vms +1T",
	.flags = { { "size", 's', "[+]SIZE", "the same as SIZE" } },
	.run = resize,
};
