// SPDX-License-Identifier: GPL-2.0
/* Scrub and compact: the kernel does each step, and the loop is here so that it can be ended. */
#include "active.h"
#include "commands.h"
#include "mapper.h"
#include "progress.h"
#include "ranges.h"

struct findings {
	struct ranges unreadable;
	u64 bad_copies;
	u64 lost_pages;
};

/* Sends the next step of @job, and leaves in @rest what follows the common part of the reply. */
static int step(const char *name, const char *verb, const char *suffix, struct odess_job *job,
		struct string *rest)
{
	struct string message = string_of("%s %u %llu%s", verb, job->phase, job->position, suffix);
	int error = mapper_message(name, message.text, rest), length;
	char state[16];

	if (error)
		return error;
	if (sscanf(rest->text, "%15s %u %llu %u%n", state, &job->phase, &job->position,
		   &job->permille, &length) != 4)
		die(STATUS_FAILED, "the module replied '%s', which this tool does not know",
		    rest->text);
	job->finished = !strcmp(state, "finished");
	*rest = string_of("%s", rest->text + length);
	progress_show(job->permille, 1000);
	return 0;
}

static void add_findings(struct findings *findings, char *text)
{
	findings->bad_copies += strtoull(text, &text, 10);
	findings->lost_pages += strtoull(text, &text, 10);
	for (u64 count = strtoull(text, &text, 10); count; count--) {
		u64 offset = strtoull(text, &text, 10);

		ranges_add(&findings->unreadable, offset, strtoull(text, &text, 10));
	}
}

static enum status judge(const struct active *volume, const struct findings *findings,
			 u64 unreadable)
{
	struct string name = printable(volume->name);
	struct table table;

	mapper_get_table(volume->name, &table);
	if (findings->bad_copies)
		printf("%s: bad copies of metadata, %s: %llu\n", name.text,
		       table.read_only ? "each with a good twin" : "rewritten from their twins",
		       findings->bad_copies);
	if (unreadable)
		note("%s: %s cannot be read\nWrite those ranges again from a backup, or discard them.",
		     volume->name, size_text(unreadable).text);
	if (findings->lost_pages)
		note("%s: table pages without a good copy: %llu\nStop the volume and run odess repair %s.",
		     volume->name, findings->lost_pages, volume->below_title.text);
	if (unreadable || findings->lost_pages)
		return STATUS_DAMAGED;
	printf("%s: all data is intact\n", name.text);
	return STATUS_OK;
}

static enum status scrub_one(const struct active *volume)
{
	struct findings findings = {};
	struct odess_job job = {};
	struct string rest;
	u64 unreadable;
	int error = 0;

	progress_start("Scrubbing");
	while (!job.finished && !error && !interrupted()) {
		error = step(volume->name, "scrub", "", &job, &rest);
		if (!error)
			add_findings(&findings, rest.text);
	}
	unreadable = ranges_report(&findings.unreadable);
	if (job.finished)
		return judge(volume, &findings, unreadable);
	if (interrupted())
		die_of_interrupt("the scrub is incomplete");
	note("%s", mapper_complaint("scrub", volume->name).text);
	return STATUS_FAILED;
}

static int scrub_volumes(const struct arguments *args)
{
	enum status worst = STATUS_OK;
	struct active volume, *all;
	size_t count;

	if (!flag(args, "all") == !args->nr_words)
		die_of_usage("scrub needs either NAME or --all");
	catch_interrupts();
	if (args->nr_words) {
		active_find(&volume, args->words[0]);
		return scrub_one(&volume);
	}
	all = active_list(&count);
	for (size_t i = 0; i < count; i++) {
		/* It may have been stopped while the others were scrubbed. */
		if (active_refresh(&all[i]))
			worst = max(worst, scrub_one(&all[i]));
	}
	free(all);
	return worst;
}

const struct command scrub_command = {
	.name = "scrub",
	.words = "[NAME]",
	.max_words = 1,
	.summary = "verify all that an active volume stores",
	.description =
		"Reads and verifies all data and metadata while the volume is in use, and lists\n"
		"the logical ranges that cannot be read. Exits with 5 if there are any.",
	.example = "odess scrub vms",
	.flags = { { "all", 'a', NULL, "scrub every active volume in turn" } },
	.run = scrub_volumes,
};

static u64 occupied(const struct active *volume)
{
	return counter(volume, used_bytes) + counter(volume, reclaimable_bytes);
}

static int compact(const struct arguments *args)
{
	const char *given = flag(args, "level");
	unsigned int level = given ? parse_number("--level", given, 1, ODESS_ZSTD_MAX_LEVEL) : 0;
	struct active before, after;
	struct odess_job job = {};
	struct string rest;

	active_find(&before, args->words[0]);
	catch_interrupts();
	progress_start("Compacting");
	while (!job.finished) {
		int error = step(before.name, "compact", string_of(" %u", level).text, &job, &rest);

		if (interrupted())
			die_of_interrupt("what was released so far stays released");
		if (error)
			die_of_mapper("compact", before.name);
	}
	progress_erase();
	after = before;
	active_refresh(&after);
	printf("%s: occupies %s, dead space included; before, %s\n", printable(after.name).text,
	       size_text(occupied(&after)).text, size_text(occupied(&before)).text);
	return STATUS_OK;
}

const struct command compact_command = {
	.name = "compact",
	.words = "NAME",
	.min_words = 1,
	.max_words = 1,
	.summary = "release all dead space now, and perhaps recompress",
	.description =
		"Runs the cleaner to the end and releases the bases that only deltas keep alive,\n"
		"while the volume is in use.",
	.example = "odess compact --level 9 vms",
	.flags = { { "level", 'l', "N", "also recompress with zstd at this level, 1 to 19" } },
	.run = compact,
};
