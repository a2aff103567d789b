// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <stdio.h>

#include "parts.h"
#include "pipeline.h"

#define DEFAULT_POLICY .votes = true, .predict = true, .two_bases = true

const struct method dedup_method = { .name = "dedup alone" };
const struct method published_method = { .detector = &published_odess };
const struct method default_method = { .detector = &default_odess, .policy = { DEFAULT_POLICY } };

static const struct method *const methods[NR_DETECTORS] = {
	[N_TRANSFORM] = &(const struct method){ .detector = &n_transform },
	[FINESSE] = &(const struct method){ .detector = &finesse },
	[PUBLISHED] = &published_method,
	[VECTOR] = &(const struct method){ .detector = &vector_odess },
	[DEFAULT] = &default_method,
};

struct result {
	double unique, stored, compressed, seconds;
};

static const char *name_of(const struct method *method)
{
	return method->name ?: method->detector->name;
}

/* Sizes are in MiB. */
static struct result run(const struct input *input, const struct method *method,
			 enum chunking chunking, bool compress)
{
	static struct archive archive;
	struct result result;

	archive_write(&archive, input, method, chunking);
	if (!archive_restores(&archive))
		errx(1, "%s, stored by %s, does not restore", input->name, name_of(method));
	result = (struct result){
		.unique = archive.unique_bytes / MIB,
		.stored = archive.log_bytes / MIB,
		.compressed = compress ? archive_compressed_bytes(&archive) / MIB : 0,
		.seconds = archive.seconds,
	};
	archive_free(&archive);
	return result;
}

static void compare_methods(const struct input *input, enum chunking chunking,
			    struct result results[NR_DETECTORS])
{
	bool fixed = chunking == FIXED_BLOCKS;
	double size = input->bytes / MIB;

	for (int i = 0; i < NR_DETECTORS; i++)
		results[i] = run(input, methods[i], chunking,
				 fixed && (i == PUBLISHED || i == DEFAULT));
	for (int i = 0; i < NR_DETECTORS; i++) {
		const struct result *r = &results[i];

		printf("| %s | %s | %.2f | %.2f | %.2f | %.2f | %.0f | %.2f | %.2f |\n",
		       input->name, name_of(methods[i]), size / r->unique, r->unique / r->stored,
		       results[N_TRANSFORM].stored / r->stored, results[FINESSE].stored / r->stored,
		       size / r->seconds, results[N_TRANSFORM].seconds / r->seconds,
		       results[FINESSE].seconds / r->seconds);
	}
}

/* Brings the files into the page cache and the log into memory before anything is timed. */
static void warm_up(const struct input *input, enum chunking chunking)
{
	static struct archive archive;

	archive_write(&archive, input, &dedup_method, chunking);
	archive_free(&archive);
}

static void report_chunking(const char *title, const struct input *inputs, int count,
			    enum chunking chunking, struct result (*results)[NR_DETECTORS])
{
	start_table(
		title, 2,
		"set | detector | dedup | delta | × N-T | × Finesse | MiB/s | × N-T | × Finesse");
	for (int i = 0; i < count; i++) {
		warm_up(&inputs[i], chunking);
		compare_methods(&inputs[i], chunking, results[i]);
	}
	putchar('\n');
}

void report_system(const struct input *inputs, int count)
{
	struct result(*results)[NR_DETECTORS] = reserve(count * sizeof(*results));

	report_chunking("Content-defined chunks", inputs, count, CONTENT_DEFINED, results);
	report_chunking("Fixed blocks", inputs, count, FIXED_BLOCKS, results);

	start_table(
		"Stored on fixed blocks, MiB", 1,
		"set | input | published | default | × less | published, zstd | default, zstd | × less");
	for (int i = 0; i < count; i++) {
		const struct result *theirs = &results[i][PUBLISHED], *ours = &results[i][DEFAULT];

		printf("| %s | %.0f | %.1f | %.1f | %.2f | %.1f | %.1f | %.2f |\n", inputs[i].name,
		       inputs[i].bytes / MIB, theirs->stored, ours->stored,
		       theirs->stored / ours->stored, theirs->compressed, ours->compressed,
		       theirs->compressed / ours->compressed);
	}
	putchar('\n');
	release(results, count * sizeof(*results));
}

void report_variants(const struct input *inputs, int count)
{
	struct detector twelve_keys = default_odess;
	const struct method variants[] = {
		dedup_method,
		{ .name = "3 super-features, first match", .detector = &vector_odess },
		{ .name = "4 features, first match", .detector = &default_odess },
		{ "+ votes", &default_odess, { .votes = true } },
		{ "+ prediction", &default_odess, { .votes = true, .predict = true } },
		{ "+ second base: the default", &default_odess, { DEFAULT_POLICY } },
		{ "default with 12 features", &twelve_keys, { DEFAULT_POLICY } },
		{ "default with bins for transforms", &binned_odess, { DEFAULT_POLICY } },
		{ "default with trial compression",
		  &default_odess,
		  { DEFAULT_POLICY, .trial = true } },
	};

	twelve_keys.nr_features = FEATURES;
	start_table_of_sets("Variants, MiB after zstd", "variant", inputs, count);
	for (size_t i = 0; i < ARRAY_SIZE(variants); i++) {
		printf("| %s |", variants[i].name);
		for (int set = 0; set < count; set++)
			printf(" %.1f |",
			       run(&inputs[set], &variants[i], FIXED_BLOCKS, true).compressed);
		putchar('\n');
	}
	putchar('\n');
}
