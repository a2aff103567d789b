/* SPDX-License-Identifier: GPL-2.0 */
/* Quick looks at a block that decide which stages are worth running. */
#ifndef ODESS_CONTENT_H
#define ODESS_CONTENT_H

#include "platform.h"

/* In all three, @bytes is a multiple of 512 and @data is aligned to 8. */
bool odess_is_zero(const void *data, size_t bytes);

/* True if compressing @data is very unlikely to pay. */
bool odess_looks_random(const void *data, size_t bytes);

/* The longest delta that is likely to be stored in less than @data on its own. */
size_t odess_delta_budget(const void *data, size_t bytes);

#endif
