/* SPDX-License-Identifier: GPL-2.0 */
/* One volume for cmocka tests, with a fake clock. Whatever returns nothing asserts success. */
#ifndef ODESS_SIM_RIG_H
#define ODESS_SIM_RIG_H

#include "../unit/unit.h"
#include "data.h"
#include "device.h"
#include "store/odess.h"

#define BLOCK ((u64)ODESS_BLOCK_SIZE)
#define COUNTER(name) rig_counter(ODESS_COUNTER_##name)
#define RIG_TEST(test) cmocka_unit_test_teardown(test, rig_teardown)

extern struct rig {
	struct odess_device *device;
	/* The same, unless it is too large to simulate. */
	struct sim_device *sim;
	struct odess_volume *vol;
	struct odess_options options;
	u64 now_ms;
	unsigned int wakes;
	unsigned int mode_changes;
} rig;

/* Content that can be made again. With one seed, CONTENT_SIMILAR resembles CONTENT_NOISE. */
struct source {
	enum content content;
	u64 seed;
	/* The end of each block is zeros. */
	unsigned int percent_zeros;
};

#define NOISE(seed) ((struct source){ CONTENT_NOISE, seed, 0 })
#define SIMILAR(seed) ((struct source){ CONTENT_SIMILAR, seed, 0 })
#define TEXT(seed) ((struct source){ CONTENT_TEXT, seed, 0 })
#define ZEROS ((struct source){ CONTENT_ZERO, 0, 0 })

/* Formats, opens and starts. A device below 256 MiB gets the smallest segments and caches. */
void rig_create(u64 device_bytes, u64 logical_bytes);
int rig_teardown(void **state);
int rig_try_open(const char **why);
void rig_start(void);
void rig_close(void);
/* Both end with a started volume that the checker has passed. */
void rig_restart(void);
void rig_crash(void);
void rig_check(void);

void rig_set(const char *key, const char *value);
u64 rig_counter(enum odess_counter counter);
/* Serves odess_maintain() for this long, or until it is idle, which it then returns. */
bool rig_wait(u64 ms);
void rig_settle(void);
void rig_compact(int zstd_level);

/* Returns the bytes written before the first error, and that in @error. */
u64 rig_try_put(u64 offset, u64 bytes, struct source source, int *error);
void rig_put(u64 offset, u64 bytes, struct source source);
/* Writes until ENOSPC, and returns how much went in. */
u64 rig_fill(u64 offset, struct source source);
void rig_expect(u64 offset, u64 bytes, struct source source);

#endif
