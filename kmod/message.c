// SPDX-License-Identifier: GPL-2.0
/* dm messages. A suspend waits for the one that is running, so each does a bounded step. */
#include <linux/sizes.h>

#include "target.h"

#define MAX_ARGUMENTS 3
#define CLONE_STEP_BYTES SZ_256M
/* What a dm message returns when it has written a reply. */
#define REPLIED 1

struct message {
	struct odess_volume *vol;
	u64 logical_bytes;
	char **words;
	u64 numbers[MAX_ARGUMENTS];
	char *reply;
	unsigned int reply_length;
	unsigned int reply_room;
	/* The cause of an error, if there is more to say than its number. */
	const char *why;
};

struct message_type {
	const char *name;
	const char *usage;
	unsigned int nr_arguments;
	bool numeric;
	bool writes;
	int (*run)(struct message *message);
};

static int refuse(struct message *message, int error, const char *why)
{
	message->why = why;
	return error;
}

static __printf(2, 3) int reply(struct message *message, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	message->reply_length += vscnprintf(message->reply + message->reply_length,
					    message->reply_room - message->reply_length, format,
					    arguments);
	va_end(arguments);
	return REPLIED;
}

static int run_set(struct message *message)
{
	struct odess_options changes = {};
	int error;

	error = odess_options_parse(&changes, message->words[0], message->words[1], &message->why);
	if (error)
		return error;
	/* The volume could not be started again. */
	if (!IS_ALIGNED(message->logical_bytes, odess_options_get(&changes, ODESS_OPT_SECTOR_SIZE)))
		return refuse(message, -EINVAL, "The volume's size is not a multiple of that");
	return odess_save_options(message->vol, &changes);
}

static int run_grow(struct message *message)
{
	return odess_grow(message->vol, message->logical_bytes, &message->why);
}

static int parse_job(struct message *message, struct odess_job *job)
{
	if (message->numbers[0] > U32_MAX)
		return refuse(message, -EINVAL, "There is no such phase");
	*job = (struct odess_job){ .phase = message->numbers[0], .position = message->numbers[1] };
	return 0;
}

static int reply_job(struct message *message, const struct odess_job *job)
{
	return reply(message, "%s %u %llu %u", job->finished ? "finished" : "running", job->phase,
		     job->position, job->permille);
}

static int run_scrub(struct message *message)
{
	struct odess_damage damage = {};
	struct odess_job job;
	unsigned int i;
	int error;

	error = parse_job(message, &job) ?: odess_scrub(message->vol, &job, &damage);
	if (error)
		return error;
	reply_job(message, &job);
	reply(message, " %u %u %u", damage.bad_copies, damage.lost_pages, damage.nr_ranges);
	for (i = 0; i < damage.nr_ranges; i++)
		reply(message, " %llu %llu", damage.ranges[i].offset, damage.ranges[i].bytes);
	return REPLIED;
}

static int run_compact(struct message *message)
{
	u64 level = message->numbers[2];
	struct odess_job job;
	int error;

	if (level > ODESS_ZSTD_MAX_LEVEL)
		return refuse(message, -EINVAL, "The level must be from 0 to 19");
	error = parse_job(message, &job) ?: odess_compact(message->vol, &job, level);
	return error ?: reply_job(message, &job);
}

static int check_range(struct message *message, u64 offset, u64 bytes)
{
	if (!IS_ALIGNED(offset | bytes, ODESS_BLOCK_SIZE))
		return refuse(message, -EINVAL, "Offsets and lengths must be multiples of 4096");
	if (offset > message->logical_bytes || bytes > message->logical_bytes - offset)
		return refuse(message, -EINVAL, "The range ends beyond the volume");
	return 0;
}

static int run_find_data(struct message *message)
{
	u64 offset = message->numbers[0], bytes = message->numbers[1];
	struct odess_range found;
	int error;

	error = check_range(message, offset, bytes);
	if (error)
		return error;
	error = odess_find_data(message->vol, offset, bytes, &found);
	return error ?: reply(message, "%llu %llu", found.bytes ? found.offset : 0, found.bytes);
}

static int run_clone(struct message *message)
{
	u64 from = message->numbers[0], to = message->numbers[1], bytes = message->numbers[2];
	int error;

	error = check_range(message, from, bytes) ?: check_range(message, to, bytes);
	if (error)
		return error;
	if (from < to + bytes && to < from + bytes)
		return refuse(message, -EINVAL, "The ranges overlap");
	bytes = min_t(u64, bytes, CLONE_STEP_BYTES);
	return odess_clone(message->vol, from, to, bytes) ?: reply(message, "%llu", bytes);
}

static const struct message_type message_types[] = {
	/* name, usage, arguments, numeric, writes */
	{ "set", "Usage: set <key> <value>", 2, false, true, run_set },
	{ "grow", "Usage: grow", 0, false, true, run_grow },
	{ "scrub", "Usage: scrub <phase> <position>", 2, true, false, run_scrub },
	{ "compact", "Usage: compact <phase> <position> <level>", 3, true, true, run_compact },
	{ "find_data", "Usage: find_data <offset> <length>", 2, true, false, run_find_data },
	{ "clone", "Usage: clone <from> <to> <length>", 3, true, true, run_clone },
};

static const struct message_type *find_type(const char *name)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(message_types); i++)
		if (!strcasecmp(name, message_types[i].name))
			return &message_types[i];
	return NULL;
}

static int run_if_resumed(struct odess_instance *instance, const struct message_type *type,
			  struct message *message)
{
	struct odess_info info;

	lockdep_assert_held(&instance->lock);
	if (!instance->table)
		return refuse(message, -EBUSY, "The device is suspended");
	if (type->writes && !instance->writable)
		return refuse(message, -EROFS, "The table is read-only");
	odess_get_info(instance->vol, &info);
	message->vol = instance->vol;
	message->logical_bytes = info.logical_bytes;
	return type->run(message);
}

static int dispatch(struct odess_instance *instance, struct message *message, unsigned int argc,
		    char **argv)
{
	const struct message_type *type = find_type(argv[0]);
	unsigned int i;
	int result;

	if (!type)
		return refuse(message, -EINVAL,
			      "Unknown message; try set, grow, scrub, compact, find_data or clone");
	if (argc - 1 != type->nr_arguments)
		return refuse(message, -EINVAL, type->usage);
	message->words = argv + 1;
	for (i = 0; type->numeric && i < type->nr_arguments; i++)
		if (kstrtou64(message->words[i], 10, &message->numbers[i]))
			return refuse(message, -EINVAL, "The arguments must be decimal numbers");

	result = mutex_lock_killable(&instance->lock);
	if (result)
		return result;
	result = run_if_resumed(instance, type, message);
	mutex_unlock(&instance->lock);
	return result;
}

int odess_message(struct dm_target *ti, unsigned int argc, char **argv, char *result,
		  unsigned int maxlen)
{
	struct message message = { .reply = result, .reply_room = maxlen };
	struct odess_target *target = ti->private;
	int error = dispatch(target->instance, &message, argc, argv);

	if (error < 0 && message.why)
		odess_log(DMERR, target->instance, "%s", message.why);
	else if (error < 0)
		odess_log(DMERR, target->instance, "Cannot %s (%pe)", argv[0], ERR_PTR(error));
	return error;
}
