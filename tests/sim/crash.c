// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: crash [-a] [-s SEED] PROFILE=CUTS...
 *
 * Cuts the power at least that often under each profile, and prints TAP. With -a, every kind of
 * cut must have happened. A failure names the seed that, given to -s, leads straight to it.
 */
#include <signal.h>
#include <unistd.h>

#include "sim.h"

#define DEVICE(first, last) .device_bytes = (first)*MIB, .max_device_bytes = (last)*MIB
#define REGIONS(count, bytes, over) .nr_regions = count, .region_bytes = bytes, .spread = over
#define WRITES(longest, burst) .max_write = longest, .max_burst = burst
#define CUTS(calls, count) .calls_per_cut = calls, .cuts_per_life = count

static const struct profile profiles[] = {
	{ "small", DEVICE(14, 20), REGIONS(1, 384 * KIB, 0), WRITES(64 * KIB, 384 * KIB),
	  CUTS(24, 200) },
	{ "sparse", DEVICE(14, 20), REGIONS(12, 16 * KIB, 1ULL << 60), WRITES(16 * KIB, 192 * KIB),
	  CUTS(24, 200) },
	{ "young", DEVICE(14, 16), REGIONS(2, 32 * KIB, MIB), WRITES(32 * KIB, 64 * KIB),
	  CUTS(4, 2) },
	/* More free segments than the stock holds. */
	{ "roomy", DEVICE(254, 300), REGIONS(2, 256 * KIB, MIB), WRITES(256 * KIB, 512 * KIB),
	  CUTS(40, 100), .percent_noise = 50 },
	{ "busy", DEVICE(16, 18), REGIONS(3, MIB, 8 * MIB), WRITES(512 * KIB, 3 * MIB),
	  CUTS(60, 40), .percent_noise = 30 },
	{ "full", DEVICE(16, 17), REGIONS(2, 5 * MIB, 1ULL << 30), WRITES(256 * KIB, 10 * MIB),
	  CUTS(80, 30), .percent_noise = 80 },
	/* More table pages than the cache holds, with room for them and without. */
	{ "wide", DEVICE(64, 80), REGIONS(600, 4 * KIB, 1ULL << 60), WRITES(4 * KIB, 2 * MIB),
	  CUTS(100, 10) },
	{ "cramped", DEVICE(16, 17), REGIONS(600, 16 * KIB, 1ULL << 50), WRITES(16 * KIB, 8 * MIB),
	  CUTS(100, 10), .percent_noise = 80 },

	{ "threads", DEVICE(16, 20), REGIONS(4, 512 * KIB, 64 * MIB), WRITES(256 * KIB, MIB),
	  CUTS(20, 20), .threads = 6 },
	{ "threads-one-block", DEVICE(14, 16), REGIONS(1, 8 * KIB, 0), WRITES(512, 4 * KIB),
	  CUTS(60, 20), .threads = 8 },
	{ "threads-full", DEVICE(16, 17), REGIONS(2, 5 * MIB, 1ULL << 30),
	  WRITES(256 * KIB, 4 * MIB), CUTS(30, 10), .percent_noise = 80, .threads = 6 },
	{ "threads-wide", DEVICE(32, 40), REGIONS(600, 4 * KIB, 1ULL << 60), WRITES(4 * KIB, MIB),
	  CUTS(40, 10), .threads = 6 },
	/* Data that is never cached, so that reads wait at the device while segments are freed. */
	{ "threads-slow", DEVICE(14, 16), REGIONS(1, 512 * KIB, 0), WRITES(128 * KIB, 512 * KIB),
	  CUTS(100, 10), .percent_noise = 90, .threads = 6 },
	/* More callers than the engine has workers. */
	{ "threads-many", DEVICE(16, 18), REGIONS(8, 512 * KIB, 1ULL << 30),
	  WRITES(128 * KIB, 512 * KIB), CUTS(6, 10), .percent_noise = 30, .threads = 40 },
};

static const char *const sight_names[NR_SIGHTS] = {
	[CUT_IN_WRITE] = "cuts during a write",
	[CUT_IN_FLUSH] = "cuts during a flush",
	[CUT_IN_DISCARD] = "cuts during a discard",
	[CUT_IN_CLONE] = "cuts during a clone",
	[CUT_IN_GROWTH] = "cuts during growth",
	[CUT_IN_COMPACTION] = "cuts during compaction",
	[CUT_IN_BACKGROUND] = "cuts during background work",
	[CUT_IN_STOP] = "cuts during a stop",
	[CUT_IN_COMMIT] = "cuts with a commit unflushed",
	[CUT_IN_CHECKPOINT] = "cuts with table pages unflushed",
	[CUT_IN_SUPERBLOCK] = "cuts with a superblock unflushed",
	[CUT_IN_CLEANING] = "cuts with the cleaner's frames unflushed",
	[CUT_IN_PASSDOWN] = "cuts with a discard below unflushed",
	[CUT_IN_RECOVERY] = "cuts during recovery or start",
	[CUT_THIRD_IN_A_ROW] = "cuts that were at least the third in a row",
	[CUT_BETWEEN_CALLS] = "cuts between calls",
	[CUT_WHILE_FULL] = "cuts of a full volume",
	[SEEN_CRASH_WITH_POWER] = "crashes that left the device's cache intact",
	[SEEN_SUPERBLOCK_LOST] = "recoveries with a superblock destroyed",
	[SEEN_NO_SPACE] = "writes refused for want of space",
	[SEEN_DUPLICATES] = "recoveries with shared blocks",
	[SEEN_DELTAS] = "recoveries with deltas",
	[SEEN_PINNED_BASES] = "recoveries with pinned bases",
	[SEEN_CACHE_OUTGROWN] = "recoveries with tables larger than the cache",
};

static char last_words[128];

static void on_fatal_signal(int signal)
{
	if (write(STDOUT_FILENO, last_words, strlen(last_words)) < 0 || signal == SIGALRM)
		_exit(1);
}

static const struct profile *parse(const char *argument, unsigned int *cuts)
{
	char name[32];

	if (sscanf(argument, "%31[^=]=%u", name, cuts) == 2)
		for (size_t i = 0; i < ARRAY_SIZE(profiles); i++)
			if (!strcmp(name, profiles[i].name))
				return &profiles[i];
	fprintf(stderr, "crash: expected PROFILE=CUTS, not %s\n", argument);
	exit(2);
}

static void run(const char *argument, u64 seed)
{
	unsigned int cuts;
	const struct profile *profile = parse(argument, &cuts);

	for (unsigned int done = 0; done < cuts; done += profile->cuts_per_life, seed++) {
		snprintf(last_words, sizeof(last_words),
			 "not ok - %s, seed %llu: hung or aborted\n", profile->name, seed);
		live(profile, seed, min(cuts - done, profile->cuts_per_life));
	}
	printf("ok - %s: nothing lost in %u cuts\n", profile->name, cuts);
}

int main(int argc, char **argv)
{
	int option, tests, status = 0;
	bool all_kinds = false;
	u64 seed = 1;

	while ((option = getopt(argc, argv, "as:")) != -1) {
		if (option == '?')
			return 2;
		if (option == 's')
			seed = strtoull(optarg, NULL, 0);
		all_kinds |= option == 'a';
	}
	setlinebuf(stdout);
	signal(SIGALRM, on_fatal_signal);
	signal(SIGABRT, on_fatal_signal);

	tests = argc - optind + (all_kinds ? NR_SIGHTS : 0);
	printf("1..%d\n", tests);
	for (int i = optind; i < argc; i++)
		run(argv[i], seed);
	for (int sight = 0; all_kinds && sight < NR_SIGHTS; sight++) {
		s64 count = atomic64_read(&sightings[sight]);

		printf("%s - %s: %lld\n", count ? "ok" : "not ok", sight_names[sight], count);
		status |= !count;
	}
	return status;
}
