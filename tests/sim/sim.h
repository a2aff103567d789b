/* SPDX-License-Identifier: GPL-2.0 */
/* The life of one volume: random work, a power cut, recovery and a comparison, again and again. */
#ifndef ODESS_SIM_H
#define ODESS_SIM_H

#include "device.h"
#include "model.h"
#include "store/odess.h"

#define MAX_WRITE_BYTES (512 * KIB)

/* What was going on at a cut: a call, the writes that were not flushed, or both. */
enum sight {
	CUT_IN_WRITE,
	CUT_IN_FLUSH,
	CUT_IN_DISCARD,
	CUT_IN_CLONE,
	CUT_IN_GROWTH,
	CUT_IN_COMPACTION,
	CUT_IN_BACKGROUND,
	CUT_IN_STOP,
	CUT_IN_COMMIT,
	CUT_IN_CHECKPOINT,
	CUT_IN_SUPERBLOCK,
	CUT_IN_CLEANING,
	CUT_IN_PASSDOWN,
	NR_AIMS,
	CUT_IN_RECOVERY = NR_AIMS,
	CUT_THIRD_IN_A_ROW,
	CUT_BETWEEN_CALLS,
	CUT_WHILE_FULL,
	/* Other things that a run must come across to mean anything. */
	SEEN_CRASH_WITH_POWER,
	SEEN_SUPERBLOCK_LOST,
	SEEN_NO_SPACE,
	SEEN_DUPLICATES,
	SEEN_DELTAS,
	SEEN_PINNED_BASES,
	SEEN_CACHE_OUTGROWN,
	NR_SIGHTS,
	UNCOUNTED = NR_SIGHTS
};

/* The model covers equal regions of the volume. Nothing else is ever written. */
struct profile {
	const char *name;
	u64 device_bytes;
	u64 max_device_bytes;
	u64 region_bytes;
	u32 nr_regions;
	/* The regions are spread over this much. */
	u64 spread;
	u64 max_write;
	/* The most that one run of writes covers. */
	u64 max_burst;
	/* In addition to its share of the mix. */
	unsigned int percent_noise;
	unsigned int calls_per_cut;
	unsigned int cuts_per_life;
	/* 0: all is done by the main thread, and a seed always gives the same run. */
	unsigned int threads;
};

struct sim {
	const struct profile *profile;
	u64 first_seed;
	u64 seed;
	struct sim_device *device;
	struct odess_volume *vol;
	struct model model;
	u64 first_offset;
	u64 stride;
	/* How much of the model lies within the logical size, and will if growth succeeds. */
	u64 reach;
	u64 wanted_reach;
	pthread_mutex_t growing;

	/* Under the device's lock: the cut comes @countdown requests after one that fits @aim. */
	enum sight aim;
	bool aiming;
	bool locked_on;
	unsigned int countdown;
	u32 unflushed;
	bool flaky_reads;
	bool is_cut;
	unsigned int cuts;
};

/* One thread's state. */
struct actor {
	struct sim *sim;
	u64 seed;
	u8 *buffer;
	pthread_t thread;
};

extern atomic64_t sightings[NR_SIGHTS + 1];
extern atomic64_t fake_ms;
/* The call that this thread is in. */
extern __thread enum sight doing;

/* life.c */
void live(const struct profile *profile, u64 seed, unsigned int cuts);
void __printf(2, 3) __attribute__((noreturn)) sim_fail(struct sim *sim, const char *format, ...);
/* True for success. Anything but that, or -EIO after the cut, ends the program. */
bool sim_succeeded(struct sim *sim, int result, const char *call);
void sim_start(struct sim *sim);
void sim_check(struct sim *sim);

/* recycle.c, with the names that the linker gives */
void *__real_odess_alloc(size_t bytes);
void __real_odess_free(void *memory);
void *__wrap_odess_alloc(size_t bytes);
void __wrap_odess_free(void *memory);

/* calls.c */
u64 logical_offset(const struct sim *sim, u64 at);
u64 logical_end(const struct sim *sim, u64 end);
/* Reads, compares with all values @since, and makes what it read the model's present. */
void read_and_adopt(struct actor *actor, struct span span, u64 since);
void choose_options(u64 *seed, struct odess_options *options);
void call_anything(struct actor *actor);
void call_towards(struct actor *actor, enum sight aim);
void call_maintain(struct actor *actor);
void fill_up(struct actor *actor);

#endif
