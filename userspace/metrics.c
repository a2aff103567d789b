// SPDX-License-Identifier: GPL-2.0
/* Prometheus's text format. */
#include "report.h"

static void print_label(char separator, const char *name, const char *value)
{
	struct string valid = valid_utf8(value);

	printf("%c%s=\"", separator, name);
	for (const char *c = valid.text; *c; c++) {
		if (strchr("\\\"\n", *c))
			putchar('\\');
		putchar(*c == '\n' ? 'n' : *c);
	}
	putchar('"');
}

static void start_metric(const char *metric, const char *type, const char *help)
{
	printf("# HELP odess_%s %s\n# TYPE odess_%s %s\n", metric, help, metric, type);
}

static void start_sample(const char *metric, const struct active *volume)
{
	printf("odess_%s", metric);
	print_label('{', "name", volume->name);
}

static void print_identities(const struct active *volumes, size_t count)
{
	start_metric("volume_info", "gauge", "Identity of the volume; always 1");
	for (size_t i = 0; i < count; i++) {
		start_sample("volume_info", &volumes[i]);
		print_label(',', "uuid", volumes[i].uuid.text);
		print_label(',', "device", volumes[i].below_title.text);
		puts("} 1");
	}
}

static void print_modes(const struct active *volumes, size_t count)
{
	start_metric("mode", "gauge", "1 for the mode that the volume is in, 0 for the others");
	for (size_t i = 0; i < count; i++) {
		for (int mode = 0; mode <= ODESS_MODE_FAILED; mode++) {
			start_sample("mode", &volumes[i]);
			print_label(',', "mode", odess_mode_name(mode));
			printf("} %d\n", !strcmp(volumes[i].mode.text, odess_mode_name(mode)));
		}
	}
}

static void print_counter(const struct active *volumes, size_t count, enum odess_counter counter)
{
	const struct odess_counter_info *info = &odess_counter_info[counter];
	bool is_event = info->kind == ODESS_EVENT;
	struct string metric = string_of("%s%s", info->name, is_event ? "_total" : "");

	start_metric(metric.text, is_event ? "counter" : "gauge", info->help);
	for (size_t i = 0; i < count; i++) {
		start_sample(metric.text, &volumes[i]);
		printf("} %llu\n", volumes[i].counters[counter]);
	}
}

void print_metrics(const struct active *volumes, size_t count)
{
	print_identities(volumes, count);
	print_modes(volumes, count);
	for (int counter = 0; counter < ODESS_NR_COUNTERS; counter++)
		print_counter(volumes, count, counter);
}
