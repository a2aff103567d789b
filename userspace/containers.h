/* SPDX-License-Identifier: GPL-2.0 */
/* Files whose bytes are not those that a volume would be given. */
#ifndef ODESS_CONTAINERS_H
#define ODESS_CONTAINERS_H

#include "platform.h"

#define CONTAINER_HEAD_BYTES 512

/*
 * Dies, saying how to get at the real bytes, if @head starts a container. Within a folder only
 * disk images count: a compressed file there is just a file.
 */
void refuse_container(const char *name, const u8 *head, size_t bytes, bool within_folder);

#endif
