/* SPDX-License-Identifier: GPL-2.0 */
/* What the unit tests share: cmocka, and seeded data. */
#ifndef ODESS_UNIT_H
#define ODESS_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <cmocka.h>

#include "seeded.h"

/* Random bytes in an allocation of just that size, so that ASan sees a step outside. */
static inline u8 *random_buffer(u64 *seed, size_t bytes)
{
	u8 *buffer = malloc(bytes);

	assert_non_null(buffer);
	fill_random(seed, buffer, bytes);
	return buffer;
}

#endif
