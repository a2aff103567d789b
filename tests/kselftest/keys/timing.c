// SPDX-License-Identifier: GPL-2.0
/* Logs, when loaded, the time that odess_keys() and the scalar loop take for a 4 KiB block. */
#define pr_fmt(format) KBUILD_MODNAME ": " format

#include <linux/ktime.h>
#include <linux/module.h>
#include <linux/prandom.h>
#include <linux/sched.h>
#include <linux/vmalloc.h>

#include "reduce/sample.h"
#include "store/odess.h"

/* Too many for the branch predictor to learn where the samples are. */
#define BLOCKS 1024
#define ROUNDS 31

typedef void (*method_fn)(struct odess_scheme scheme, const u8 *block);

static void vector(struct odess_scheme scheme, const u8 *block)
{
	u32 keys[ODESS_MAX_KEYS];

	odess_keys(scheme, block, ODESS_BLOCK_SIZE, keys);
}

/* This is spared the hashing of features into keys. */
static void scalar(struct odess_scheme scheme, const u8 *block)
{
	u64 features[ODESS_MAX_FEATURES];

	odess_features_portable(block, ODESS_BLOCK_SIZE, scheme.features, features);
}

static u64 time_per_block(method_fn method, struct odess_scheme scheme, const u8 *data)
{
	u64 start;

	cond_resched();
	start = ktime_get_ns();
	for (unsigned int i = 0; i < BLOCKS; i++)
		method(scheme, data + i * ODESS_BLOCK_SIZE);
	return (ktime_get_ns() - start) / BLOCKS;
}

static int compare(const void *a, const void *b)
{
	return (*(u64 *)a > *(u64 *)b) - (*(u64 *)a < *(u64 *)b);
}

static u64 median(u64 *times)
{
	sort(times, ROUNDS, sizeof(*times), compare, NULL);
	return times[ROUNDS / 2];
}

static bool methods_agree(struct odess_scheme scheme, const u8 *data)
{
	u64 fast[ODESS_MAX_FEATURES], plain[ODESS_MAX_FEATURES];

	for (unsigned int i = 0; i < BLOCKS; i++, data += ODESS_BLOCK_SIZE) {
		odess_features(data, ODESS_BLOCK_SIZE, scheme.features, fast);
		odess_features_portable(data, ODESS_BLOCK_SIZE, scheme.features, plain);
		if (memcmp(fast, plain, scheme.features * sizeof(*fast)))
			return false;
	}
	return true;
}

static int report(struct odess_scheme scheme, const u8 *data)
{
	u64 vector_ns[ROUNDS], scalar_ns[ROUNDS], fast, plain;

	if (!methods_agree(scheme, data))
		return -EILSEQ;
	for (unsigned int round = 0; round < ROUNDS; round++) {
		vector_ns[round] = time_per_block(vector, scheme, data);
		scalar_ns[round] = time_per_block(scalar, scheme, data);
	}
	fast = max(median(vector_ns), 1ULL);
	plain = median(scalar_ns);
	pr_info("%2u features: vector %llu ns, scalar %llu ns, %llu.%02llux\n", scheme.features,
		fast, plain, plain / fast, plain * 100 / fast % 100);
	return 0;
}

static int __init timing_init(void)
{
	const struct odess_scheme usual = { ODESS_DEFAULT_FEATURES, ODESS_DEFAULT_GROUP };
	const struct odess_scheme published = { 12, 4 };
	struct rnd_state state;
	int error;
	u8 *data;

	if (!odess_simd_begin())
		return -ENODEV;
	odess_simd_end();
	data = vmalloc(BLOCKS * ODESS_BLOCK_SIZE);
	if (!data)
		return -ENOMEM;
	prandom_seed_state(&state, 1);
	prandom_bytes_state(&state, data, BLOCKS * ODESS_BLOCK_SIZE);
	error = report(usual, data) ?: report(published, data);
	vfree(data);
	return error;
}

static void __exit timing_exit(void)
{
}

module_init(timing_init);
module_exit(timing_exit);

MODULE_DESCRIPTION("Times dm-odess's feature code");
MODULE_LICENSE("GPL");
