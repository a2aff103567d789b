// SPDX-License-Identifier: GPL-2.0
#include <libdevmapper.h>
#include <stdarg.h>
#include <syslog.h>
#include <unistd.h>

#include "cli.h"
#include "kmsg.h"
#include "mapper.h"
#include "progress.h"

#define TARGET "odess"
#define SUSPENDED_PAUSE_US 200000
#define PAUSES_BEFORE_NOTE 10

/* Of the last task: its errno if it has one, and the library's first complaint. */
static int last_error;
static struct string library_error;

__printf(5, 6) static void keep_log(int level, const char *file, int line, int error,
				    const char *format, ...)
{
	va_list values;

	if (LOG_PRI(level) > LOG_ERR || *library_error.text)
		return;
	va_start(values, format);
	vsnprintf(library_error.text, sizeof(library_error.text), format, values);
	va_end(values);
}

static const char *next_step(void)
{
	if (access("/sys/module/dm_odess", F_OK))
		return "\nThe dm-odess module is not loaded: try modprobe dm-odess. odess export works without it.";
	if (last_error == ENOMEM)
		return "\nodess info shows the memory that it needs.";
	if (last_error == ENOSPC)
		return "\nTrim what is above, or enlarge the device and run odess resize.";
	if (last_error == EROFS)
		return "\nStop the volume, and start it without --read-only.";
	if (last_error == EIO)
		return "\nodess stats shows its state, and odess scrub finds damage.";
	return "";
}

struct string mapper_complaint(const char *action, const char *name)
{
	struct string reasons = kmsg_reasons();
	const char *cause = *reasons.text ? "the kernel refused" : library_error.text;

	return string_of("cannot %s %s: %s%s%s", action, name,
			 last_error ? strerror(last_error) : cause, reasons.text, next_step());
}

void die_of_mapper(const char *action, const char *name)
{
	die(STATUS_FAILED, "%s", mapper_complaint(action, name).text);
}

static void check(int succeeded)
{
	if (!succeeded)
		die(STATUS_FAILED, "cannot use device-mapper: %s", library_error.text);
}

static struct dm_task *start_task(int type, const char *name)
{
	struct dm_task *task;

	if (geteuid())
		die(STATUS_FAILED, "device-mapper needs privileges\nRun this as root.");
	*library_error.text = 0;
	dm_log_with_errno_init(keep_log);
	/* Names come from sysfs, or are safe as they are. */
	dm_set_name_mangling_mode(DM_STRING_MANGLING_NONE);
	task = dm_task_create(type);
	check(task && dm_task_set_name(task, name));
	return task;
}

static bool run(struct dm_task *task)
{
	bool succeeded;

	kmsg_mark();
	succeeded = dm_task_run(task);
	last_error = dm_task_get_errno(task);
	return succeeded;
}

/* Also waits for udev to deal with the device's nodes, and releases @task. */
static bool run_with_udev(struct dm_task *task)
{
	uint32_t cookie = 0;
	bool succeeded;

	check(dm_task_set_cookie(task, &cookie, 0));
	succeeded = run(task);
	dm_udev_wait(cookie);
	dm_task_destroy(task);
	return succeeded;
}

struct string table_parameters(const struct table *table)
{
	struct string text = table->device;

	if (table->options.given)
		text = string_of("%s %u", text.text, 2 * hweight64(table->options.given));
	for (int i = 0; i < ODESS_NR_OPTIONS; i++) {
		if (table->options.given & BIT(i))
			text = string_of("%s %s %s", text.text, odess_option_name(i),
					 option_text(&table->options, i).text);
	}
	return text;
}

static void add_table(struct dm_task *task, const struct table *table)
{
	check(dm_task_add_target(task, 0, table->bytes / ODESS_SECTOR_SIZE, TARGET,
				 table_parameters(table).text));
	if (table->read_only)
		check(dm_task_set_ro(task));
}

static struct dm_info info_of(const char *name)
{
	struct dm_task *task = start_task(DM_DEVICE_INFO, name);
	struct dm_info info = {};

	check(run(task) && dm_task_get_info(task, &info));
	dm_task_destroy(task);
	return info;
}

bool mapper_has_name(const char *name)
{
	return info_of(name).exists;
}

void mapper_create(const char *name, const char *uuid, const struct table *table)
{
	struct dm_task *task = start_task(DM_DEVICE_CREATE, name);

	check(dm_task_set_uuid(task, uuid));
	add_table(task, table);
	if (!run_with_udev(task))
		die_of_mapper("start", name);
}

bool mapper_remove(const char *name)
{
	struct dm_task *task = start_task(DM_DEVICE_REMOVE, name);

	/* udev opens a device for a moment after each writer has closed it. */
	check(dm_task_retry_remove(task));
	if (run_with_udev(task))
		return true;
	if (last_error != EBUSY)
		die_of_mapper("stop", name);
	return false;
}

static bool parse_parameters(char *text, struct table *table)
{
	const char *why;

	table->device = string_of("%s", strsep(&text, " "));
	/* The number of words. */
	strsep(&text, " ");
	while (text) {
		const char *key = strsep(&text, " ");

		if (odess_options_parse(&table->options, key, strsep(&text, " ") ?: "", &why))
			return false;
	}
	return true;
}

void mapper_get_table(const char *name, struct table *table)
{
	struct dm_task *task = start_task(DM_DEVICE_TABLE, name);
	char *type, *parameters;
	uint64_t start, sectors;
	struct dm_info info;

	if (!run(task) || !dm_task_get_info(task, &info))
		die_of_mapper("read the table of", name);
	dm_get_next_target(task, NULL, &start, &sectors, &type, &parameters);
	*table = (struct table){ sectors * ODESS_SECTOR_SIZE, .read_only = info.read_only };
	if (!type || strcmp(type, TARGET) || !parse_parameters(parameters, table))
		die(STATUS_FAILED,
		    "%s has a table that this tool does not know\nSee dmsetup table.", name);
	dm_task_destroy(task);
}

static bool swap_table(const char *name, const struct table *table)
{
	struct dm_task *task = start_task(DM_DEVICE_RELOAD, name);

	add_table(task, table);
	if (!run(task))
		die_of_mapper("reload", name);
	dm_task_destroy(task);
	task = start_task(DM_DEVICE_RESUME, name);
	/* No snapshot is being taken, and freezing a filesystem would write to a full volume. */
	check(dm_task_skip_lockfs(task));
	return run_with_udev(task);
}

void mapper_reload(const char *name, const struct table *table)
{
	struct string complaint;
	struct table old;

	mapper_get_table(name, &old);
	if (swap_table(name, table))
		return;
	/* A failed resume leaves the device suspended, and all that uses it waiting. */
	complaint = mapper_complaint("reload", name);
	die(STATUS_FAILED, "%s\n%s", complaint.text,
	    swap_table(name, &old) ? "The old table is back in place." :
				     "It is still suspended; see dmsetup resume.");
}

static int try_message(const char *name, const char *message, struct string *reply)
{
	struct dm_task *task = start_task(DM_DEVICE_TARGET_MSG, name);
	bool succeeded;

	check(dm_task_set_sector(task, 0) && dm_task_set_message(task, message));
	succeeded = run(task);
	if (succeeded && reply)
		*reply = string_of("%s", dm_task_get_message_response(task) ?: "");
	dm_task_destroy(task);
	return succeeded ? 0 : -(last_error ?: EINVAL);
}

int mapper_message(const char *name, const char *message, struct string *reply)
{
	int error, pauses = 0;

	while ((error = try_message(name, message, reply)) == -EBUSY) {
		do {
			if (++pauses == PAUSES_BEFORE_NOTE)
				note("%s is suspended; waiting for it to be resumed", name);
			usleep(SUSPENDED_PAUSE_US);
			if (interrupted()) {
				last_error = EINTR;
				return -EINTR;
			}
		} while (info_of(name).suspended);
	}
	return error;
}
