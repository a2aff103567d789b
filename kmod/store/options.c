// SPDX-License-Identifier: GPL-2.0
/* Options and sizes as text, for the target and the tool alike. */
#include "store/options.h"

#define MIN_MEMORY_BYTES (64ULL << 10)
#define MAX_MEMORY_BYTES (1ULL << 40)
/* Ten to this power, times 1024, fits in 64 bits. */
#define MAX_DECIMALS 15

static const char size_units[] = "kmgtpe";

/* One way of writing values. parse() takes any text; is_valid() judges the result. */
struct value_type {
	bool (*parse)(const char *text, u64 *value);
	bool (*is_valid)(u64 value);
	void (*print)(u64 value, char *text);
	const char *accepted;
};

static bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static char lower(char c)
{
	return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

static bool is_word(const char *text, const char *word)
{
	while (*word && lower(*text) == *word) {
		text++;
		word++;
	}
	return !*word && !*text;
}

/* Returns the end of the digits, or NULL if there are none or too many. */
static const char *scan_number(const char *text, u64 *value)
{
	if (!is_digit(*text))
		return NULL;
	for (*value = 0; is_digit(*text); text++) {
		unsigned int digit = *text - '0';

		if (*value > (U64_MAX - digit) / 10)
			return NULL;
		*value = *value * 10 + digit;
	}
	return text;
}

/* Gives the power of 1024 that @text stands for. */
static int parse_unit(const char *text, unsigned int *power, const char **why)
{
	const char *unit;

	*power = 0;
	if (!*text || is_word(text, "b"))
		return 0;
	if (*text == ' ')
		text++;
	unit = *text ? strchr(size_units, lower(*text)) : NULL;
	if (!unit)
		return -EINVAL;
	*power = unit - size_units + 1;
	if (is_word(text + 1, "b"))
		*why = "a unit such as GB is ambiguous; write G or GiB, which are powers of 1024";
	return !text[1] || is_word(text + 1, "ib") ? 0 : -EINVAL;
}

int odess_parse_size(const char *text, u64 *bytes, const char **why)
{
	u64 whole, fraction = 0, scale = 1;
	unsigned int power, i;

	*why = "a size is a number with an optional unit, such as 4096, 10G or 1.5TiB";
	if (!is_digit(*text))
		return -EINVAL;
	text = scan_number(text, &whole);
	if (!text)
		goto too_large;
	if (*text == '.' && is_digit(text[1])) {
		for (text++, i = 0; is_digit(*text) && i < MAX_DECIMALS; text++, i++) {
			fraction = fraction * 10 + (*text - '0');
			scale *= 10;
		}
	}
	if (parse_unit(text, &power, why) || (fraction && !power))
		return -EINVAL;
	for (i = 0; i < power; i++) {
		if (whole > U64_MAX / 1024)
			goto too_large;
		whole = whole * 1024 + fraction * 1024 / scale;
		fraction = fraction * 1024 % scale;
	}
	*bytes = whole;
	return 0;

too_large:
	*why = "a size must be less than 16 EiB";
	return -EINVAL;
}

static bool parse_number(const char *text, u64 *value)
{
	text = scan_number(text, value);
	return text && !*text;
}

static void print_number(u64 value, char *text)
{
	snprintf(text, ODESS_OPTION_TEXT, "%llu", value);
}

static bool parse_switch(const char *text, u64 *value)
{
	*value = is_word(text, "on");
	return *value || is_word(text, "off");
}

static bool is_switch(u64 value)
{
	return value <= 1;
}

static void print_switch(u64 value, char *text)
{
	snprintf(text, ODESS_OPTION_TEXT, "%s", value ? "on" : "off");
}

static bool parse_compression(const char *text, u64 *value)
{
	u64 level = 1;

	if (is_word(text, "none") || is_word(text, "lz4")) {
		*value = is_word(text, "lz4") ? ODESS_COMPRESS_LZ4 : ODESS_COMPRESS_NONE;
		return true;
	}
	if (!is_word(text, "zstd") &&
	    (strncmp(text, "zstd-", 5) || !parse_number(text + 5, &level)))
		return false;
	*value = ODESS_COMPRESS_ZSTD + level;
	return level <= ODESS_ZSTD_MAX_LEVEL;
}

static bool is_compression(u64 value)
{
	if (value > ODESS_COMPRESS_ZSTD)
		return value - ODESS_COMPRESS_ZSTD <= ODESS_ZSTD_MAX_LEVEL;
	return value == ODESS_COMPRESS_NONE || value == ODESS_COMPRESS_LZ4;
}

static void print_compression(u64 value, char *text)
{
	if (value > ODESS_COMPRESS_ZSTD)
		snprintf(text, ODESS_OPTION_TEXT, "zstd-%u", (u8)(value - ODESS_COMPRESS_ZSTD));
	else
		snprintf(text, ODESS_OPTION_TEXT, "%s", value ? "lz4" : "none");
}

static bool parse_percentage(const char *text, u64 *value)
{
	text = scan_number(text, value);
	return text && (!*text || is_word(text, "%"));
}

static bool is_percentage(u64 value)
{
	return value < 100;
}

static bool parse_size(const char *text, u64 *value)
{
	const char *why;

	return !odess_parse_size(text, value, &why);
}

static bool is_sector_size(u64 value)
{
	return value == 512 || value == 4096;
}

static bool parse_memory(const char *text, u64 *value)
{
	*value = 0;
	return is_word(text, "auto") || parse_size(text, value);
}

static bool is_memory(u64 value)
{
	return !value || (value >= MIN_MEMORY_BYTES && value <= MAX_MEMORY_BYTES);
}

static void print_memory(u64 value, char *text)
{
	unsigned int power = value ? __ffs64(value) / 10 : 0;

	if (!value)
		snprintf(text, ODESS_OPTION_TEXT, "auto");
	else if (!power)
		print_number(value, text);
	else
		snprintf(text, ODESS_OPTION_TEXT, "%llu%c", value >> (10 * power),
			 size_units[power - 1] - 'a' + 'A');
}

static const struct value_type switch_type = {
	.parse = parse_switch,
	.is_valid = is_switch,
	.print = print_switch,
	.accepted = "zero, dedup, delta and discard_passdown take on or off",
};

static const struct value_type compression_type = {
	.parse = parse_compression,
	.is_valid = is_compression,
	.print = print_compression,
	.accepted = "compression takes none, lz4, zstd, or zstd-1 to zstd-19",
};

static const struct value_type percentage_type = {
	.parse = parse_percentage,
	.is_valid = is_percentage,
	.print = print_number,
	.accepted = "low_space takes a percentage from 0 to 99",
};

static const struct value_type sector_type = {
	.parse = parse_size,
	.is_valid = is_sector_size,
	.print = print_number,
	.accepted = "sector_size takes 512 or 4096",
};

static const struct value_type memory_type = {
	.parse = parse_memory,
	.is_valid = is_memory,
	.print = print_memory,
	.accepted =
		"index_size and cache_size take auto or 64K to 1T, written as in 512M or 1.5GiB",
};

static const struct option_info {
	const char *name;
	const struct value_type *type;
	u64 fallback;
	bool live;
} option_info[ODESS_NR_OPTIONS] = {
	[ODESS_OPT_ZERO] = { "zero", &switch_type, 1, true },
	[ODESS_OPT_DEDUP] = { "dedup", &switch_type, 1, true },
	[ODESS_OPT_DELTA] = { "delta", &switch_type, 1, true },
	[ODESS_OPT_DISCARD_PASSDOWN] = { "discard_passdown", &switch_type, 1, true },
	[ODESS_OPT_COMPRESSION] = { "compression", &compression_type, ODESS_COMPRESS_ZSTD + 1,
				    true },
	[ODESS_OPT_LOW_SPACE] = { "low_space", &percentage_type, 10, true },
	[ODESS_OPT_SECTOR_SIZE] = { "sector_size", &sector_type, 512, false },
	[ODESS_OPT_INDEX_SIZE] = { "index_size", &memory_type, 0, false },
	[ODESS_OPT_CACHE_SIZE] = { "cache_size", &memory_type, 0, false },
};

const char *odess_option_name(enum odess_option option)
{
	return option_info[option].name;
}

bool odess_option_is_live(enum odess_option option)
{
	return option_info[option].live;
}

bool odess_option_is_valid(enum odess_option option, u64 value)
{
	return option_info[option].type->is_valid(value);
}

void odess_option_print(enum odess_option option, u64 value, char text[ODESS_OPTION_TEXT])
{
	option_info[option].type->print(value, text);
}

int odess_options_parse(struct odess_options *options, const char *key, const char *value,
			const char **why)
{
	unsigned int i;
	u64 parsed;

	for (i = 0; i < ODESS_NR_OPTIONS; i++) {
		const struct value_type *type = option_info[i].type;

		if (!is_word(key, option_info[i].name))
			continue;
		if (!type->parse(value, &parsed) || !type->is_valid(parsed)) {
			*why = type->accepted;
			return -EINVAL;
		}
		options->value[i] = parsed;
		options->given |= BIT(i);
		return 0;
	}
	*why = "the options are zero, dedup, delta, compression, discard_passdown, low_space, sector_size, index_size and cache_size";
	return -EINVAL;
}

void odess_options_merge(struct odess_options *options, const struct odess_options *over)
{
	unsigned int i;

	for (i = 0; i < ODESS_NR_OPTIONS; i++) {
		if (over->given & BIT(i))
			options->value[i] = over->value[i];
	}
	options->given |= over->given;
}

u64 odess_options_get(const struct odess_options *options, enum odess_option option)
{
	return options->given & BIT(option) ? options->value[option] : option_info[option].fallback;
}
