// SPDX-License-Identifier: GPL-2.0
#include <stdarg.h>
#include <unistd.h>

#include "../../userspace/fsck/fsck.h"
#include "sim.h"
#include "store/format.h"

#define MAX_THREADS 40
/* For one cut, on a busy machine. */
#define WATCHDOG_SECONDS 300

atomic64_t sightings[NR_SIGHTS + 1];
atomic64_t fake_ms;
__thread enum sight doing = UNCOUNTED;

static u64 engine_seed;

void sim_fail(struct sim *sim, const char *format, ...)
{
	va_list arguments;

	flockfile(stdout);
	printf("not ok - %s, seed %llu, after %u cuts: ", sim->profile->name, sim->first_seed,
	       sim->cuts);
	va_start(arguments, format);
	vprintf(format, arguments);
	va_end(arguments);
	printf("\n");
	_exit(1);
}

bool sim_succeeded(struct sim *sim, int result, const char *call)
{
	if (result && (result != -EIO || !READ_ONCE(sim->is_cut)))
		sim_fail(sim, "%s: %s (%s)", call, strerror(-result),
			 odess_failure(sim->vol) ?: "not failed");
	return !result;
}

static u64 fake_now(void)
{
	return atomic64_read(&fake_ms);
}

static u64 fake_random(void)
{
	return next_random(&engine_seed);
}

static enum sight sight_of(const struct sim_request *request)
{
	const struct odess_disk_item *item = (const void *)request->data;

	if (request->op != ODESS_IO_WRITE)
		return request->op == ODESS_IO_DISCARD ? CUT_IN_PASSDOWN : UNCOUNTED;
	if (request->offset < ODESS_SEGMENTS_START)
		return CUT_IN_SUPERBLOCK;
	switch (item->type) {
	case ODESS_ITEM_COMMIT:
		return CUT_IN_COMMIT;
	case ODESS_ITEM_PAGE:
		return CUT_IN_CHECKPOINT;
	case ODESS_ITEM_FRAME:
		return CUT_IN_CLEANING;
	default:
		return UNCOUNTED;
	}
}

static void cut_now(struct sim *sim, u32 sights)
{
	for (unsigned int sight = 0; sight < NR_SIGHTS; sight++)
		atomic64_add(sights >> sight & 1, &sightings[sight]);
	sim->device->dead = true;
	sim->aiming = false;
	WRITE_ONCE(sim->is_cut, true);
}

/* Now and then a read fails, but not its retry. */
static bool read_fails(struct sim *sim)
{
	static __thread unsigned int since_failure;

	if (!sim->flaky_reads || ++since_failure < 64 || !one_in(&sim->device->seed, 256))
		return false;
	since_failure = 0;
	return true;
}

static bool is_change(enum sight sight)
{
	return sight == CUT_IN_WRITE || sight == CUT_IN_DISCARD || sight == CUT_IN_CLONE;
}

static int intercept(void *context, const struct sim_request *request)
{
	struct sim *sim = context;
	u32 sights = BIT(sight_of(request)) | BIT(doing);

	/* Most of these calls write nothing themselves, so their reads count too. */
	if (request->op == ODESS_IO_READ &&
	    !(sim->aiming && is_change(sim->aim) && doing == sim->aim))
		return read_fails(sim) ? -EIO : 0;

	sim->unflushed |= BIT(sight_of(request));
	sim->locked_on |= sim->aiming && sights & BIT(sim->aim);
	if (sim->aiming && sim->locked_on && !sim->countdown--) {
		cut_now(sim, sights | sim->unflushed);
		return -EIO;
	}
	if (request->op == ODESS_IO_FLUSH)
		sim->unflushed = 0;
	return 0;
}

static void take_aim(struct sim *sim, enum sight aim, unsigned int countdown)
{
	odess_lock(&sim->device->lock);
	sim->aim = aim;
	sim->countdown = countdown;
	sim->locked_on = false;
	sim->aiming = true;
	odess_unlock(&sim->device->lock);
}

static void cut_between_calls(struct sim *sim)
{
	odess_lock(&sim->device->lock);
	if (!sim->is_cut)
		cut_now(sim, BIT(CUT_BETWEEN_CALLS) | sim->unflushed);
	odess_unlock(&sim->device->lock);
}

static void *keep_calling(void *context)
{
	struct actor *actor = context;

	while (!READ_ONCE(actor->sim->is_cut))
		call_anything(actor);
	return NULL;
}

static void *keep_maintaining(void *context)
{
	struct actor *actor = context;

	while (!READ_ONCE(actor->sim->is_cut)) {
		call_maintain(actor);
		usleep(random_below(&actor->seed, 2000));
	}
	return NULL;
}

static void work_towards_cut(struct actor *actor)
{
	struct sim *sim = actor->sim;
	enum sight aim = random_below(&sim->seed, NR_AIMS);
	u64 calls = random_below(&sim->seed, 2 * sim->profile->calls_per_cut);
	u64 countdown = random_below(&sim->seed, 12);

	while (calls--)
		call_anything(actor);
	countdown >>= random_below(&sim->seed, 3);
	take_aim(sim, aim, is_change(aim) ? countdown / 4 : countdown);
	for (calls = is_change(aim) ? 80 : 12; calls && !READ_ONCE(sim->is_cut); calls--)
		call_towards(actor, aim);
	cut_between_calls(sim);
}

/* Half the time no thread does background work, on which progress must not depend. */
static void work_until_cut(struct actor *actors)
{
	struct sim *sim = actors->sim;
	unsigned int threads = sim->profile->threads;
	bool maintainer = one_in(&sim->seed, 2);

	for (unsigned int i = 1; i <= threads; i++)
		if (pthread_create(&actors[i].thread, NULL,
				   i == 1 && maintainer ? keep_maintaining : keep_calling,
				   &actors[i]))
			sim_fail(sim, "cannot create a thread");
	work_towards_cut(actors);
	for (unsigned int i = 1; i <= threads; i++)
		pthread_join(actors[i].thread, NULL);
}

static void open_volume(struct sim *sim)
{
	struct odess_options options;
	const char *why;

	choose_options(&sim->seed, &options);
	options.given |= BIT(ODESS_OPT_INDEX_SIZE) | BIT(ODESS_OPT_CACHE_SIZE);
	options.value[ODESS_OPT_INDEX_SIZE] = one_in(&sim->seed, 8) ? 512 * KIB : 64 * KIB;
	options.value[ODESS_OPT_CACHE_SIZE] = one_in(&sim->seed, 32) ? 16 * MIB : 64 * KIB;
	if (odess_open(&sim->device->device, &options, NULL, &sim->vol, &why))
		sim_fail(sim, "open: %s", why);
}

void sim_start(struct sim *sim)
{
	const char *why;
	int r;

	doing = CUT_IN_RECOVERY;
	r = odess_start(sim->vol, &why);
	doing = UNCOUNTED;
	if (sim_succeeded(sim, r, r ? why : "start"))
		model_settle(&sim->model);
}

void sim_check(struct sim *sim)
{
	struct fsck_report report = {};

	if (fsck_check(sim->vol, one_in(&sim->seed, 8) ? FSCK_DATA : FSCK_FRAMES, &report) ||
	    report.unreadable_blocks)
		sim_fail(sim, "the checker found %llu unreadable blocks and %llu problems: %s",
			 report.unreadable_blocks, report.problems, report.first_problem);
}

static void expect_hole(struct sim *sim, u64 offset, u64 end)
{
	struct odess_range found;

	if (odess_find_data(sim->vol, offset, end - offset, &found) || found.bytes)
		sim_fail(sim, "there is data at %llu, where none was written", found.offset);
}

static void note_counters(struct sim *sim)
{
	u64 values[ODESS_NR_COUNTERS];

	odess_read_counters(sim->vol, values);
	if (values[ODESS_COUNTER_checksum_errors])
		sim_fail(sim, "a cut was taken for damage");
	atomic64_add(!!values[ODESS_COUNTER_dedup_blocks], &sightings[SEEN_DUPLICATES]);
	atomic64_add(!!values[ODESS_COUNTER_delta_blocks], &sightings[SEEN_DELTAS]);
	atomic64_add(!!values[ODESS_COUNTER_pinned_bytes], &sightings[SEEN_PINNED_BASES]);
	atomic64_add(values[ODESS_COUNTER_free_bytes] < 2 * ODESS_BATCH_BYTES,
		     &sightings[CUT_WHILE_FULL]);
	atomic64_add(values[ODESS_COUNTER_table_cache_misses] * ODESS_PAGE_SIZE >
			     values[ODESS_COUNTER_cache_bytes],
		     &sightings[SEEN_CACHE_OUTGROWN]);
}

/* Returns how much of the model the volume turned out to cover. */
static u64 compare_everything(struct actor *actor)
{
	struct sim *sim = actor->sim;
	u64 region = sim->profile->region_bytes, reach = sim->reach;
	struct odess_info info;

	odess_get_info(sim->vol, &info);
	if (info.logical_bytes != logical_end(sim, reach))
		reach = sim->wanted_reach;
	if (info.logical_bytes != logical_end(sim, reach))
		sim_fail(sim, "the logical size is %llu", info.logical_bytes);

	read_and_adopt(actor, (struct span){ 0, reach }, sim->model.durable);
	for (u64 at = 0; at < reach; at += region)
		expect_hole(sim, at ? logical_end(sim, at) : 0, logical_offset(sim, at));
	note_counters(sim);
	return reach;
}

static bool superblocks_differ(const struct sim *sim)
{
	const u8 *image = sim->device->image;

	return memcmp(image + ODESS_SUPER_OFFSET(0), image + ODESS_SUPER_OFFSET(1),
		      ODESS_BLOCK_SIZE);
}

/* Either copy must be enough, at any moment when there are two. */
static void lose_a_superblock(struct sim *sim)
{
	struct odess_info info;
	const char *why;

	if (odess_probe(&sim->device->device, &info, &why) ||
	    info.good_superblocks < ODESS_NR_SUPERS)
		return;
	memset(sim->device->image + ODESS_SUPER_OFFSET(random_below(&sim->seed, ODESS_NR_SUPERS)),
	       0, ODESS_BLOCK_SIZE);
	atomic64_add(1, &sightings[SEEN_SUPERBLOCK_LOST]);
}

/* After a crash of the host alone, the device shows writes that a later cut can still take. */
static bool switch_on(struct sim *sim)
{
	bool kept_power = one_in(&sim->seed, 6);

	WRITE_ONCE(sim->is_cut, false);
	if (kept_power) {
		sim->device->dead = false;
		atomic64_add(1, &sightings[SEEN_CRASH_WITH_POWER]);
		return true;
	}
	sim_device_cut(sim->device);
	sim->unflushed = 0;
	if (one_in(&sim->seed, superblocks_differ(sim) ? 2 : 12))
		lose_a_superblock(sim);
	return false;
}

static void recover(struct actor *actor)
{
	struct sim *sim = actor->sim;
	u64 reach = 0;

	for (unsigned int in_a_row = 1; sim->is_cut; in_a_row++) {
		u64 writes = sim->device->requests[ODESS_IO_WRITE];
		bool kept_power;

		sim->cuts++;
		atomic64_add(in_a_row >= 3, &sightings[CUT_THIRD_IN_A_ROW]);
		odess_close(sim->vol);
		kept_power = switch_on(sim);
		open_volume(sim);
		reach = compare_everything(actor);
		sim_check(sim);
		if (sim->device->requests[ODESS_IO_WRITE] != writes)
			sim_fail(sim, "a volume was written to before it was started");
		if (!kept_power)
			model_settle(&sim->model);

		if (one_in(&sim->seed, 3))
			take_aim(sim, CUT_IN_RECOVERY, random_below(&sim->seed, 11));
		sim_start(sim);
		sim->aiming = false;
	}
	sim->reach = reach;
	sim->wanted_reach = reach;
}

static void lay_out(struct sim *sim)
{
	const struct profile *profile = sim->profile;
	u64 bytes = profile->region_bytes * profile->nr_regions;
	u64 room = profile->spread / profile->nr_regions / ODESS_BLOCK_SIZE;

	model_init(&sim->model, bytes);
	sim->first_offset = random_below(&sim->seed, 600) * ODESS_BLOCK_SIZE;
	sim->stride = profile->region_bytes +
		      (room / 2 + random_below(&sim->seed, room / 4 + 1)) * ODESS_BLOCK_SIZE;
	sim->reach = bytes -
		     random_below(&sim->seed, bytes / ODESS_SECTOR_SIZE / 4) * ODESS_SECTOR_SIZE;
	sim->wanted_reach = sim->reach;
}

static void make_volume(struct sim *sim)
{
	bool as_published = one_in(&sim->seed, 8);
	struct odess_info info = {
		.logical_bytes = logical_end(sim, sim->reach),
		.features = as_published ? 12 : 4,
		.group = as_published ? 4 : 1,
		.segment_bytes = ODESS_MIN_SEGMENT_BYTES,
	};
	unsigned int alignment = one_in(&sim->seed, 2) ? 512 : 4096;
	const char *why;

	sim->device = sim_device_create(sim->profile->device_bytes, sim->profile->max_device_bytes,
					alignment, next_random(&sim->seed));
	if (odess_format(&sim->device->device, &info, &why))
		sim_fail(sim, "format: %s", why);
	sim_device_cut(sim->device);
	sim->device->intercept = intercept;
	sim->device->context = sim;
	sim->flaky_reads = one_in(&sim->seed, 4);
}

void live(const struct profile *profile, u64 seed, unsigned int cuts)
{
	struct sim sim = {
		.profile = profile,
		.first_seed = seed,
		.seed = seed,
		.growing = PTHREAD_MUTEX_INITIALIZER,
	};
	struct actor actors[MAX_THREADS + 1];

	engine_seed = next_random(&sim.seed);
	odess_overrides.now_ms = fake_now;
	odess_overrides.random = fake_random;
	odess_overrides.cpu_count = profile->threads ? 2 : 1;
	for (unsigned int i = 0; i <= profile->threads; i++)
		actors[i] = (struct actor){
			.sim = &sim,
			.seed = next_random(&sim.seed),
			.buffer = must(malloc(MAX_WRITE_BYTES)),
		};

	alarm(WATCHDOG_SECONDS);
	lay_out(&sim);
	make_volume(&sim);
	open_volume(&sim);
	sim_start(&sim);
	fill_up(actors);
	while (sim.cuts < cuts) {
		alarm(WATCHDOG_SECONDS);
		sim.device->delays = profile->threads && !one_in(&sim.seed, 4) ? 300 : 0;
		work_until_cut(actors);
		sim.device->delays = 0;
		recover(actors);
	}

	odess_close(sim.vol);
	odess_device_close(&sim.device->device);
	model_destroy(&sim.model);
	for (unsigned int i = 0; i <= profile->threads; i++)
		free(actors[i].buffer);
}
