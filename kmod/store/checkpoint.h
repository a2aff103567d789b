/* SPDX-License-Identifier: GPL-2.0 */
/* Saving the tables as they were at the end of one commit. Called with the volume's lock held. */
#ifndef ODESS_CHECKPOINT_H
#define ODESS_CHECKPOINT_H

#include "store/format.h"

struct odess_worker;

/* No chunk on the device has an id this far past the last checkpoint's. */
#define ODESS_CRASH_ID_GAP (1U << 20)

bool odess_checkpoint_is_due(const struct odess_volume *vol);
/* Writers must wait, or replay would have too much to do. */
bool odess_checkpoint_is_overdue(const struct odess_volume *vol);

/* For the holder of the role. Writers carry on meanwhile. A failure fails the volume. */
int odess_checkpoint(struct odess_worker *w);
/* Writes the sealed superblock to each of @copies in turn, with a flush before and after. */
int odess_write_supers(struct odess_volume *vol, unsigned int copies);

#endif
