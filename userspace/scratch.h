/* SPDX-License-Identifier: GPL-2.0 */
/* A throwaway device in an unlinked file, no larger than its filesystem can spare. */
#ifndef ODESS_SCRATCH_H
#define ODESS_SCRATCH_H

#include "devices.h"

struct scratch {
	const char *folder;
	bool in_memory;
	int fd;
	struct odess_device *device;
	struct odess_device_ops ops;
};

/* Of @bytes, or fewer if there is no room. @folder may be NULL. Dies unless it succeeds. */
void scratch_open(struct scratch *scratch, const char *folder, u64 bytes);
void scratch_close(struct scratch *scratch);

#endif
