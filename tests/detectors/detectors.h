/* SPDX-License-Identifier: GPL-2.0 */
/* The resemblance detectors that are compared. */
#ifndef DETECTORS_H
#define DETECTORS_H

#include "reduce/features.h"

#define FEATURES ODESS_MAX_FEATURES
#define RABIN_WINDOW 48
#define GEAR_WINDOW 32
/* Published Odess samples 1 position in 2 ^ this. */
#define PUBLISHED_SAMPLING_BITS 7

struct detector {
	const char *name;
	/* The bytes that one hash covers. */
	unsigned int window;
	/* Sets the first @nr_features. False if the chunk has no sample. */
	bool (*features)(const struct detector *detector, const u8 *data, size_t bytes,
			 u64 features[FEATURES]);
	unsigned int nr_features;
	/* Features for each key. */
	unsigned int group;
	unsigned int sampling_bits;
	/* The sampling mask is the hash's lowest bits, which only the last few bytes reach. */
	bool low_mask;
};

extern const struct detector n_transform, finesse, published_odess, vector_odess, default_odess;
/* For the accuracy test and the variants only. */
extern const struct detector low_byte_odess, top_k, fixed_positions, binned_odess;

/* Random numbers for the baselines' Gear hash and for the chunker. */
extern u32 gear_table[256];

void detectors_init(void);
/* Fills all of @keys; 0 is no key. */
void detector_keys(const struct detector *detector, const u8 *data, size_t bytes,
		   u32 keys[FEATURES]);

/* The fingerprint of the last RABIN_WINDOW bytes, rolled over all of them. */
u64 rabin_of_last_window(const u8 *data, size_t bytes);
/* Irreducible, with x^64 implied. */
#define RABIN_POLYNOMIAL 0xad93d23594c935a9ULL

#endif
