// SPDX-License-Identifier: GPL-2.0
#include "commands.h"
#include "output.h"
#include "progress.h"
#include "ranges.h"
#include "stored.h"
#include "threads.h"

#define PIECE_BYTES (1ULL << 20)

struct transfer {
	struct odess_volume *vol;
	struct output output;
	u64 start;
	u64 end;
	/* For the progress line. */
	u64 expected;

	/* Guards the rest. */
	struct odess_mutex lock;
	/* The part of the last run of data that no thread has taken yet. */
	struct odess_range run;
	u64 taken;
	struct ranges unreadable;
	int write_error;
};

static void find_run(struct transfer *job)
{
	struct odess_range *run = &job->run;

	/* It fails only outside the volume, and leaves @run at the end if it finds none. */
	while (!odess_find_data(job->vol, run->offset, job->end - run->offset, run) &&
	       run->bytes > ODESS_MAX_RUN_BYTES) {
		ranges_add(&job->unreadable, run->offset, run->bytes);
		run->offset += run->bytes;
	}
}

static bool take_piece(struct transfer *job, struct odess_range *piece)
{
	struct odess_range *run = &job->run;
	bool stop;

	odess_lock(&job->lock);
	if (!run->bytes)
		find_run(job);
	*piece = (struct odess_range){ run->offset, min(run->bytes, PIECE_BYTES) };
	run->offset += piece->bytes;
	run->bytes -= piece->bytes;
	job->taken += piece->bytes;
	progress_show_bytes(job->taken, job->expected);
	stop = job->write_error || interrupted();
	odess_unlock(&job->lock);
	return piece->bytes && !stop;
}

/* A read fails as a whole, so this finds out which blocks are to blame. */
static void salvage(struct transfer *job, struct odess_range piece, u8 *buffer)
{
	for (u64 at = 0; at < piece.bytes; at += ODESS_BLOCK_SIZE) {
		u64 bytes = min_t(u64, piece.bytes - at, ODESS_BLOCK_SIZE);

		if (!odess_pread(job->vol, buffer + at, bytes, piece.offset + at))
			continue;
		memset(buffer + at, 0, bytes);
		odess_lock(&job->lock);
		ranges_add(&job->unreadable, piece.offset + at, bytes);
		odess_unlock(&job->lock);
	}
}

static void *copy_pieces(void *context)
{
	u8 *buffer = must(malloc(PIECE_BYTES));
	struct transfer *job = context;
	struct odess_range piece;

	while (take_piece(job, &piece)) {
		int error;

		if (odess_pread(job->vol, buffer, piece.bytes, piece.offset))
			salvage(job, piece, buffer);
		error = output_write(&job->output, buffer, piece.bytes, piece.offset - job->start);
		odess_lock(&job->lock);
		job->write_error = job->write_error ?: error;
		odess_unlock(&job->lock);
	}
	free(buffer);
	return NULL;
}

static void choose_range(struct transfer *job, const struct arguments *args)
{
	const char *length = flag(args, "length");
	u64 counters[ODESS_NR_COUNTERS], size, bytes;

	odess_read_counters(job->vol, counters);
	size = counters[ODESS_COUNTER_size_bytes];
	job->start = parse_aligned_size("--offset", flag(args, "offset") ?: "0", ODESS_BLOCK_SIZE);
	bytes = length ? parse_aligned_size("--length", length, ODESS_SECTOR_SIZE) :
			 size - job->start;
	if (job->start >= size || !bytes || bytes > size - job->start)
		die_of_usage("the range is empty or ends beyond the volume, which has %llu bytes",
			     size);
	job->end = job->start + bytes;
	job->run.offset = job->start;
	if (bytes == size)
		job->expected = counters[ODESS_COUNTER_logical_bytes] -
				counters[ODESS_COUNTER_zero_saved_bytes];
}

static enum status finish(struct transfer *job, const char *path)
{
	u64 unreadable;

	if (interrupted() || job->write_error)
		output_abandon(&job->output);
	if (interrupted())
		die_of_interrupt(*job->output.partial.text ? "no image was written" :
							     "the image is incomplete");
	if (job->write_error)
		die(STATUS_FAILED, "cannot write %s: %s", path, strerror(-job->write_error));
	output_commit(&job->output);
	unreadable = ranges_report(&job->unreadable);
	if (unreadable) {
		note("%s could not be read, and is zeros in %s\nAll the rest was exported and verified.",
		     size_text(unreadable).text, path);
		return STATUS_DAMAGED;
	}
	printf("Exported %s of data to %s, an image of %s\n", size_text(job->taken).text,
	       printable(path).text, size_text(job->end - job->start).text);
	return STATUS_OK;
}

static int export_image(const struct arguments *args)
{
	struct odess_options options = frugal_options();
	struct transfer job = {};
	enum status status;
	struct file source;

	file_open(&source, stored_path(args->words[0]).text, ACCESS_READ);
	job.vol = stored_open(&source, &options);
	choose_range(&job, args);
	odess_mutex_init(&job.lock);

	catch_interrupts();
	output_open(&job.output, args->words[1], job.end - job.start, &source, flag(args, "force"));
	progress_start("Exporting");
	run_threads(odess_concurrency(job.vol), copy_pieces, &job);
	status = finish(&job, args->words[1]);
	odess_close(job.vol);
	file_close(&source);
	return status;
}

const struct command export_command = {
	.name = "export",
	.words = "DEVICE FILE",
	.min_words = 2,
	.max_words = 2,
	.summary = "copy a stopped volume to a raw image, without the module",
	.description = "Writes the content of a stopped or crashed volume to a sparse raw image or a\n"
		       "block device. It needs no module and never writes to DEVICE. Ranges that cannot\n"
		       "be read are listed and left as zeros, and the exit status is then 5.",
	.example = "odess export /dev/sdb rescued.img",
	.flags = {
		{ "force", 'f', NULL, "overwrite FILE" },
		{ "offset", 0, "SIZE", "start at this logical offset" },
		{ "length", 0, "SIZE", "export only this much" },
	},
	.run = export_image,
};
