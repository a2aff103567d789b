// SPDX-License-Identifier: GPL-2.0
#include "sample.h"

/* No value is in both, so gear() is never 0 and a run of one byte is never sampled. */
const u8 odess_gear_low[16] = {
	0x4a, 0xee, 0x20, 0x78, 0x10, 0x9c, 0x40, 0x1e,
	0x30, 0x2a, 0xd4, 0x7e, 0x90, 0xa2, 0x16, 0x42,
};

const u8 odess_gear_high[16] = {
	0xb0, 0x06, 0xea, 0x5e, 0x48, 0x18, 0xfe, 0xe6,
	0x72, 0xd2, 0x56, 0xb2, 0x32, 0x64, 0x22, 0xbe,
};

/*
 * A transform orders samples by the upper half of their fingerprints. It leaves the lower half
 * alone, so that a feature still tells samples apart although, as a minimum, it is small.
 */
const u64 odess_multipliers[ODESS_MAX_FEATURES] = {
	0x486534e300000001, 0x4701088b00000001, 0xe8b2f5e300000001, 0xa7a2888700000001,
	0x2593941d00000001, 0x62662cfb00000001, 0x1e066f6100000001, 0xd0f65bb300000001,
	0x67485b2300000001, 0xecc06ca100000001, 0xeedcb16f00000001, 0xbadc038100000001,
};

const u64 odess_addends[ODESS_MAX_FEATURES] = {
	0x1b7f3f6100000000, 0x043b523b00000000, 0x5e77181600000000, 0x5bba32d500000000,
	0x2708a94400000000, 0x1eded8dc00000000, 0x1daa04d900000000, 0x323d2db600000000,
	0x9b51454b00000000, 0xe21e904600000000, 0x42e2ce8100000000, 0xf5f7f7b700000000,
};

static u64 transform(unsigned int feature, u64 fingerprint)
{
	u32 upper = (u32)(odess_multipliers[feature] >> 32) * (u32)(fingerprint >> 32);

	return ((u64)upper << 32 | (u32)fingerprint) + odess_addends[feature];
}

static void add_sample(const u8 *last_byte, unsigned int count, u64 *features)
{
	u64 fingerprint = odess_window_fingerprint(last_byte);

	for (unsigned int i = 0; i < count; i++)
		features[i] = min(features[i], transform(i, fingerprint));
}

void odess_features_portable(const u8 *data, size_t bytes, unsigned int count,
			     u64 features[ODESS_MAX_FEATURES])
{
	size_t stretch = 0;
	unsigned int taken = 0;
	u8 hash = 0;

	for (unsigned int i = 0; i < count; i++)
		features[i] = ODESS_NO_FEATURE;

	for (size_t at = 0; at < bytes; at++) {
		hash = odess_roll_gear(hash, data[at]);
		if (likely(hash) || at < ODESS_WINDOW - 1)
			continue;
		if (stretch != at / ODESS_STRETCH) {
			stretch = at / ODESS_STRETCH;
			taken = 0;
		}
		if (taken++ < ODESS_SAMPLES_PER_STRETCH)
			add_sample(data + at, count, features);
	}
}

void odess_features(const u8 *data, size_t bytes, unsigned int count,
		    u64 features[ODESS_MAX_FEATURES])
{
#ifdef __x86_64__
	enum odess_simd simd = odess_simd_begin();

	if (simd) {
		if (simd == ODESS_SIMD_AVX512)
			odess_features_avx512(data, bytes, count, features);
		else
			odess_features_avx2(data, bytes, count, features);
		odess_simd_end();
		return;
	}
#endif
	odess_features_portable(data, bytes, count, features);
}

bool odess_scheme_is_valid(struct odess_scheme scheme)
{
	return scheme.features && scheme.features <= ODESS_MAX_FEATURES && scheme.group &&
	       scheme.features % scheme.group == 0 &&
	       scheme.features / scheme.group <= ODESS_MAX_KEYS;
}

static u32 key_of_group(const u64 *features, unsigned int count)
{
	u64 state = 0;

	for (unsigned int i = 0; i < count; i++)
		state = odess_mix(state, features[i]);
	return max_t(u32, state >> 32, 1);
}

void odess_keys(struct odess_scheme scheme, const void *data, size_t bytes,
		u32 keys[ODESS_MAX_KEYS])
{
	u64 features[ODESS_MAX_FEATURES];

	memset(keys, 0, ODESS_MAX_KEYS * sizeof(*keys));
	odess_features(data, bytes, scheme.features, features);
	if (features[0] == ODESS_NO_FEATURE)
		return;
	for (unsigned int first = 0; first < scheme.features; first += scheme.group)
		*keys++ = key_of_group(features + first, scheme.group);
}
