// SPDX-License-Identifier: GPL-2.0
#include "cli.h"
#include "report.h"

#define BAR_WIDTH 32

static u64 capacity(const struct active *volume)
{
	return counter(volume, used_bytes) + counter(volume, free_bytes);
}

double percent_full(const struct active *volume)
{
	return percent(counter(volume, used_bytes), capacity(volume));
}

struct word ratio_text(const struct active *volume)
{
	u64 logical = counter(volume, logical_bytes), zeros = counter(volume, zero_saved_bytes);
	struct word ratio = { "-" };

	if (logical > zeros && counter(volume, used_bytes))
		snprintf(ratio.text, sizeof(ratio.text), "%.2fx",
			 (double)(logical - zeros) / counter(volume, used_bytes));
	return ratio;
}

static void print_share(const char *title, u64 part, u64 whole)
{
	printf("  %-20s%9s  %s %5.1f%%\n", title, size_text(part).text,
	       bar_text(part, whole, BAR_WIDTH).text, percent(part, whole));
}

static void print_amount(const char *title, u64 bytes, const char *remark)
{
	printf("  %-20s%9s%s%s\n", title, size_text(bytes).text, *remark ? "  " : "", remark);
}

void print_savings(const struct active *volume)
{
	u64 logical = counter(volume, logical_bytes);
	struct word ratio = ratio_text(volume);

	print_amount("Written", logical, "");
	print_share("  zero saved", counter(volume, zero_saved_bytes), logical);
	print_share("  dedup saved", counter(volume, dedup_saved_bytes), logical);
	print_share("  delta saved", counter(volume, delta_saved_bytes), logical);
	print_share("  compression saved", counter(volume, compression_saved_bytes), logical);
	print_share("  stored", counter(volume, data_bytes), logical);
	print_amount("Metadata", counter(volume, metadata_bytes), "");
	if (counter(volume, pinned_bytes))
		print_amount("Pinned", counter(volume, pinned_bytes),
			     "old bases of deltas; odess compact releases them");
	if (*ratio.text != '-')
		printf("  %-20s%9s  metadata counted, zeros not\n", "Reduction", ratio.text);
}

static void print_trouble(const struct active *volume)
{
	static const enum odess_counter troubles[] = {
		ODESS_COUNTER_read_errors,     ODESS_COUNTER_write_errors,
		ODESS_COUNTER_checksum_errors, ODESS_COUNTER_no_space_errors,
		ODESS_COUNTER_lost_blocks,     ODESS_COUNTER_damaged_segments,
	};
	const char *title = "Errors";

	for (size_t i = 0; i < ARRAY_SIZE(troubles); i++) {
		if (!volume->counters[troubles[i]])
			continue;
		printf("  %-20s%9llu  %s\n", title, volume->counters[troubles[i]],
		       odess_counter_info[troubles[i]].help);
		title = "";
	}
	if (*title)
		printf("  %-20s%9s\n", title, "none");
}

static bool has_mode(const struct active *volume, enum odess_mode mode)
{
	return !strcmp(volume->mode.text, odess_mode_name(mode));
}

void print_summary(const struct active *volume)
{
	printf("%s: %s on %s, %s\n", printable(volume->name).text,
	       size_text(counter(volume, size_bytes)).text,
	       printable(volume->below_title.text).text, volume->mode.text);
	if (has_mode(volume, ODESS_MODE_LOW_SPACE) || has_mode(volume, ODESS_MODE_FULL))
		puts("  Make room: trim what is above, or enlarge the device and run odess resize.");
	if (has_mode(volume, ODESS_MODE_FAILED))
		puts("  A write below failed: see dmesg, mend the device, then stop and start this.");
	print_share("Used", counter(volume, used_bytes), capacity(volume));
	print_amount("Free", counter(volume, free_bytes), "");
	putchar('\n');
	print_savings(volume);
	putchar('\n');
	print_amount("Memory", counter(volume, memory_bytes), "");
	print_trouble(volume);
}

struct json_object *volume_json(const struct active *volume)
{
	struct json_object *object = must(json_object_new_object());

	json_add_text(object, "name", volume->name);
	json_add_text(object, "uuid", *volume->uuid.text ? volume->uuid.text : NULL);
	json_add_text(object, "device", volume->below_title.text);
	json_add_text(object, "mode", volume->mode.text);
	for (int i = 0; i < ODESS_NR_COUNTERS; i++)
		json_add_number(object, odess_counter_info[i].name, volume->counters[i]);
	return object;
}
