/* SPDX-License-Identifier: GPL-2.0 */
/* Numbers and untrusted strings as text. Results come by value, for use within an expression. */
#ifndef ODESS_TEXT_H
#define ODESS_TEXT_H

#include "store/options.h"

/* Longer text is cut short. */
struct string {
	char text[PATH_MAX];
};

struct word {
	char text[40];
};

/* Call once, first. */
void text_init(void);

__printf(1, 2) struct string string_of(const char *format, ...);

/* As in "1.50 GiB". */
struct word size_text(u64 bytes);
struct word uuid_text(const u8 *uuid);
/* The given value, or the default. */
struct word option_text(const struct odess_options *options, enum odess_option option);
/* @width characters, filled in proportion. */
struct string bar_text(u64 part, u64 whole, unsigned int width);
double percent(u64 part, u64 whole);

/* For a terminal: \xNN in place of control characters and of bytes that are not UTF-8. */
struct string printable(const char *text);
/* For JSON: only bytes that are not UTF-8 become \xNN. */
struct string valid_utf8(const char *text);
/* For udev and shells: all but letters, digits, - and _ become \xNN. */
struct string encoded(const char *text);

#endif
