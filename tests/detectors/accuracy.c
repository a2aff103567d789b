// SPDX-License-Identifier: GPL-2.0
/*
 * A detector estimates the similarity of two chunks as the share of their features that are equal.
 * The truth is the resemblance of their sets of windows: those in both, over those in either.
 */
#include <math.h>
#include <stdio.h>

#include "../unit/seeded.h"
#include "detectors.h"
#include "parts.h"
#include "reduce/sample.h"

#define PAIRS 6000
#define MAX_BYTES (2 * BLOCK)
#define MAX_EDITS 16
#define SET_SLOTS (8 * MAX_BYTES)

enum edit {
	REPLACE,
	INSERT,
	DELETE,
	NR_EDITS
};

struct pair {
	const u8 *original;
	u8 edited[2 * MAX_BYTES];
	size_t edited_bytes;
	/* Of windows of the two widths, and of single bytes by their origin. */
	double narrow_truth, wide_truth, byte_truth;
};

struct workload {
	size_t bytes;
	u8 originals[PAIRS * MAX_BYTES];
	struct pair pairs[PAIRS];
};

struct errors {
	double mean, deviation;
	double mean_against_bytes;
	/* The share of the original chunks. */
	double unsampled;
};

/* Each edit lies in a part of the chunk of its own, and takes up to half of that. */
static void edit_chunk(u64 *seed, struct pair *pair, size_t bytes, bool shifts)
{
	size_t edits = 1 + random_below(seed, MAX_EDITS), part = bytes / edits;
	size_t longest = 1 + random_below(seed, part / 2), from = 0, kept = bytes;
	u8 *to = pair->edited;

	for (size_t i = 0; i < edits; i++) {
		enum edit edit = shifts ? random_below(seed, NR_EDITS) : REPLACE;
		size_t length = 1 + random_below(seed, longest);
		size_t at = i * part + random_below(seed, part - length);

		to = mempcpy(to, pair->original + from, at - from);
		from = at;
		if (edit != DELETE) {
			fill_random(seed, to, length);
			to += length;
		}
		if (edit != INSERT) {
			from += length;
			kept -= length;
		}
	}
	to = mempcpy(to, pair->original + from, bytes - from);
	pair->edited_bytes = to - pair->edited;
	pair->byte_truth = (double)kept / (bytes + pair->edited_bytes - kept);
}

/* The two low bits of a slot say which chunks hold the window that the others identify. */
static double resemblance(const struct pair *pair, size_t bytes, size_t window)
{
	static u64 set[SET_SLOTS];
	const u8 *chunks[2] = { pair->original, pair->edited };
	const size_t lengths[2] = { bytes, pair->edited_bytes };
	unsigned int either = 0, both = 0;

	memset(set, 0, sizeof(set));
	for (int side = 0; side < 2; side++) {
		for (size_t at = 0; at + window <= lengths[side]; at++) {
			u64 hash = xxh64(chunks[side] + at, window, 0) >> 2;
			size_t slot = hash % SET_SLOTS;

			while (set[slot] && set[slot] >> 2 != hash)
				slot = (slot + 1) % SET_SLOTS;
			either += !set[slot];
			both += side && (set[slot] & 3) == 1;
			set[slot] |= hash << 2 | 1 << side;
		}
	}
	return (double)both / either;
}

static void make_pairs(struct workload *workload, bool shifts)
{
	u64 seed = 2;

	static_assert(ODESS_WINDOW == RABIN_WINDOW || ODESS_WINDOW == GEAR_WINDOW);
	for (int i = 0; i < PAIRS; i++) {
		struct pair *pair = &workload->pairs[i];

		pair->original = workload->originals + i * workload->bytes;
		edit_chunk(&seed, pair, workload->bytes, shifts);
		pair->narrow_truth = resemblance(pair, workload->bytes, GEAR_WINDOW);
		pair->wide_truth = resemblance(pair, workload->bytes, RABIN_WINDOW);
	}
}

static struct errors measure(const struct detector *detector, const struct workload *workload)
{
	struct errors errors = {};
	double squares = 0;

	for (const struct pair *pair = workload->pairs; pair < workload->pairs + PAIRS; pair++) {
		u64 before[FEATURES], after[FEATURES];
		double estimate = 0, error;

		if (!detector->features(detector, pair->original, workload->bytes, before))
			errors.unsampled += 1.0 / PAIRS;
		else if (detector->features(detector, pair->edited, pair->edited_bytes, after))
			for (unsigned int i = 0; i < detector->nr_features; i++)
				estimate += (double)(before[i] == after[i]) / detector->nr_features;

		error = estimate -
			(detector->window == RABIN_WINDOW ? pair->wide_truth : pair->narrow_truth);
		errors.mean += error / PAIRS;
		squares += error * error / PAIRS;
		errors.mean_against_bytes += (estimate - pair->byte_truth) / PAIRS;
	}
	errors.deviation = sqrt(squares - errors.mean * errors.mean);
	return errors;
}

enum {
	IN_PLACE,
	SHIFTED,
	REAL,
	REAL_BLOCKS,
	NR_WORKLOADS
};

static void make_workloads(struct workload *workloads, const struct input *inputs, int count)
{
	for (int i = 0; i < NR_WORKLOADS; i++) {
		struct workload *workload = &workloads[i];
		u64 seed = 1;

		workload->bytes = i == REAL_BLOCKS ? BLOCK : 2 * BLOCK;
		if (i >= REAL)
			sample_inputs(inputs, count, workload->originals, workload->bytes, PAIRS);
		else
			fill_random(&seed, workload->originals, sizeof(workload->originals));
		make_pairs(workload, i != IN_PLACE);
	}
}

static void report_errors(const struct detector *detector, const struct workload *workloads)
{
	struct errors errors[NR_WORKLOADS];

	for (int i = 0; i < NR_WORKLOADS; i++) {
		errors[i] = measure(detector, &workloads[i]);
		printf(" %+.3f ± %.3f |", errors[i].mean, errors[i].deviation);
	}
	printf(" %+.3f | %.1f%% |\n", errors[SHIFTED].mean_against_bytes,
	       100 * errors[REAL_BLOCKS].unsampled);
}

#define COLUMNS " | random, replaced | random, shifted | real | real, 4 KiB | by bytes | no sample"

void report_accuracy(const struct input *inputs, int count)
{
	static const struct detector *const detectors[] = {
		&n_transform,  &finesse,       &published_odess, &low_byte_odess,
		&vector_odess, &default_odess, &top_k,		 &fixed_positions,
	};
	struct workload *workloads = reserve(NR_WORKLOADS * sizeof(*workloads));
	struct detector swept = published_odess;

	make_workloads(workloads, inputs, count);
	start_table("Estimation error", 1, "detector" COLUMNS);
	for (size_t i = 0; i < ARRAY_SIZE(detectors); i++) {
		printf("| %s |", detectors[i]->name);
		report_errors(detectors[i], workloads);
	}
	putchar('\n');

	start_table("Sampling rate", 1, "rate" COLUMNS);
	for (swept.sampling_bits = 4; swept.sampling_bits <= 9; swept.sampling_bits++) {
		printf("| 1/%d |", 1 << swept.sampling_bits);
		report_errors(&swept, workloads);
	}
	putchar('\n');
	release(workloads, NR_WORKLOADS * sizeof(*workloads));
}
