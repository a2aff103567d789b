// SPDX-License-Identifier: GPL-2.0
#include "specimen.h"
#include "store/volume.h"

const struct odess_options specimen_options = {
	.given = BIT(ODESS_OPT_INDEX_SIZE) | BIT(ODESS_OPT_CACHE_SIZE),
	.value = { [ODESS_OPT_INDEX_SIZE] = 256 << 10, [ODESS_OPT_CACHE_SIZE] = 1 << 20 },
};

static u64 engine_seed;

void requirement_failed(const char *file, int line, const char *condition)
{
	fprintf(stderr, "%s:%d: not true: %s\n", file, line, condition);
	abort();
}

static u64 engine_random(void)
{
	return next_random(&engine_seed);
}

static u64 stopped_clock(void)
{
	return 1;
}

void seed_engine(u64 seed)
{
	engine_seed = seed;
	odess_overrides.random = engine_random;
	odess_overrides.now_ms = stopped_clock;
	odess_overrides.cpu_count = 1;
}

u64 slot_offset(unsigned int slot)
{
	static const u64 starts[SPECIMEN_RUNS] = {
		0,	    (2 << 20) - ODESS_BATCH_BYTES,
		8 << 20,    200 << 20,
		9ULL << 30, SPECIMEN_LOGICAL_BYTES - SPECIMEN_RUN_SLOTS * ODESS_BLOCK_SIZE,
	};

	return starts[slot / SPECIMEN_RUN_SLOTS] + slot % SPECIMEN_RUN_SLOTS * ODESS_BLOCK_SIZE;
}

void specimen_allocate(struct specimen *specimen, u64 seed)
{
	*specimen = (struct specimen){
		.sim = sim_device_create(SPECIMEN_DEVICE_BYTES, 2 * SPECIMEN_DEVICE_BYTES, 512,
					 seed),
		.content = must(calloc(SPECIMEN_SLOTS, ODESS_BLOCK_SIZE)),
		.seed = seed,
	};
}

void specimen_copy(struct specimen *to, const struct specimen *from)
{
	static const u8 zeros[ODESS_BLOCK_SIZE];

	specimen_allocate(to, from->seed);
	memcpy(to->content, from->content, SPECIMEN_SLOTS * ODESS_BLOCK_SIZE);
	/* Most of it was never written, and costs nothing as long as that stays so. */
	for (u64 at = 0; at < SPECIMEN_DEVICE_BYTES; at += sizeof(zeros)) {
		if (memcmp(from->sim->image + at, zeros, sizeof(zeros)))
			memcpy(to->sim->image + at, from->sim->image + at, sizeof(zeros));
	}
}

void specimen_free(struct specimen *specimen)
{
	specimen_close(specimen);
	odess_device_close(&specimen->sim->device);
	free(specimen->content);
}

int specimen_open(struct specimen *specimen)
{
	const char *why;

	return odess_open(&specimen->sim->device, &specimen_options, NULL, &specimen->vol, &why);
}

int specimen_start(struct specimen *specimen)
{
	const char *why;

	return (specimen->vol ? 0 : specimen_open(specimen)) ?: odess_start(specimen->vol, &why);
}

void specimen_close(struct specimen *specimen)
{
	if (specimen->vol)
		odess_close(specimen->vol);
	specimen->vol = NULL;
}

void specimen_format(struct specimen *specimen, u64 seed)
{
	struct odess_info info = {
		.label = "specimen",
		.logical_bytes = SPECIMEN_LOGICAL_BYTES,
		.features = 4,
		.group = 1,
		.segment_bytes = ODESS_MIN_SEGMENT_BYTES,
	};
	const char *why;

	seed_engine(seed);
	specimen_allocate(specimen, seed);
	fill_random(&specimen->seed, info.uuid, sizeof(info.uuid));
	require(!odess_format(&specimen->sim->device, &info, &why));
	require(!specimen_start(specimen));
}

int specimen_write(struct specimen *specimen, unsigned int slot, unsigned int count,
		   enum content content)
{
	size_t bytes = count * ODESS_BLOCK_SIZE;
	u8 *data = must(malloc(bytes));
	int error;

	/* Copies are made of the first run, which stays mostly text. */
	fill_content(&specimen->seed, content, data, bytes, specimen->content[0],
		     SPECIMEN_RUN_SLOTS * ODESS_BLOCK_SIZE, 0);
	error = odess_pwrite(specimen->vol, data, bytes, slot_offset(slot));
	if (!error)
		memcpy(specimen->content[slot], data, bytes);
	free(data);
	return error;
}

int specimen_discard(struct specimen *specimen, unsigned int slot, unsigned int count)
{
	int error = odess_discard(specimen->vol, slot_offset(slot), count * ODESS_BLOCK_SIZE);

	if (!error)
		memset(specimen->content[slot], 0, count * ODESS_BLOCK_SIZE);
	return error;
}

int specimen_compact(struct specimen *specimen)
{
	struct odess_job job = {};
	int error = 0;

	while (!error && !job.finished)
		error = odess_compact(specimen->vol, &job, 0);
	return error;
}

static void use_codec(struct specimen *specimen, const char *name)
{
	struct odess_options options = specimen_options;
	const char *why;

	require(!odess_options_parse(&options, "compression", name, &why));
	odess_configure(specimen->vol, &options);
}

/* Every kind of content with every codec, in turn, over the slots from @slot to @end. */
static void write_medley(struct specimen *specimen, unsigned int slot, unsigned int end)
{
	static const char *const codecs[] = { "zstd", "lz4", "none", "zstd-9", "zstd" };

	for (unsigned int n = 0; slot < end; n++, slot += 8) {
		enum content content = n % NR_CONTENTS;

		use_codec(specimen, codecs[n % ARRAY_SIZE(codecs)]);
		require(!specimen_write(specimen, slot, content == CONTENT_NOISE ? 1 : 8, content));
		if (n % 2)
			require(!odess_flush(specimen->vol));
	}
}

void specimen_make(struct specimen *specimen, u64 seed, bool crashed)
{
	const unsigned int run = SPECIMEN_RUN_SLOTS;

	specimen_format(specimen, seed);
	require(!specimen_write(specimen, 0, run, CONTENT_TEXT));
	write_medley(specimen, run, SPECIMEN_SLOTS);
	write_medley(specimen, 2 * run, 4 * run);
	require(!specimen_compact(specimen));
	require(atomic64_read(&specimen->vol->events[ODESS_COUNTER_cleaner_moved_bytes]));
	require(atomic64_read(&specimen->vol->events[ODESS_COUNTER_cleaned_segments]));
	require(!specimen_discard(specimen, 8, 8));
	require(!odess_stop(specimen->vol));

	require(!specimen_start(specimen));
	write_medley(specimen, 3 * run + run / 2, 5 * run + run / 2);
	require(!specimen_discard(specimen, run + 4, 24));
	require(!specimen_write(specimen, run - 8, 8, CONTENT_TEXT));
	require(!odess_flush(specimen->vol));
	/* This commit vouches for the others. It only unmaps zeros, so it can rot unseen. */
	require(!specimen_discard(specimen, 2 * run, 1));
	require(!odess_flush(specimen->vol));
	if (!crashed)
		require(!odess_stop(specimen->vol));
	specimen_close(specimen);
}
