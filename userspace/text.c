// SPDX-License-Identifier: GPL-2.0
#include <langinfo.h>
#include <locale.h>
#include <stdarg.h>
#include <uuid/uuid.h>
#include <wchar.h>
#include <wctype.h>

#include "text.h"

#define LAST_CODE_POINT 0x10ffff

static bool terminal_has_utf8;

void text_init(void)
{
	setlocale(LC_CTYPE, "");
	terminal_has_utf8 = !strcmp(nl_langinfo(CODESET), "UTF-8");
	/* Labels are UTF-8 whatever the user's locale. */
	setlocale(LC_CTYPE, "C.UTF-8");
}

struct string string_of(const char *format, ...)
{
	struct string result;
	va_list values;

	va_start(values, format);
	vsnprintf(result.text, sizeof(result.text), format, values);
	va_end(values);
	return result;
}

struct word size_text(u64 bytes)
{
	const char *unit = "KMGTPE";
	double value = bytes / 1024.0;
	struct word result;

	for (; value >= 1023.5; value /= 1024)
		unit++;
	if (bytes < 1024)
		snprintf(result.text, sizeof(result.text), "%llu B", bytes);
	else
		snprintf(result.text, sizeof(result.text), "%.*f %ciB",
			 (value < 9.995) + (value < 99.95), value, *unit);
	return result;
}

struct word uuid_text(const u8 *uuid)
{
	struct word result;

	uuid_unparse_lower(uuid, result.text);
	return result;
}

struct word option_text(const struct odess_options *options, enum odess_option option)
{
	struct word value;

	odess_option_print(option, odess_options_get(options, option), value.text);
	return value;
}

double percent(u64 part, u64 whole)
{
	return whole ? 100.0 * part / whole : 0;
}

struct string bar_text(u64 part, u64 whole, unsigned int width)
{
	const char *full = terminal_has_utf8 ? "\u2588" : "#";
	const char *empty = terminal_has_utf8 ? "\u00b7" : ".";
	unsigned int filled = percent(part, whole) * width / 100 + 0.5;
	struct string result = { "" };
	char *end = result.text;

	for (unsigned int i = 0; i < width; i++)
		end = stpcpy(end, i < filled ? full : empty);
	return result;
}

static struct string escape(const char *text, int (*keep)(wint_t character))
{
	struct string result = { "" };
	char *end = result.text;

	while (*text && end + MB_LEN_MAX < result.text + sizeof(result.text)) {
		mbstate_t state = {};
		wchar_t character;
		ssize_t length = mbrtowc(&character, text, strnlen(text, MB_LEN_MAX), &state);

		if (length > 0 && keep(character)) {
			end = mempcpy(end, text, length);
			text += length;
		} else {
			end += sprintf(end, "\\x%02x", (u8)*text++);
		}
	}
	return result;
}

static int is_unicode(wint_t character)
{
	return character <= LAST_CODE_POINT;
}

static int is_plain(wint_t character)
{
	return character < 128 && (iswalnum(character) || character == '-' || character == '_');
}

struct string printable(const char *text)
{
	return escape(text, iswprint);
}

struct string valid_utf8(const char *text)
{
	return escape(text, is_unicode);
}

struct string encoded(const char *text)
{
	return escape(text, is_plain);
}
