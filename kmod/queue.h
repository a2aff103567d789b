/* SPDX-License-Identifier: GPL-2.0 */
/* Hands bios to workers, as calls into the engine block. */
#ifndef ODESS_DM_QUEUE_H
#define ODESS_DM_QUEUE_H

struct bio;
struct odess_queue;
struct odess_volume;
struct queue_worker;

struct odess_queue *odess_queue_create(struct odess_volume *vol, const char *name);
/* No bio may be outstanding. */
void odess_queue_destroy(struct odess_queue *queue);
/* Takes a read, write, flush or discard. It neither sleeps nor fails. */
void odess_queue_submit(struct odess_queue *queue, struct bio *bio);

/*
 * These bracket a long wait, so that another worker can have the CPU meanwhile. Any thread may
 * call them: for one that is not a worker, the first returns NULL and the second accepts that.
 */
struct queue_worker *odess_queue_sleep(void);
void odess_queue_woke(struct queue_worker *worker);

#endif
