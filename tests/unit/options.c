// SPDX-License-Identifier: GPL-2.0
#include "store/options.h"
#include "unit.h"

#define KIB 1024ULL
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

static u64 size_of(const char *text)
{
	const char *why;
	u64 bytes;

	if (odess_parse_size(text, &bytes, &why))
		fail_msg("'%s' was refused: %s", text, why);
	return bytes;
}

static void assert_bad_size(const char *text, const char *cause)
{
	const char *why;
	u64 bytes = 7;

	if (odess_parse_size(text, &bytes, &why) != -EINVAL || !strstr(why, cause))
		fail_msg("'%s' was not refused as '%s'", text, cause);
	assert_int_equal(bytes, 7);
}

static void sizes_are_read_as_people_type_them(void **state)
{
	static const char *const ten[] = { "10g", "10G", "10GiB", "10gib", "10 GiB", "10240M" };

	for (size_t i = 0; i < ARRAY_SIZE(ten); i++)
		assert_int_equal(size_of(ten[i]), 10 * GIB);
	assert_int_equal(size_of("0"), 0);
	assert_int_equal(size_of("4096B"), 4096);
	assert_int_equal(size_of("010k"), 10 * KIB);
	assert_int_equal(size_of("1.5T"), 1536 * GIB);
	assert_int_equal(size_of("0.1k"), 102);
	assert_int_equal(size_of("1.999999999999999E"), (2ULL << 60) - 1153);
	assert_int_equal(size_of("18446744073709551615"), U64_MAX);
}

static void bad_sizes_name_the_cause(void **state)
{
	static const char *const malformed[] = { "",	"G",   "-1",   "+1",   " 1",
						 "1 ",	"1.5", "1.G",  ".5G",  "1x",
						 "1Gi", "1GG", "0x10", "1,5G", "1GiBs" };

	for (size_t i = 0; i < ARRAY_SIZE(malformed); i++)
		assert_bad_size(malformed[i], "a number with an optional unit");
	assert_bad_size("10GB", "ambiguous");
	assert_bad_size("10mb", "ambiguous");
	assert_bad_size("16E", "less than 16 EiB");
	assert_bad_size("18446744073709551616", "less than 16 EiB");
	assert_bad_size("17179869184G", "less than 16 EiB");
}

static void fractions_agree_with_wide_arithmetic(void **state)
{
	u64 seed = 1;

	for (int i = 0; i < 20000; i++) {
		unsigned int whole = random_below(&seed, 16), power = 1 + random_below(&seed, 6);
		unsigned int millionths = random_below(&seed, 1000000);
		__uint128_t exact = whole * 1000000 + millionths;
		char text[32];

		snprintf(text, sizeof(text), "%u.%06u%c", whole, millionths, " KMGTPE"[power]);
		assert_int_equal(size_of(text), (exact << (10 * power)) / 1000000);
	}
}

static void defaults_are_as_documented(void **state)
{
	static const char *const expected[] = { "on", "on",  "on",   "on",  "zstd-1",
						"10", "512", "auto", "auto" };
	char text[ODESS_OPTION_TEXT];

	assert_int_equal(ARRAY_SIZE(expected), ODESS_NR_OPTIONS);
	for (int i = 0; i < ODESS_NR_OPTIONS; i++) {
		odess_option_print(i, odess_options_get(&(struct odess_options){}, i), text);
		assert_string_equal(text, expected[i]);
		assert_int_equal(odess_option_is_live(i), i < ODESS_OPT_SECTOR_SIZE);
	}
}

static u64 value_of(enum odess_option option, const char *text)
{
	struct odess_options options = {};
	const char *why;

	if (odess_options_parse(&options, odess_option_name(option), text, &why))
		fail_msg("'%s' was refused: %s", text, why);
	assert_int_equal(options.given, BIT(option));
	return odess_options_get(&options, option);
}

static void values_are_read(void **state)
{
	assert_int_equal(value_of(ODESS_OPT_DELTA, "off"), 0);
	assert_int_equal(value_of(ODESS_OPT_DELTA, "ON"), 1);
	assert_int_equal(value_of(ODESS_OPT_COMPRESSION, "none"), ODESS_COMPRESS_NONE);
	assert_int_equal(value_of(ODESS_OPT_COMPRESSION, "lz4"), ODESS_COMPRESS_LZ4);
	assert_int_equal(value_of(ODESS_OPT_COMPRESSION, "zstd"), ODESS_COMPRESS_ZSTD + 1);
	assert_int_equal(value_of(ODESS_OPT_COMPRESSION, "zstd-19"), ODESS_COMPRESS_ZSTD + 19);
	assert_int_equal(value_of(ODESS_OPT_LOW_SPACE, "25%"), 25);
	assert_int_equal(value_of(ODESS_OPT_SECTOR_SIZE, "4k"), 4096);
	assert_int_equal(value_of(ODESS_OPT_INDEX_SIZE, "1.5g"), 1536 * MIB);
	assert_int_equal(value_of(ODESS_OPT_CACHE_SIZE, "auto"), 0);
}

static void what_is_printed_is_read_back(void **state)
{
	char text[ODESS_OPTION_TEXT];
	u64 seed = 2;

	for (int option = 0; option < ODESS_NR_OPTIONS; option++) {
		unsigned int valid = 0;

		for (u64 i = 0; i < 10000; i++) {
			u64 value = i < 5000 ? i : random_below(&seed, 5000) << (i % 40);

			if (!odess_option_is_valid(option, value))
				continue;
			odess_option_print(option, value, text);
			assert_int_equal(value_of(option, text), value);
			valid++;
		}
		assert_true(valid >= 2);
	}
}

static void bad_pairs_change_nothing_and_say_what_is_accepted(void **state)
{
	static const char *const pairs[][2] = {
		{ "zero", "" },
		{ "dedup", "1" },
		{ "delta", "onn" },
		{ "discard_passdown", "of" },
		{ "compression", "gzip" },
		{ "compression", "zstd-" },
		{ "compression", "zstd-0" },
		{ "compression", "zstd-20" },
		{ "compression", "zstd-18446744073709551361" },
		{ "low_space", "100" },
		{ "low_space", "-1" },
		{ "sector_size", "1024" },
		{ "index_size", "64" },
		{ "cache_size", "2T" },
		{ "cache_size", "1GB" },
	};
	struct odess_options options = {};
	const char *why;

	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++) {
		assert_int_equal(odess_options_parse(&options, pairs[i][0], pairs[i][1], &why),
				 -EINVAL);
		assert_non_null(strstr(why, pairs[i][0]));
	}
	assert_int_equal(odess_options_parse(&options, "delt", "on", &why), -EINVAL);
	for (int i = 0; i < ODESS_NR_OPTIONS; i++)
		assert_non_null(strstr(why, odess_option_name(i)));
	assert_int_equal(options.given, 0);
}

static void a_merge_takes_only_what_was_given(void **state)
{
	struct odess_options saved = {}, table = { .value[ODESS_OPT_LOW_SPACE] = 77 };
	const char *why;

	assert_false(odess_options_parse(&saved, "low_space", "20", &why));
	assert_false(odess_options_parse(&saved, "compression", "lz4", &why));
	assert_false(odess_options_parse(&table, "compression", "none", &why));
	assert_false(odess_options_parse(&table, "delta", "off", &why));
	odess_options_merge(&saved, &table);
	assert_int_equal(odess_options_get(&saved, ODESS_OPT_LOW_SPACE), 20);
	assert_int_equal(odess_options_get(&saved, ODESS_OPT_COMPRESSION), ODESS_COMPRESS_NONE);
	assert_int_equal(odess_options_get(&saved, ODESS_OPT_DELTA), 0);
	assert_int_equal(odess_options_get(&saved, ODESS_OPT_DEDUP), 1);
}

int main(void)
{
	const struct CMUnitTest options[] = {
		cmocka_unit_test(sizes_are_read_as_people_type_them),
		cmocka_unit_test(bad_sizes_name_the_cause),
		cmocka_unit_test(fractions_agree_with_wide_arithmetic),
		cmocka_unit_test(defaults_are_as_documented),
		cmocka_unit_test(values_are_read),
		cmocka_unit_test(what_is_printed_is_read_back),
		cmocka_unit_test(bad_pairs_change_nothing_and_say_what_is_accepted),
		cmocka_unit_test(a_merge_takes_only_what_was_given),
	};

	return cmocka_run_group_tests(options, NULL, NULL);
}
