// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>

#include "active.h"
#include "commands.h"
#include "mapper.h"
#include "progress.h"
#include "stored.h"

static void set_online(const struct active *volume, const struct odess_options *changes)
{
	struct table table;
	u32 live = 0;

	for (int i = 0; i < ODESS_NR_OPTIONS; i++) {
		const char *key = odess_option_name(i);

		if (!(changes->given & BIT(i)))
			continue;
		if (mapper_message(volume->name,
				   string_of("set %s %s", key, option_text(changes, i).text).text,
				   NULL))
			die_of_mapper(string_of("set %s of", key).text, volume->name);
		if (odess_option_is_live(i))
			live |= BIT(i);
		else
			note("%s is saved, and takes effect when %s is next started", key,
			     volume->name);
	}
	/* A value left in the table would win again at the next reload. */
	mapper_get_table(volume->name, &table);
	if (table.options.given & live) {
		table.options.given &= ~live;
		catch_interrupts();
		mapper_reload(volume->name, &table);
	}
}

/* This is the way out if the saved sizes are too large for the machine to start the volume. */
static void set_offline(const char *path, const struct odess_options *changes)
{
	struct odess_options options = frugal_options();
	struct odess_volume *vol;
	struct odess_info info;
	const char *why;
	struct file file;
	int error;

	file_open(&file, path, ACCESS_WRITE);
	stored_probe_for_writing(&file, &info);
	vol = stored_open(&file, &options);
	error = odess_start(vol, &why);
	if (error)
		die_of_volume(&file, error, why);
	error = odess_save_options(vol, changes) ?: odess_stop(vol);
	if (error)
		die(STATUS_FAILED, "cannot save the options on %s: %s", path, strerror(-error));
	odess_close(vol);
	file_close(&file);
}

static int set(const struct arguments *args)
{
	struct odess_options changes = {};
	struct active volume;
	struct string path;

	for (int i = 1; i < args->nr_words; i++)
		parse_option(&changes, args->words[i]);
	if (active_try_find(&volume, args->words[0])) {
		set_online(&volume, &changes);
		return STATUS_OK;
	}
	path = stored_path(args->words[0]);
	if (access(path.text, F_OK))
		die(STATUS_NOT_FOUND,
		    "%s is neither an active volume nor a device\nodess list --all shows the volumes there are.",
		    path.text);
	set_offline(path.text, &changes);
	return STATUS_OK;
}

const struct command set_command = {
	.name = "set",
	.words = "NAME KEY=VALUE...",
	.min_words = 2,
	.max_words = ANY_NUMBER,
	.summary = "change options, now and across restarts",
	.description =
		"Saves options in a volume, which may also be a stopped one's device. These take\n"
		"effect at once, for new writes:\n\n"
		"  zero, dedup, delta      on (default) or off\n"
		"  compression             none, lz4, or zstd-1 (default) to zstd-19\n"
		"  discard_passdown        on (default) or off\n"
		"  low_space               percentage free below which to warn (default: 10)\n\n"
		"These take effect at the next start:\n\n"
		"  index_size, cache_size  a size, or auto (default)\n"
		"  sector_size             512 (default) or 4096",
	.example = "odess set vms compression=lz4 low_space=20",
	.run = set,
};
