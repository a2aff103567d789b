/* SPDX-License-Identifier: GPL-2.0 */
/* Odess: index keys that similar blocks are likely to share. */
#ifndef ODESS_FEATURES_H
#define ODESS_FEATURES_H

#include "platform.h"

#define ODESS_MAX_FEATURES 12
#define ODESS_MAX_KEYS 4
#define ODESS_DEFAULT_FEATURES 4
#define ODESS_DEFAULT_GROUP 1

/* Each key is the hash of @group consecutive features. */
struct odess_scheme {
	u8 features;
	u8 group;
};

bool odess_scheme_is_valid(struct odess_scheme scheme);

/* Fills all of @keys. 0 is no key: an unused place, or a block without a sample. */
void odess_keys(struct odess_scheme scheme, const void *data, size_t bytes,
		u32 keys[ODESS_MAX_KEYS]);

#endif
