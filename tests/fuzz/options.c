// SPDX-License-Identifier: GPL-2.0
/* Input: uses, a spare byte, and the KEY VALUE words of a table line. */
#include "fuzz.h"

#define MAX_MEMORY (64U << 20)

/* What is printed for an option that was accepted gives the same value again. */
static void round_trip(const struct odess_options *options)
{
	for (unsigned int option = 0; option < ODESS_NR_OPTIONS; option++) {
		u64 value = odess_options_get(options, option);
		struct odess_options again = {};
		char text[ODESS_OPTION_TEXT];
		const char *why;

		require(odess_option_is_valid(option, value));
		odess_option_print(option, value, text);
		require(!odess_options_parse(&again, odess_option_name(option), text, &why));
		require(odess_options_get(&again, option) == value);
	}
}

static bool parse(struct odess_options *options, char *line)
{
	char *key, *value;

	while ((key = strsep(&line, " ")) && (value = strsep(&line, " "))) {
		const char *why = NULL;
		u64 bytes;

		odess_parse_size(value, &bytes, &why);
		why = NULL;
		if (odess_options_parse(options, key, value, &why)) {
			require(why && *why);
			return false;
		}
	}
	return true;
}

static void run(const u8 *data, size_t bytes)
{
	struct odess_options options = specimen_options;
	struct subject *subject;
	const char *why;
	bool accepted;
	char *line;

	if (bytes < 2)
		return;
	line = must(strndup((const char *)data + 2, bytes - 2));
	accepted = parse(&options, line);
	free(line);
	round_trip(&options);
	if (!accepted || !(data[0] & USE_ALL) ||
	    odess_memory_needed(SPECIMEN_DEVICE_BYTES, &options) > MAX_MEMORY)
		return;
	subject = subject_get(false);
	require(!odess_open(&subject->specimen.sim->device, &options, NULL, &subject->specimen.vol,
			    &why));
	subject_use(subject, data[0] & ~USE_REPAIR);
}

static void make_seeds(seed_fn emit)
{
	static const char *const lines[] = {
		"zero off dedup off delta on discard_passdown off",
		"compression zstd-19 low_space 99",
		"compression lz4 sector_size 4096",
		"compression none index_size 1.5MiB cache_size 4096k",
		"index_size auto cache_size 10GB",
	};

	for (size_t i = 0; i < ARRAY_SIZE(lines); i++)
		emit_with_uses(emit, 0, lines[i], strlen(lines[i]));
}

const struct fuzz_target options_target = { "options", run, make_seeds };
