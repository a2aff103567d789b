// SPDX-License-Identifier: GPL-2.0
/* odess check and odess repair. */
#include "commands.h"
#include "fsck.h"
#include "progress.h"
#include "ranges.h"
#include "stored.h"

/* One destroyed segment makes hundreds. */
#define MAX_PROBLEMS_SHOWN 50

struct examination {
	struct file file;
	struct fsck_report report;
	struct ranges unreadable;
	const char *task;
	u64 problems_seen;
	bool verbose;
};

static int fsck_exit_code(enum status status)
{
	if (status == STATUS_USAGE)
		return EXIT_USAGE;
	return status == STATUS_DAMAGED ? EXIT_UNCORRECTED : EXIT_OPERATIONAL;
}

static void show_problem(void *context, const char *text)
{
	struct examination *exam = context;

	if (++exam->problems_seen > MAX_PROBLEMS_SHOWN + 1 && !exam->verbose)
		return;
	progress_erase();
	if (exam->problems_seen <= MAX_PROBLEMS_SHOWN || exam->verbose)
		printf("problem: %s\n", text);
	else
		puts("(--verbose shows the further problems)");
}

static void keep_range(void *context, u64 offset, u64 bytes)
{
	struct examination *exam = context;

	ranges_add(&exam->unreadable, offset, bytes);
}

static void show_progress(void *context, const char *task, u64 done, u64 total)
{
	struct examination *exam = context;

	if (task != exam->task)
		progress_start(task);
	exam->task = task;
	progress_show(min(done, total), total);
}

static void begin(struct examination *exam, const struct arguments *args, enum access access)
{
	*exam = (struct examination){
		.report = {
			.problem = show_problem,
			.unreadable = keep_range,
			.progress = show_progress,
			.context = exam,
		},
		.verbose = flag(args, "verbose"),
	};
	file_open(&exam->file, stored_path(args->words[0]).text, access);
}

static _Noreturn void die_of_fsck(const struct examination *exam, int error, const char *why)
{
	const char *path = exam->file.path.text;
	struct string other = foreign_signature(&exam->file);

	progress_erase();
	if (error == -ENODATA && !*other.text)
		die(STATUS_NOT_FOUND, "%s: %s\n%s", path, why,
		    exam->task ? "There is nothing to repair it from." :
				 "If it held a volume, try odess repair --search --dry-run.");
	if (why == odess_why_truncated)
		die(STATUS_DAMAGED,
		    "%s: %s\nGive the device its old size back, then run odess repair.", path, why);
	if (error == -EUCLEAN)
		die(STATUS_DAMAGED, "%s: %s%s", path, why,
		    why == odess_why_supers_damaged ? "\nTry odess repair --search --dry-run." :
						      "");
	if (error == -ENOSPC)
		die(STATUS_DAMAGED, "%s: %s\nThe volume is as it was.", path, why);
	die_of_volume(&exam->file, error, why);
}

/* Returns the bytes that cannot be read. */
static u64 conclude(struct examination *exam, int error, const char *why)
{
	u64 unreadable;

	if (error)
		die_of_fsck(exam, error, why);
	unreadable = ranges_report(&exam->unreadable);
	file_close(&exam->file);
	if (exam->report.doubt)
		printf("unknown: %s, so other blocks may read as they were before their latest writes.\n"
		       "There is no telling which. Check the filesystems on the volume.\n",
		       exam->report.doubt);
	return unreadable;
}

static void sum_up(const struct examination *exam, const char *outcome, u64 unreadable)
{
	printf("%s: ", printable(exam->file.path.text).text);
	if (exam->report.problems)
		printf("%llu %s %s", exam->report.problems,
		       exam->report.problems == 1 ? "problem" : "problems", outcome);
	else
		printf("no problems found");
	if (unreadable)
		printf("; %s cannot be read until it is overwritten or discarded",
		       size_text(unreadable).text);
	else if (!exam->report.doubt)
		printf("; all data is intact");
	putchar('\n');
}

static int check(const struct arguments *args)
{
	struct examination exam;
	const char *why = NULL;
	int error;

	begin(&exam, args, ACCESS_READ);
	error = fsck_check_device(exam.file.device, &exam.report, &why);
	sum_up(&exam, "found", conclude(&exam, error, why));
	if (!exam.report.problems)
		return EXIT_SOUND;
	puts("odess repair --dry-run shows what a repair would bring back.");
	return EXIT_UNCORRECTED;
}

const struct command check_command = {
	.name = "check",
	.words = "DEVICE",
	.min_words = 1,
	.max_words = 1,
	.summary = "verify and recount a stopped volume",
	.description =
		"Verifies all data and metadata of a stopped or crashed volume, recounts it, and\n"
		"lists the logical ranges that cannot be read. It never writes. As with fsck, the\n"
		"exit status is 0 if sound, 4 if it needs repair, 8 if it was not checked.",
	.example = "odess check /dev/sdb",
	.flags = { { "verbose", 'v', NULL, "show every problem" } },
	.run = check,
	.exit_code = fsck_exit_code,
};

/* A superblock or spare may outlive its volume, and must not undo what has taken its place. */
static void refuse_reused_device(const struct file *file)
{
	struct string other = foreign_signature(file);
	struct odess_info info;
	const char *why;

	if (*other.text && (odess_probe(file->device, &info, &why) || info.good_superblocks < 2))
		die(STATUS_REFUSED,
		    "%s has %s, which a repair would destroy\nIf that is a mistake, remove it with wipefs first.",
		    file->path.text, other.text);
}

static int repair(const struct arguments *args)
{
	bool dry_run = flag(args, "dry-run"), search = flag(args, "search");
	struct examination exam;
	const char *why = NULL;
	int error;

	begin(&exam, args, dry_run ? ACCESS_READ : ACCESS_WRITE);
	if (!dry_run)
		refuse_reused_device(&exam.file);
	error = fsck_repair(exam.file.device,
			    (dry_run ? FSCK_DRY_RUN : 0) | (search ? FSCK_SEARCH : 0), &exam.report,
			    &why);
	sum_up(&exam, dry_run ? "would be repaired" : "repaired", conclude(&exam, error, why));
	if (!exam.report.problems)
		return EXIT_SOUND;
	return dry_run ? EXIT_UNCORRECTED : EXIT_CORRECTED;
}

const struct command repair_command = {
	.name = "repair",
	.words = "DEVICE",
	.min_words = 1,
	.max_words = 1,
	.summary = "mend a stopped volume, and list what is lost",
	.description = "Restores superblocks, rebuilds tables and gets past a damaged journal. What\n"
		       "cannot be brought back is listed, and reads as an error until it is overwritten.\n"
		       "It is safe to interrupt. The exit status is as for check, or 1 after a repair.",
	.example = "odess repair --dry-run /dev/sdb",
	.flags = {
		{ "dry-run", 'n', NULL, "only say what would be repaired and lost" },
		{ "search", 0, NULL, "if both superblocks are gone, search for a spare" },
		{ "verbose", 'v', NULL, "show every problem" },
	},
	.run = repair,
	.exit_code = fsck_exit_code,
};
