// SPDX-License-Identifier: GPL-2.0
/* Writes the user's data to a throwaway volume, through the engine that the module runs. */
#include "commands.h"
#include "input.h"
#include "progress.h"
#include "reduce/features.h"
#include "report.h"
#include "scratch.h"
#include "threads.h"

#define GIB (1ULL << 30)
/* How large a trial volume is for input of unknown length. */
#define PIPE_BYTES (256 * GIB)
/* Beyond this much device, the trial's index stays at 1 GiB, to bound our memory. */
#define FULL_INDEX_BYTES (2048 * GIB)

struct trial {
	struct scratch scratch;
	struct odess_volume *vol;

	/* Guards the rest. */
	struct odess_mutex lock;
	struct input input;
	int error;
};

/* Leaves room for the reserves, and for the cleaner to work with ease. */
static u64 device_for(u64 stored_bytes)
{
	return round_up(stored_bytes + stored_bytes / 3 + ODESS_MIN_DEVICE_BYTES,
			ODESS_MIN_DEVICE_BYTES);
}

static void start_volume(struct trial *trial, struct odess_options options)
{
	struct odess_device *device = trial->scratch.device;
	struct odess_info info = {
		.logical_bytes = ODESS_MAX_LOGICAL_BYTES,
		.features = ODESS_DEFAULT_FEATURES,
		.group = ODESS_DEFAULT_GROUP,
	};
	const char *why;
	int error;

	if (odess_device_bytes(device) > FULL_INDEX_BYTES &&
	    !odess_options_get(&options, ODESS_OPT_INDEX_SIZE))
		parse_option(&options, "index_size=1G");
	error = odess_format(device, &info, &why);
	error = error ?: odess_open(device, &options, &(struct odess_hooks){}, &trial->vol, &why);
	error = error ?: odess_start(trial->vol, &why);
	if (error)
		die(STATUS_FAILED, "cannot make a trial volume in %s: %s (%s)",
		    trial->scratch.folder, why, strerror(-error));
}

static bool take_piece(struct trial *trial, int last_error, u8 *buffer, struct odess_range *piece)
{
	struct input *input = &trial->input;
	bool more;

	odess_lock(&trial->lock);
	trial->error = trial->error ?: last_error;
	more = !trial->error && input_read(input, buffer, piece);
	progress_show_bytes(input->bytes_read, input->has_pipe ? 0 : input->expected);
	odess_unlock(&trial->lock);
	return more;
}

static void *write_pieces(void *context)
{
	u8 *buffer = must(malloc(ODESS_BATCH_BYTES));
	struct trial *trial = context;
	struct odess_range piece;
	int error = 0;

	while (take_piece(trial, error, buffer, &piece))
		error = odess_pwrite(trial->vol, buffer, piece.bytes, piece.offset);
	free(buffer);
	return NULL;
}

static void run_trial(struct trial *trial, struct active *result)
{
	odess_mutex_init(&trial->lock);
	progress_start("Estimating");
	run_threads(min(odess_cpu_count(), odess_concurrency(trial->vol)), write_pieces, trial);
	progress_erase();
	trial->error = trial->error ?: odess_stop(trial->vol);
	if (trial->error == -ENOSPC)
		die(STATUS_FAILED,
		    "the trial volume of %s in %s was full after %s of input\nName a folder with more room with --tmpdir, give a larger --device-size, or try a part of the data.",
		    size_text(odess_device_bytes(trial->scratch.device)).text,
		    trial->scratch.folder, size_text(trial->input.bytes_read).text);
	if (trial->error)
		die(STATUS_FAILED, "the trial volume in %s failed: %s", trial->scratch.folder,
		    strerror(-trial->error));
	odess_read_counters(trial->vol, result->counters);
}

static void print_for_people(const struct input *input, const struct active *result, u64 device,
			     u64 memory)
{
	printf("%s in %llu file%s", size_text(input->bytes_read + input->hole_bytes).text,
	       input->files, input->files == 1 ? "" : "s");
	if (input->hole_bytes)
		printf(", of which %s are holes,", size_text(input->hole_bytes).text);
	printf(" would take %s\n\n", size_text(counter(result, used_bytes)).text);
	print_savings(result);
	printf("\nOn a device of %s, the volume would need %s of RAM.\n", size_text(device).text,
	       size_text(memory).text);
}

static void print_json(const struct input *input, const struct active *result, u64 device,
		       u64 memory)
{
	static const enum odess_counter shown[] = {
		ODESS_COUNTER_logical_bytes,	       ODESS_COUNTER_zero_saved_bytes,
		ODESS_COUNTER_dedup_saved_bytes,       ODESS_COUNTER_delta_saved_bytes,
		ODESS_COUNTER_compression_saved_bytes, ODESS_COUNTER_data_bytes,
		ODESS_COUNTER_metadata_bytes,	       ODESS_COUNTER_used_bytes,
	};
	struct json_object *root = must(json_object_new_object());

	json_add_number(root, "files", input->files);
	json_add_number(root, "unreadable_files", input->walk.failures);
	json_add_number(root, "input_bytes", input->bytes_read + input->hole_bytes);
	json_add_number(root, "hole_bytes", input->hole_bytes);
	for (size_t i = 0; i < ARRAY_SIZE(shown); i++)
		json_add_number(root, odess_counter_info[shown[i]].name,
				result->counters[shown[i]]);
	json_add_number(root, "device_bytes", device);
	json_add_number(root, "memory_bytes", memory);
	json_print(root, false);
}

static int estimate(const struct arguments *args)
{
	const char *size = flag(args, "device-size");
	u64 device = size ? parse_size("--device-size", size) : 0;
	struct active result = {};
	struct trial trial = {};
	struct input *input = &trial.input;

	if (size && device < ODESS_MIN_DEVICE_BYTES)
		die_of_usage("bad --device-size '%s': the least is %s", size,
			     size_text(ODESS_MIN_DEVICE_BYTES).text);
	input_open(input, args->words, flag(args, "raw"));
	scratch_open(&trial.scratch, flag(args, "tmpdir"),
		     device ?: device_for(input->expected + (input->has_pipe ? PIPE_BYTES : 0)));
	start_volume(&trial, args->options);
	run_trial(&trial, &result);
	odess_close(trial.vol);
	scratch_close(&trial.scratch);
	input_close(input);

	device = device ?: device_for(counter(&result, used_bytes));
	(flag(args, "json") ? print_json :
			      print_for_people)(input, &result, device,
						odess_memory_needed(device, &args->options));
	if (!input->walk.failures)
		return STATUS_OK;
	note("this leaves out what could not be read");
	return STATUS_FAILED;
}

const struct command estimate_command = {
	.name = "estimate",
	.words = "PATH...",
	.min_words = 1,
	.max_words = ANY_NUMBER,
	.summary = "measure what odess would save on your data",
	.description = "Shows the space and RAM that a volume would need for these files, folders and\n"
		       "devices; - is standard input. It needs neither root nor the module, but it does\n"
		       "need temporary space for the reduced data.",
	.example = "odess estimate /var/lib/libvirt/images",
	.flags = {
		OPTION_FLAG("try an option; see 'odess set --help'"),
		{ "device-size", 0, "SIZE", "size of the device that you have in mind" },
		{ "tmpdir", 'T', "FOLDER", "for the trial volume (default: $TMPDIR or /var/tmp)" },
		{ "raw", 0, NULL, "measure qcow2 and other containers as they are" },
		{ "json", 'j', NULL, "print JSON" },
	},
	.run = estimate,
};
