// SPDX-License-Identifier: GPL-2.0
#include "detectors.h"

#include "../unit/seeded.h"
#include "reduce/sample.h"

u32 gear_table[256];
static u32 multipliers[FEATURES], addends[FEATURES];
/* The remainders of a byte that is shifted out of the word, and of one that leaves the window. */
static u64 rabin_overflow[256], rabin_leaving[256];

static u64 times_power_of_x(u64 value, unsigned int power)
{
	while (power--)
		value = value << 1 ^ (value >> 63 ? RABIN_POLYNOMIAL : 0);
	return value;
}

void detectors_init(void)
{
	u64 seed = 2021;

	for (int byte = 0; byte < 256; byte++) {
		gear_table[byte] = next_random(&seed);
		rabin_overflow[byte] = times_power_of_x(byte, 64);
		rabin_leaving[byte] = times_power_of_x(byte, 8 * RABIN_WINDOW);
	}
	for (int i = 0; i < FEATURES; i++) {
		multipliers[i] = next_random(&seed) | 1;
		addends[i] = next_random(&seed);
	}
}

static __always_inline u64 roll_rabin(u64 hash, const u8 *data, size_t at)
{
	u64 change = data[at] ^
		     (likely(at >= RABIN_WINDOW) ? rabin_leaving[data[at - RABIN_WINDOW]] : 0);

	return (hash << 8 ^ change) ^ rabin_overflow[hash >> 56];
}

u64 rabin_of_last_window(const u8 *data, size_t bytes)
{
	u64 hash = 0;

	for (size_t at = 0; at < bytes; at++)
		hash = roll_rabin(hash, data, at);
	return hash;
}

static __always_inline void lower_minima(u32 minima[FEATURES], u32 hash)
{
#pragma GCC unroll 12
	for (int i = 0; i < FEATURES; i++)
		minima[i] = min(minima[i], multipliers[i] * hash + addends[i]);
}

static void start_minima(u32 minima[FEATURES])
{
	memset(minima, 0xff, FEATURES * sizeof(*minima));
}

static bool finish_minima(const u32 minima[FEATURES], u64 features[FEATURES])
{
	for (int i = 0; i < FEATURES; i++)
		features[i] = minima[i];
	return minima[0] != U32_MAX;
}

static bool n_transform_features(const struct detector *detector, const u8 *data, size_t bytes,
				 u64 features[FEATURES])
{
	u64 hash = rabin_of_last_window(data, min_t(size_t, bytes, RABIN_WINDOW - 1));
	u32 minima[FEATURES];

	start_minima(minima);
	for (size_t at = RABIN_WINDOW - 1; at < bytes; at++) {
		hash = roll_rabin(hash, data, at);
		lower_minima(minima, hash);
	}
	return finish_minima(minima, features);
}

static void sort_three(u64 *values)
{
	if (values[0] < values[1])
		swap(values[0], values[1]);
	if (values[1] < values[2])
		swap(values[1], values[2]);
	if (values[0] < values[1])
		swap(values[0], values[1]);
}

/* The features are laid out so that each group of 4 holds those of one rank. */
static bool finesse_features(const struct detector *detector, const u8 *data, size_t bytes,
			     u64 features[FEATURES])
{
	u64 maxima[FEATURES], hash = 0;
	size_t at = 0;

	for (int part = 0; part < FEATURES; part++) {
		size_t end = bytes * (part + 1) / FEATURES;
		u64 maximum = 0;

		for (; at < end; at++) {
			hash = roll_rabin(hash, data, at);
			maximum = max(maximum, hash);
		}
		maxima[part] = maximum;
	}
	for (int run = 0; run < 4; run++) {
		sort_three(maxima + 3 * run);
		for (int rank = 0; rank < 3; rank++)
			features[4 * rank + run] = maxima[3 * run + rank];
	}
	return true;
}

static __always_inline u32 roll_gear(u32 hash, u8 byte)
{
	return (hash << 1) + gear_table[byte];
}

static u32 sampling_mask(const struct detector *detector)
{
	unsigned int bits = detector->sampling_bits;
	u32 mask = 0;

	if (detector->low_mask)
		return BIT(bits) - 1;
	/* Spread over the word, so that the whole window decides. */
	for (unsigned int i = 0; i < bits; i++)
		mask |= 1U << (31 - i * 32 / bits);
	return mask;
}

static bool published_features(const struct detector *detector, const u8 *data, size_t bytes,
			       u64 features[FEATURES])
{
	u32 mask = sampling_mask(detector), hash = 0;
	u32 minima[FEATURES];

	start_minima(minima);
#pragma GCC unroll 4
	for (size_t at = 0; at < bytes; at++) {
		hash = roll_gear(hash, data[at]);
		if (unlikely(!(hash & mask)))
			lower_minima(minima, hash);
	}
	return finish_minima(minima, features);
}

static bool fixed_position_features(const struct detector *detector, const u8 *data, size_t bytes,
				    u64 features[FEATURES])
{
	u32 minima[FEATURES], hash = 0;

	start_minima(minima);
	for (size_t at = 0; at < bytes; at++) {
		hash = roll_gear(hash, data[at]);
		if ((at + 1) % BIT(detector->sampling_bits) == 0)
			lower_minima(minima, hash);
	}
	return finish_minima(minima, features);
}

/* The 12 largest distinct hashes, in order. */
static bool top_k_features(const struct detector *detector, const u8 *data, size_t bytes,
			   u64 features[FEATURES])
{
	u32 hash = 0;

	memset(features, 0, FEATURES * sizeof(*features));
	for (size_t at = 0; at < bytes; at++) {
		u64 moving = hash = roll_gear(hash, data[at]);

		if (moving <= features[FEATURES - 1])
			continue;
		for (int i = 0; i < FEATURES && moving != features[i]; i++)
			if (moving > features[i])
				swap(moving, features[i]);
	}
	return true;
}

/* The module's samples, but each goes to one bin, whose least fingerprint is a feature. */
static bool binned_features(const struct detector *detector, const u8 *data, size_t bytes,
			    u64 features[FEATURES])
{
	bool sampled = false;
	u8 hash = 0;

	memset(features, 0xff, FEATURES * sizeof(*features));
	for (size_t at = 0; at < bytes; at++) {
		u64 print, *bin;

		hash = odess_roll_gear(hash, data[at]);
		if (hash || at < ODESS_WINDOW - 1)
			continue;
		print = odess_window_fingerprint(data + at);
		bin = &features[(print >> 32) % detector->nr_features];
		*bin = min(*bin, print);
		sampled = true;
	}
	return sampled;
}

static bool module_features(const struct detector *detector, const u8 *data, size_t bytes,
			    u64 features[FEATURES])
{
	odess_features(data, bytes, detector->nr_features, features);
	return features[0] != ODESS_NO_FEATURE;
}

void detector_keys(const struct detector *detector, const u8 *data, size_t bytes,
		   u32 keys[FEATURES])
{
	struct odess_scheme scheme = { detector->nr_features, detector->group };
	u64 features[FEATURES];

	memset(keys, 0, FEATURES * sizeof(*keys));
	if (detector->features == module_features && odess_scheme_is_valid(scheme)) {
		odess_keys(scheme, data, bytes, keys);
		return;
	}
	if (!detector->features(detector, data, bytes, features))
		return;
	for (unsigned int first = 0; first < scheme.features; first += scheme.group)
		if (features[first] != ODESS_NO_FEATURE)
			keys[first / scheme.group] = xxh64(features + first,
							   scheme.group * sizeof(u64), first);
}

const struct detector n_transform = {
	.name = "N-Transform",
	.window = RABIN_WINDOW,
	.features = n_transform_features,
	.nr_features = FEATURES,
	.group = 4,
};

const struct detector finesse = {
	.name = "Finesse",
	.window = RABIN_WINDOW,
	.features = finesse_features,
	.nr_features = FEATURES,
	.group = 4,
};

const struct detector published_odess = {
	.name = "Odess as published",
	.window = GEAR_WINDOW,
	.features = published_features,
	.nr_features = FEATURES,
	.group = 4,
	.sampling_bits = PUBLISHED_SAMPLING_BITS,
};

const struct detector vector_odess = {
	.name = "Odess, vector path",
	.window = ODESS_WINDOW,
	.features = module_features,
	.nr_features = FEATURES,
	.group = 4,
};

const struct detector default_odess = {
	.name = "dm-odess default",
	.window = ODESS_WINDOW,
	.features = module_features,
	.nr_features = ODESS_DEFAULT_FEATURES,
	.group = ODESS_DEFAULT_GROUP,
};

const struct detector low_byte_odess = {
	.name = "Published, low-byte mask",
	.window = GEAR_WINDOW,
	.features = published_features,
	.nr_features = FEATURES,
	.group = 4,
	.sampling_bits = PUBLISHED_SAMPLING_BITS,
	.low_mask = true,
};

const struct detector top_k = {
	.name = "Top-k",
	.window = GEAR_WINDOW,
	.features = top_k_features,
	.nr_features = FEATURES,
	.group = 4,
};

const struct detector fixed_positions = {
	.name = "Fixed positions",
	.window = GEAR_WINDOW,
	.features = fixed_position_features,
	.nr_features = FEATURES,
	.group = 4,
	.sampling_bits = PUBLISHED_SAMPLING_BITS,
};

const struct detector binned_odess = {
	.name = "Binned",
	.window = ODESS_WINDOW,
	.features = binned_features,
	.nr_features = ODESS_DEFAULT_FEATURES,
	.group = 1,
};
