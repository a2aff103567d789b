/* SPDX-License-Identifier: GPL-2.0 */
/* An ioctl returns only an errno; the reason is in the kernel's log. */
#ifndef ODESS_KMSG_H
#define ODESS_KMSG_H

#include "text.h"

/* Forgets what has been logged so far. */
void kmsg_mark(void);
/* Device-mapper's warnings and errors since the mark, each after a newline. */
struct string kmsg_reasons(void);

#endif
