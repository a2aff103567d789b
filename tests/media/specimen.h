/* SPDX-License-Identifier: GPL-2.0 */
/* A small, seeded volume that has something of everything, and the content that it should have. */
#ifndef ODESS_SPECIMEN_H
#define ODESS_SPECIMEN_H

#include "../sim/data.h"
#include "../sim/device.h"
#include "store/format.h"

#define SPECIMEN_DEVICE_BYTES (16U << 20)
#define SPECIMEN_LOGICAL_BYTES (20ULL << 30)
/* The blocks in use, called slots, lie in runs that are under different pages of the map. */
#define SPECIMEN_RUNS 6U
#define SPECIMEN_RUN_SLOTS 96U
#define SPECIMEN_SLOTS (SPECIMEN_RUNS * SPECIMEN_RUN_SLOTS)

struct specimen {
	struct sim_device *sim;
	/* NULL while it is closed. */
	struct odess_volume *vol;
	u64 seed;
	u8 (*content)[ODESS_BLOCK_SIZE];
};

/* Ends the program, in any build. */
#define require(condition) \
	((condition) ? (void)0 : requirement_failed(__FILE__, __LINE__, #condition))
_Noreturn void requirement_failed(const char *file, int line, const char *condition);

/* The smallest caches, which open fastest. */
extern const struct odess_options specimen_options;

u64 slot_offset(unsigned int slot);

/* Makes the engine's random numbers repeatable, and stops its clock. */
void seed_engine(u64 seed);

/* With nothing on its device. */
void specimen_allocate(struct specimen *specimen, u64 seed);
/* Formatted and started, with the engine seeded. */
void specimen_format(struct specimen *specimen, u64 seed);
/* Closed. A crashed one has commits to replay, and a last one that vouches for all the others. */
void specimen_make(struct specimen *specimen, u64 seed, bool crashed);
/* Of a closed one. */
void specimen_copy(struct specimen *to, const struct specimen *from);
void specimen_free(struct specimen *specimen);

int specimen_open(struct specimen *specimen);
int specimen_start(struct specimen *specimen);
/* Without odess_stop() first, this is a crash in which nothing is torn. */
void specimen_close(struct specimen *specimen);

/* Within one run. The content follows only if it succeeds. */
int specimen_write(struct specimen *specimen, unsigned int slot, unsigned int count,
		   enum content content);
int specimen_discard(struct specimen *specimen, unsigned int slot, unsigned int count);
int specimen_compact(struct specimen *specimen);

#endif
