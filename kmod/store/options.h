/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Options, as KEY VALUE pairs in a table line or saved in the superblock. A value in the table
 * wins over a saved one, and that over the default.
 */
#ifndef ODESS_OPTIONS_H
#define ODESS_OPTIONS_H

#include "platform.h"

/* The numbers and the values are stored in the superblock. */
enum odess_option {
	/* zero, dedup, delta, discard_passdown: on (the default) or off */
	ODESS_OPT_ZERO,
	ODESS_OPT_DEDUP,
	ODESS_OPT_DELTA,
	ODESS_OPT_DISCARD_PASSDOWN,
	/* compression: none, lz4, zstd, or zstd-1 (the default) to zstd-19 */
	ODESS_OPT_COMPRESSION,
	/* low_space: warn when less than this percentage is free; 0 to 99, 10 by default */
	ODESS_OPT_LOW_SPACE,
	/* sector_size: 512 (the default) or 4096 */
	ODESS_OPT_SECTOR_SIZE,
	/* index_size, cache_size: a size, or auto (0, the default) */
	ODESS_OPT_INDEX_SIZE,
	ODESS_OPT_CACHE_SIZE,
	ODESS_NR_OPTIONS
};

/* Values of ODESS_OPT_COMPRESSION; level n of zstd is ODESS_COMPRESS_ZSTD + n. */
#define ODESS_COMPRESS_NONE 0
#define ODESS_COMPRESS_LZ4 1
#define ODESS_COMPRESS_ZSTD 256

/* Room for any value as text. */
#define ODESS_OPTION_TEXT 24

struct odess_options {
	/* Bit n is set if value[n] was given. All zeros is the empty set. */
	u32 given;
	u64 value[ODESS_NR_OPTIONS];
};

const char *odess_option_name(enum odess_option option);
/* False for an option that is fixed while the volume is open. */
bool odess_option_is_live(enum odess_option option);
bool odess_option_is_valid(enum odess_option option, u64 value);
/* Writes @value as odess_options_parse() accepts it. */
void odess_option_print(enum odess_option option, u64 value, char text[ODESS_OPTION_TEXT]);

/* Adds one pair. On -EINVAL, @why is a constant string that says what would be accepted. */
int odess_options_parse(struct odess_options *options, const char *key, const char *value,
			const char **why);
/* Lays the given values of @over on top of @options. */
void odess_options_merge(struct odess_options *options, const struct odess_options *over);
/* The given value, or the default. */
u64 odess_options_get(const struct odess_options *options, enum odess_option option);

/* Accepts 4096, 10g, 10G, 10GiB and 1.5T, all in powers of 1024. 10GB is ambiguous: refused. */
int odess_parse_size(const char *text, u64 *bytes, const char **why);

#endif
