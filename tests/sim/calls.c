// SPDX-License-Identifier: GPL-2.0
/* All that a user of the engine can do, at random and mirrored in the model. */
#include "sim.h"

#define SECTOR ODESS_SECTOR_SIZE
#define BLOCK ODESS_BLOCK_SIZE
#define MAX_IDLE_STEPS 5000
#define MAX_JOB_STEPS 5000

u64 logical_offset(const struct sim *sim, u64 at)
{
	u64 region = sim->profile->region_bytes;

	return sim->first_offset + at / region * sim->stride + at % region;
}

u64 logical_end(const struct sim *sim, u64 end)
{
	return logical_offset(sim, end - 1) + 1;
}

static u64 logical_length(const struct sim *sim, struct span span)
{
	return logical_end(sim, span.at + span.bytes) - logical_offset(sim, span.at);
}

static u64 reach(struct sim *sim)
{
	return __atomic_load_n(&sim->reach, __ATOMIC_ACQUIRE);
}

static struct span within_region(const struct sim *sim, struct span span)
{
	u64 region = sim->profile->region_bytes;

	span.bytes = min(span.bytes, region - span.at % region);
	return span;
}

/* Short ones are as likely as long ones. */
static struct span random_span(struct actor *actor, u64 unit, u64 longest)
{
	u64 units = reach(actor->sim) / unit, first = random_below(&actor->seed, units);
	u64 limit = max(longest / unit, 1ULL);
	u64 count = random_below(&actor->seed, limit) >> random_below(&actor->seed, fls64(limit));

	return (struct span){ first * unit, min(count + 1, units - first) * unit };
}

static u64 random_unit(struct actor *actor)
{
	return actor->sim->profile->max_write < BLOCK || one_in(&actor->seed, 3) ? SECTOR : BLOCK;
}

static void compare(struct sim *sim, struct span span, const u8 *data, u64 since)
{
	s64 wrong = model_refute(&sim->model, span, data, since);

	if (wrong >= 0)
		sim_fail(sim, "the sector at %llu holds a wrong value", logical_offset(sim, wrong));
}

static bool read_and_compare(struct actor *actor, struct span span, u64 since)
{
	struct sim *sim = actor->sim;
	int r = odess_pread(sim->vol, actor->buffer, span.bytes, logical_offset(sim, span.at));

	if (!sim_succeeded(sim, r, "read"))
		return false;
	compare(sim, span, actor->buffer, since);
	return true;
}

void read_and_adopt(struct actor *actor, struct span span, u64 since)
{
	struct sim *sim = actor->sim;
	struct span piece;

	for (; span.bytes; span.at += piece.bytes, span.bytes -= piece.bytes) {
		piece = within_region(sim, span);
		piece.bytes = min(piece.bytes, MAX_WRITE_BYTES);
		if (!read_and_compare(actor, piece, since))
			return;
		model_begin(&sim->model, piece, actor->buffer);
		model_end(&sim->model, piece);
	}
}

static void call_read(struct actor *actor)
{
	struct span span = random_span(actor, random_unit(actor), MAX_WRITE_BYTES);

	read_and_compare(actor, within_region(actor->sim, span), model_time(&actor->sim->model));
}

struct scatter {
	u64 blocks[ODESS_BATCH_BLOCKS];
	unsigned int count;
	u8 *buffer;
};

static void copy_scattered(void *context, u64 offset, void *buffer, size_t bytes)
{
	const struct scatter *scatter = context;

	for (unsigned int i = 0; i < scatter->count; i++)
		if (scatter->blocks[i] * BLOCK == offset)
			memcpy(scatter->buffer + i * BLOCK, buffer, bytes);
}

static void call_read_scattered(struct actor *actor)
{
	struct sim *sim = actor->sim;
	struct scatter scatter = {
		.count = 1 + random_below(&actor->seed, ODESS_BATCH_BLOCKS),
		.buffer = actor->buffer,
	};
	struct span spans[ODESS_BATCH_BLOCKS];
	u64 since = model_time(&sim->model);
	int r;

	for (unsigned int i = 0; i < scatter.count; i++) {
		spans[i] = random_span(actor, BLOCK, BLOCK);
		scatter.blocks[i] = logical_offset(sim, spans[i].at) / BLOCK;
	}
	r = odess_read_scattered(sim->vol, scatter.blocks, scatter.count, copy_scattered, &scatter);
	if (!sim_succeeded(sim, r, "scattered read"))
		return;
	for (unsigned int i = 0; i < scatter.count; i++)
		compare(sim, spans[i], scatter.buffer + i * BLOCK, since);
}

static void expect_full(struct sim *sim)
{
	u64 counters[ODESS_NR_COUNTERS];

	atomic64_add(1, &sightings[SEEN_NO_SPACE]);
	odess_read_counters(sim->vol, counters);
	if (!sim->profile->threads && counters[ODESS_COUNTER_free_bytes] > 2 * ODESS_BATCH_BYTES)
		sim_fail(sim, "ENOSPC with %llu bytes free", counters[ODESS_COUNTER_free_bytes]);
}

/* A change that was refused may have been made in part. */
static bool end_change(struct actor *actor, struct span span, int result, const char *call)
{
	struct sim *sim = actor->sim;

	doing = UNCOUNTED;
	if (result == -ENOSPC) {
		expect_full(sim);
		read_and_adopt(actor, span, model_time(&sim->model));
	} else if (sim_succeeded(sim, result, call)) {
		model_end(&sim->model, span);
	}
	model_unclaim(&sim->model, span);
	return !result;
}

static bool write_span(struct actor *actor, struct span span, enum content content)
{
	struct sim *sim = actor->sim;
	int r;

	if (!model_claim(&sim->model, span))
		return true;
	model_invent(&sim->model, &actor->seed, content, span, actor->buffer);
	model_begin(&sim->model, span, actor->buffer);
	doing = CUT_IN_WRITE;
	r = odess_pwrite(sim->vol, actor->buffer, span.bytes, logical_offset(sim, span.at));
	return end_change(actor, span, r, "write");
}

static enum content random_content(struct actor *actor)
{
	if (random_below(&actor->seed, 100) < actor->sim->profile->percent_noise)
		return CONTENT_NOISE;
	return random_below(&actor->seed, NR_CONTENTS);
}

static void call_write(struct actor *actor)
{
	struct span span = random_span(actor, random_unit(actor), actor->sim->profile->max_write);

	write_span(actor, within_region(actor->sim, span), random_content(actor));
}

static void write_in_order(struct actor *actor, struct span span)
{
	struct span piece;

	for (; span.bytes; span.at += piece.bytes, span.bytes -= piece.bytes) {
		piece = within_region(actor->sim, span);
		piece.bytes = min(piece.bytes, actor->sim->profile->max_write);
		if (!write_span(actor, piece, random_content(actor)))
			return;
	}
}

static void call_burst(struct actor *actor)
{
	write_in_order(actor, random_span(actor, BLOCK, actor->sim->profile->max_burst));
}

void fill_up(struct actor *actor)
{
	write_in_order(actor, (struct span){ 0, reach(actor->sim) });
}

static void call_discard(struct actor *actor)
{
	struct sim *sim = actor->sim;
	u64 longest = one_in(&actor->seed, 16) ? sim->model.bytes : sim->profile->max_write;
	struct span span = random_span(actor, random_unit(actor), longest);
	int r;

	if (!model_claim(&sim->model, span))
		return;
	model_begin(&sim->model, span, NULL);
	doing = CUT_IN_DISCARD;
	r = odess_discard(sim->vol, logical_offset(sim, span.at), logical_length(sim, span));
	if (r == -ENOSPC && !((span.at | span.bytes) % BLOCK))
		sim_fail(sim, "a discard of whole blocks was refused for want of space");
	end_change(actor, span, r, "discard");
}

static void clone_span(struct actor *actor, struct span from, struct span to)
{
	struct sim *sim = actor->sim;
	int r;

	if (!model_claim(&sim->model, to))
		return;
	model_begin(&sim->model, to, sim->model.data + from.at);
	doing = CUT_IN_CLONE;
	r = odess_clone(sim->vol, logical_offset(sim, from.at), logical_offset(sim, to.at),
			logical_length(sim, from));
	end_change(actor, to, r, "clone");
}

/* Either from one region to another, or over several and the holes between them. */
static void call_clone(struct actor *actor)
{
	struct sim *sim = actor->sim;
	u64 region = sim->profile->region_bytes;
	struct span from = random_span(actor, BLOCK, sim->profile->max_burst);
	struct span to = { random_span(actor, BLOCK, BLOCK).at, from.bytes };

	if (one_in(&actor->seed, 2))
		to.at += from.at % region - to.at % region;
	else
		to.bytes = min(within_region(sim, from).bytes, within_region(sim, to).bytes);
	from.bytes = to.bytes;
	if (to.at + to.bytes > reach(sim) || !model_claim(&sim->model, from))
		return;
	/* A source that a failed write has touched is no longer known. */
	if (!READ_ONCE(sim->is_cut))
		clone_span(actor, from, to);
	model_unclaim(&sim->model, from);
}

static void call_flush(struct actor *actor)
{
	struct sim *sim = actor->sim;
	u64 time = model_time(&sim->model);

	doing = CUT_IN_FLUSH;
	if (sim_succeeded(sim, odess_flush(sim->vol), "flush"))
		model_flushed(&sim->model, time);
}

/* A volume that wants no more calls has made all durable. */
static u32 maintain_once(struct sim *sim)
{
	u64 time = model_time(&sim->model);
	u32 delay;

	doing = CUT_IN_BACKGROUND;
	delay = odess_maintain(sim->vol);
	if (delay != ODESS_IDLE)
		atomic64_add(delay, &fake_ms);
	else if (odess_mode(sim->vol) != ODESS_MODE_FAILED)
		model_flushed(&sim->model, time);
	return delay;
}

void call_maintain(struct actor *actor)
{
	if (one_in(&actor->seed, 4))
		atomic64_add(random_below(&actor->seed, 40000), &fake_ms);
	for (u64 steps = 1 + random_below(&actor->seed, 3); steps; steps--)
		maintain_once(actor->sim);
}

static void call_idle(struct actor *actor)
{
	for (unsigned int steps = 0; maintain_once(actor->sim) != ODESS_IDLE; steps++) {
		if (actor->sim->profile->threads && steps > 8)
			return;
		if (steps == MAX_IDLE_STEPS)
			sim_fail(actor->sim, "background work never ends");
	}
}

static void choose(u64 *seed, struct odess_options *options, enum odess_option option, u64 value)
{
	if (!one_in(seed, 6))
		return;
	options->given |= BIT(option);
	options->value[option] = value;
}

void choose_options(u64 *seed, struct odess_options *options)
{
	static const u16 codecs[] = { ODESS_COMPRESS_NONE, ODESS_COMPRESS_LZ4,
				      ODESS_COMPRESS_ZSTD + 1, ODESS_COMPRESS_ZSTD + 3 };

	*options = (struct odess_options){};
	choose(seed, options, ODESS_OPT_ZERO, one_in(seed, 2));
	choose(seed, options, ODESS_OPT_DEDUP, one_in(seed, 2));
	choose(seed, options, ODESS_OPT_DELTA, one_in(seed, 2));
	choose(seed, options, ODESS_OPT_DISCARD_PASSDOWN, one_in(seed, 2));
	choose(seed, options, ODESS_OPT_COMPRESSION, codecs[random_below(seed, 4)]);
}

static void call_options(struct actor *actor)
{
	struct sim *sim = actor->sim;
	struct odess_options options;

	choose_options(&actor->seed, &options);
	if (one_in(&actor->seed, 4))
		sim_succeeded(sim, odess_save_options(sim->vol, &options), "saving options");
	else
		odess_configure(sim->vol, &options);
}

static void call_grow(struct actor *actor)
{
	struct sim *sim = actor->sim;
	struct odess_device *device = &sim->device->device;
	u64 more_device = random_below(&actor->seed, 100) * BLOCK;
	u64 more = random_below(&actor->seed, sim->model.bytes / SECTOR / 16 + 2) * SECTOR;
	const char *why;
	int r;

	if (pthread_mutex_trylock(&sim->growing))
		return;
	if (sim->wanted_reach == sim->reach) {
		WRITE_ONCE(device->bytes, min(device->bytes + more_device, sim->device->max_bytes));
		sim->wanted_reach = min(sim->reach + more, sim->model.bytes);
		doing = CUT_IN_GROWTH;
		r = odess_grow(sim->vol, logical_end(sim, sim->wanted_reach), &why);
		if (sim_succeeded(sim, r, "growth"))
			__atomic_store_n(&sim->reach, sim->wanted_reach, __ATOMIC_RELEASE);
	}
	pthread_mutex_unlock(&sim->growing);
}

/* Jobs may be abandoned, and other work may come between their steps. */
static bool job_goes_on(struct actor *actor, const struct odess_job *job, unsigned int steps)
{
	if (steps == MAX_JOB_STEPS)
		sim_fail(actor->sim, "a job never ends");
	if (one_in(&actor->seed, 4))
		call_write(actor);
	return !job->finished && !one_in(&actor->seed, 32);
}

static void call_compact(struct actor *actor)
{
	int level = one_in(&actor->seed, 4) ? 1 + random_below(&actor->seed, 4) : 0;
	struct odess_job job = {};
	unsigned int steps = 0;

	do {
		doing = CUT_IN_COMPACTION;
		if (!sim_succeeded(actor->sim, odess_compact(actor->sim->vol, &job, level),
				   "compaction"))
			return;
	} while (job_goes_on(actor, &job, steps++));
}

static void call_scrub(struct actor *actor)
{
	struct sim *sim = actor->sim;
	struct odess_damage damage;
	struct odess_job job = {};
	unsigned int steps = 0;

	do {
		int r = odess_scrub(sim->vol, &job, &damage);
		bool found = damage.nr_ranges || damage.bad_copies || damage.lost_pages;

		if (!sim_succeeded(sim, found ? -EIO : r, "scrub"))
			return;
	} while (job_goes_on(actor, &job, steps++));
}

static void call_restart(struct actor *actor)
{
	struct sim *sim = actor->sim;

	if (sim->profile->threads)
		return;
	doing = CUT_IN_STOP;
	if (!sim_succeeded(sim, odess_stop(sim->vol), "stop"))
		return;
	model_settle(&sim->model);
	if (one_in(&actor->seed, 4))
		sim_check(sim);
	sim_start(sim);
}

static const struct {
	void (*call)(struct actor *actor);
	unsigned int weight;
	/* The aims that it serves. */
	u32 aims;
} calls[] = {
	{ call_write, 200, BIT(CUT_IN_WRITE) | BIT(CUT_IN_COMMIT) },
	{ call_burst, 8, BIT(CUT_IN_WRITE) },
	{ call_read, 20, 0 },
	{ call_read_scattered, 6, 0 },
	{ call_discard, 24, BIT(CUT_IN_DISCARD) },
	{ call_clone, 20, BIT(CUT_IN_CLONE) },
	{ call_flush, 40, BIT(CUT_IN_FLUSH) | BIT(CUT_IN_COMMIT) },
	{ call_maintain, 24, BIT(CUT_IN_BACKGROUND) },
	{ call_idle, 4, ~0U << CUT_IN_CHECKPOINT },
	{ call_options, 6, 0 },
	{ call_grow, 2, BIT(CUT_IN_GROWTH) },
	{ call_compact, 1, BIT(CUT_IN_COMPACTION) | BIT(CUT_IN_CLEANING) },
	{ call_scrub, 1, 0 },
	{ call_restart, 2, BIT(CUT_IN_STOP) },
};

static void call_one_of(struct actor *actor, u32 aims)
{
	unsigned int total = 0, chosen = 0;

	for (unsigned int i = 0; i < ARRAY_SIZE(calls); i++) {
		if (aims && !(calls[i].aims & aims))
			continue;
		total += calls[i].weight;
		if (random_below(&actor->seed, total) < calls[i].weight)
			chosen = i;
	}
	calls[chosen].call(actor);
	doing = UNCOUNTED;
}

void call_anything(struct actor *actor)
{
	call_one_of(actor, 0);
}

void call_towards(struct actor *actor, enum sight aim)
{
	call_one_of(actor, one_in(&actor->seed, 4) ? 0 : BIT(aim));
}
