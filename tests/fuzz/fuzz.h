/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Each target puts its input where the engine will take it for sound, with good checksums. Where
 * a volume is involved, the first byte of the input says how that is then used.
 */
#ifndef ODESS_FUZZ_H
#define ODESS_FUZZ_H

#include "../media/anatomy.h"

typedef void (*seed_fn)(const u8 *data, size_t bytes);

struct fuzz_target {
	const char *name;
	void (*run)(const u8 *data, size_t bytes);
	/* Calls @emit with inputs that are valid. */
	void (*make_seeds)(seed_fn emit);
};

extern const struct fuzz_target super_target, commit_target, page_target, frame_target;
extern const struct fuzz_target delta_target, options_target;
/* Ends with NULL. */
extern const struct fuzz_target *const fuzz_targets[];

enum use {
	USE_READ = 1,
	USE_SCRUB = 2,
	USE_CHECK = 4,
	USE_WRITE = 8,
	USE_CLEAN = 16,
	USE_REPAIR = 32,
	USE_ALL = 63,
};

/* A closed specimen that is the same at the start of each run. */
struct subject {
	struct specimen specimen;
	const struct anatomy *anatomy;
	u8 *original;
	/* For each segment, and each piece of that size before them. */
	bool changed[SPECIMEN_DEVICE_BYTES / ODESS_MIN_SEGMENT_BYTES];
};

/* Volumes opened, and those of them that took a write: how much of the input got how far. */
extern u64 volumes_opened, volumes_written;

struct subject *subject_get(bool crashed);
/* The bytes at @address, which the caller may change up to the end of their segment. */
u8 *subject_change(struct subject *subject, u64 address);
/* Opens the volume unless it is open, uses it, and closes it. */
void subject_use(struct subject *subject, u8 uses);

/* libFuzzer calls these. */
int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const u8 *data, size_t bytes);

/* Emits the bytes after each of a few choices of use. */
void emit_with_uses(seed_fn emit, u8 selector, const void *data, size_t bytes);

#endif
