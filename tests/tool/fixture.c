// SPDX-License-Identifier: GPL-2.0
/*
 * Makes what the tool's host tests need, with no kernel:
 *
 *   fixture random SEED BYTES        prints seeded bytes
 *   fixture write VOLUME OFFSET      copies standard input into a volume, and prints its used bytes
 *   fixture crash VOLUME OFFSET      the same, but ends with a flush and no clean stop
 *   fixture json|metrics|summary NAME    reports on a made-up active volume whose counters count up
 */
#include <unistd.h>

#include "../unit/seeded.h"
#include "cli.h"
#include "report.h"
#include "stored.h"

static u8 buffer[ODESS_BATCH_BYTES];

static void print_random(u64 seed, u64 bytes)
{
	while (bytes) {
		size_t length = min(bytes, sizeof(buffer));

		fill_random(&seed, buffer, length);
		bytes -= fwrite(buffer, 1, length, stdout);
	}
}

static void write_volume(const char *path, u64 offset, bool crash)
{
	u64 counters[ODESS_NR_COUNTERS];
	struct odess_volume *vol;
	struct file file;
	const char *why;
	size_t length;
	int error;

	file_open(&file, path, ACCESS_WRITE);
	vol = stored_open(&file, &(struct odess_options){});
	error = odess_start(vol, &why);
	for (; !error && (length = fread(buffer, 1, sizeof(buffer), stdin)); offset += length)
		error = odess_pwrite(vol, buffer, length, offset);
	if (!error)
		error = crash ? odess_flush(vol) : odess_stop(vol);
	if (error)
		die(STATUS_FAILED, "cannot write to %s: %s", path, strerror(-error));
	odess_read_counters(vol, counters);
	printf("%llu\n", counters[ODESS_COUNTER_used_bytes]);
	odess_close(vol);
	file_close(&file);
}

static void report(const char *style, const char *name)
{
	struct active volume = { .mode = { "low-space" }, .below_title = string_of("/%s", name) };

	snprintf(volume.name, sizeof(volume.name), "%s", name);
	for (int i = 0; i < ODESS_NR_COUNTERS; i++)
		volume.counters[i] = (1ULL << 40) + i;
	if (!strcmp(style, "json"))
		json_print(volume_json(&volume), false);
	else if (!strcmp(style, "metrics"))
		print_metrics(&volume, 1);
	else
		print_summary(&volume);
}

int main(int argc, char **argv)
{
	text_init();
	if (argc == 3)
		report(argv[1], argv[2]);
	else if (argc != 4)
		die(STATUS_USAGE, "see " __FILE__);
	else if (!strcmp(argv[1], "random"))
		print_random(parse_size("seed", argv[2]), parse_size("length", argv[3]));
	else
		write_volume(argv[2], parse_size("offset", argv[3]), !strcmp(argv[1], "crash"));
	return STATUS_OK;
}
