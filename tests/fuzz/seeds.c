// SPDX-License-Identifier: GPL-2.0
/* Keeps the targets in working order without a fuzzer: a few seeds of each, and of their mutants. */
#include "fuzz.h"

#define SEEDS_PER_TARGET 5
#define MUTANTS_PER_SEED 3

static struct {
	u8 *data;
	size_t bytes;
} kept[SEEDS_PER_TARGET];
static u64 nr_seeds, state = 1;

static void keep_some(const u8 *data, size_t bytes)
{
	u64 place = nr_seeds < SEEDS_PER_TARGET ? nr_seeds : random_below(&state, nr_seeds + 1);

	nr_seeds++;
	if (place >= SEEDS_PER_TARGET)
		return;
	kept[place].data = memcpy(must(realloc(kept[place].data, bytes)), data, bytes);
	kept[place].bytes = bytes;
}

/* Returns true if the seeds got as far as they should. */
static bool try_target(const struct fuzz_target *target)
{
	u64 opened = volumes_opened;

	nr_seeds = 0;
	target->make_seeds(keep_some);
	require(nr_seeds >= SEEDS_PER_TARGET);
	for (size_t i = 0; i < SEEDS_PER_TARGET; i++) {
		target->run(kept[i].data, kept[i].bytes);
		for (unsigned int n = 0; n < MUTANTS_PER_SEED; n++) {
			kept[i].data[random_below(&state, kept[i].bytes)] ^= BIT(n);
			target->run(kept[i].data, kept[i].bytes);
		}
	}
	return target == &delta_target || volumes_opened > opened;
}

int main(void)
{
	size_t count = 0;
	bool good = true;

	while (fuzz_targets[count])
		count++;
	printf("1..%zu\n", count);
	for (size_t i = 0; i < count; i++) {
		bool reached = try_target(fuzz_targets[i]);

		printf("%s %zu - fuzz seeds: %s\n", reached ? "ok" : "not ok", i + 1,
		       fuzz_targets[i]->name);
		good &= reached;
	}
	return !good;
}
