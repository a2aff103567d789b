/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The loop that the vector code shares. The including file first defines, for its instructions:
 *
 * - struct scanner, start_scanner(), and scan_stretch(), which returns a bit for each of the next
 *   ODESS_STRETCH positions at which the Gear hash is zero
 * - struct minimum, for FEATURES_PER_VECTOR features, and its start_, lower_ and finish_minimum()
 */
#ifndef ODESS_FEATURES_VECTOR_H
#define ODESS_FEATURES_VECTOR_H

/* Stretches that are scanned before their samples are visited. */
#define BATCH 64
#define NR_MINIMA DIV_ROUND_UP(ODESS_MAX_FEATURES, FEATURES_PER_VECTOR)

#define for_each_minimum(n) _Pragma("GCC unroll 4") for (unsigned int n = 0; n < NR_MINIMA; n++)

/* The stretches that have samples left, each with a bit for every one. */
struct pending {
	u64 samples[BATCH];
	u16 offset[BATCH];
	/* The last stretch, if it is short. Copied first, as a call would spill the vectors. */
	u8 tail[ODESS_STRETCH];
};

/* Without a branch, as no processor can predict which stretches have samples. */
static __always_inline size_t keep(struct pending *pending, size_t count, size_t offset,
				   u64 samples)
{
	pending->samples[count] = samples;
	pending->offset[count] = offset;
	return count + (samples != 0);
}

/* Scans up to BATCH stretches, of which the first may be sampled only at @allowed. */
static __always_inline size_t scan_batch(struct scanner *scanner, const u8 *data, size_t bytes,
					 u64 allowed, struct pending *pending)
{
	size_t count = 0, at;

	for (at = 0; at + ODESS_STRETCH <= bytes; at += ODESS_STRETCH) {
		count = keep(pending, count, at, scan_stretch(scanner, data + at) & allowed);
		allowed = U64_MAX;
	}
	if (at < bytes) {
		allowed &= BIT_ULL(bytes - at) - 1;
		count = keep(pending, count, at, scan_stretch(scanner, pending->tail) & allowed);
	}
	return count;
}

/* Takes the first sample of every pending stretch, and returns how many have more. */
static __always_inline size_t take_samples(const u8 *data, struct pending *pending, size_t count,
					   struct minimum minima[NR_MINIMA], bool all_features)
{
	size_t left = 0;

	for (size_t i = 0; i < count; i++) {
		u64 samples = pending->samples[i];
		size_t offset = pending->offset[i];
		u64 fingerprint = odess_window_fingerprint(data + offset + __ffs64(samples));

		for_each_minimum(n)
			if (!n || all_features)
				lower_minimum(&minima[n], fingerprint);
		left = keep(pending, left, offset, samples & (samples - 1));
	}
	return left;
}

/* The last vector may overlap the one before. */
static __always_inline unsigned int first_feature(unsigned int n)
{
	unsigned int first = n * FEATURES_PER_VECTOR;

	return min_t(unsigned int, first, ODESS_MAX_FEATURES - FEATURES_PER_VECTOR);
}

static __always_inline void vector_features(const u8 *data, size_t bytes, unsigned int count,
					    u64 features[ODESS_MAX_FEATURES])
{
	u64 allowed = U64_MAX << (ODESS_WINDOW - 1);
	struct minimum minima[NR_MINIMA];
	struct scanner scanner;
	struct pending pending;

	if (bytes % ODESS_STRETCH) {
		memset(pending.tail, 0, ODESS_STRETCH);
		memcpy(pending.tail, data + round_down(bytes, ODESS_STRETCH),
		       bytes % ODESS_STRETCH);
	}
	scanner = start_scanner();
	for_each_minimum(n)
		minima[n] = start_minimum(first_feature(n));
	for (size_t at = 0; at < bytes; at += BATCH * ODESS_STRETCH) {
		size_t batch = min_t(size_t, bytes - at, BATCH * ODESS_STRETCH);
		size_t left = scan_batch(&scanner, data + at, batch, allowed, &pending);

		for (int round = 0; left && round < ODESS_SAMPLES_PER_STRETCH; round++)
			left = take_samples(data + at, &pending, left, minima,
					    count > FEATURES_PER_VECTOR);
		allowed = U64_MAX;
	}
	for_each_minimum(n)
		if (!n || count > FEATURES_PER_VECTOR)
			finish_minimum(&minima[n], features + first_feature(n));
}

#endif
