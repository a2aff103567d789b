// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <stdlib.h>

#include "../bench/clock.h"
#include "../unit/seeded.h"
#include "detectors.h"
#include "parts.h"

/* Too much for a branch predictor to learn. */
#define DATA_BYTES (24 << 20)
/* In a store, a chunk has just been hashed and so is in a cache. Batches are copied there. */
#define BATCH_BYTES (512 << 10)
#define ROUNDS 5

static const struct detector *const detectors[NR_DETECTORS] = {
	&n_transform, &finesse, &published_odess, &vector_odess, &default_odess,
};

static double time_batch(const struct detector *detector, const u8 *data, size_t chunk)
{
	static u8 batch[BATCH_BYTES] __aligned(BLOCK);
	u32 keys[FEATURES];
	double start;

	memcpy(batch, data, BATCH_BYTES);
	start = cpu_seconds();
	for (size_t at = 0; at < BATCH_BYTES; at += chunk)
		detector_keys(detector, batch + at, chunk, keys);
	return cpu_seconds() - start;
}

static int compare_doubles(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

/* The detectors take turns at each batch, so that they meet the same disturbances. */
static void report_workload(const char *name, const u8 *data, size_t chunk)
{
	double rounds[NR_DETECTORS][ROUNDS] = {}, median[NR_DETECTORS];

	for (int round = 0; round < ROUNDS; round++)
		for (size_t at = 0; at < DATA_BYTES; at += BATCH_BYTES)
			for (int i = 0; i < NR_DETECTORS; i++)
				rounds[i][round] += time_batch(detectors[i], data + at, chunk);
	for (int i = 0; i < NR_DETECTORS; i++) {
		qsort(rounds[i], ROUNDS, sizeof(double), compare_doubles);
		median[i] = rounds[i][ROUNDS / 2];
	}
	for (int i = 0; i < NR_DETECTORS; i++)
		printf("| %s, %zu KiB | %s | %.2f | %.0f | %.1f | %.1f | %.2f |\n", name,
		       chunk / 1024, detectors[i]->name, median[i] * 1e6 / (DATA_BYTES / chunk),
		       DATA_BYTES / MIB / median[i], median[N_TRANSFORM] / median[i],
		       median[FINESSE] / median[i], median[PUBLISHED] / median[i]);
}

void report_speed(const struct input *inputs, int count)
{
	u8 *data = reserve(DATA_BYTES);
	u64 seed = 1;

	start_table(
		"Feature speed", 2,
		"chunks | detector | µs a chunk | MiB/s | × N-Transform | × Finesse | × published");
	for (size_t chunk = BLOCK; chunk <= 2 * BLOCK; chunk *= 2) {
		sample_inputs(inputs, count, data, chunk, DATA_BYTES / chunk);
		report_workload("real", data, chunk);
		fill_random(&seed, data, DATA_BYTES);
		report_workload("random", data, chunk);
	}
	putchar('\n');
	release(data, DATA_BYTES);
}
