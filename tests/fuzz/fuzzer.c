// SPDX-License-Identifier: GPL-2.0
/* libFuzzer's way in. FUZZ_TARGET names the target; the seeds go to the folder FUZZ_SEEDS. */
#include "fuzz.h"

static const struct fuzz_target *target;

static void save_seed(const u8 *data, size_t bytes)
{
	char path[PATH_MAX];
	FILE *file;

	snprintf(path, sizeof(path), "%s/seed-%016llx", getenv("FUZZ_SEEDS"),
		 xxh64(data, bytes, 0));
	file = fopen(path, "we");
	require(file && fwrite(data, 1, bytes, file) == bytes && !fclose(file));
}

static void print_reach(void)
{
	fprintf(stderr, "stat::volumes_opened: %llu\nstat::volumes_written: %llu\n", volumes_opened,
		volumes_written);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	for (size_t i = 0; fuzz_targets[i]; i++) {
		if (!strcmp(fuzz_targets[i]->name, getenv("FUZZ_TARGET") ?: ""))
			target = fuzz_targets[i];
	}
	require(target);
	if (getenv("FUZZ_SEEDS"))
		target->make_seeds(save_seed);
	return atexit(print_reach);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t bytes)
{
	target->run(data, bytes);
	return 0;
}
