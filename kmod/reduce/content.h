/* SPDX-License-Identifier: GPL-2.0 */
/* Quick looks at a block that decide which stages are worth running. */
#ifndef ODESS_CONTENT_H
#define ODESS_CONTENT_H

#include "platform.h"

/* @data is aligned to 8, and @bytes a multiple of 64. */
bool odess_is_zero(const void *data, size_t bytes);

/* Several times as fast as the kernel's memcmp(), which has to find the first difference. */
bool odess_is_equal(const void *a, const void *b, size_t bytes);

enum odess_texture {
	ODESS_TEXTURE_ORDINARY,
	/* Noise and runs of one byte, like the padded end of an archive: entropy coding is wasted. */
	ODESS_TEXTURE_PADDED_NOISE,
	/* Compressing it is very unlikely to pay. */
	ODESS_TEXTURE_NOISE,
};

/* @bytes is a multiple of 512. */
enum odess_texture odess_texture_of(const void *data, size_t bytes);

/* The longest delta that is likely to be stored in less than @data on its own: half at most. */
size_t odess_delta_budget(const void *data, size_t bytes);

#endif
