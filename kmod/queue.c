// SPDX-License-Identifier: GPL-2.0
/*
 * Reads and writes wait in two lists, from which workers take a window at a time, in order, until
 * both are empty. As many workers are awake as the backlog is worth, at most one for each CPU. One
 * that waits for the device does not count, so another starts, up to odess_concurrency(). When
 * more reads are outstanding than that, each worker takes its share of them at once.
 *
 * Flushes and long discards each have a worker of their own, and so hold up nothing else.
 *
 * Under memory pressure a workqueue may have just its rescuer. That is enough, as a call into the
 * engine only ever waits for calls that are already running.
 */
#include <linux/blkdev.h>
#include <linux/workqueue.h>

#include "batch.h"
#include "queue.h"

/* A worker gets through this much sooner than another one could be woken for it. */
#define BYTES_PER_WORKER (4 * ODESS_BLOCK_SIZE)

struct queue_worker {
	struct work_struct work;
	struct odess_queue *queue;
	struct list_head idle;
	/* Whether the last batch had to wait. */
	bool slept;
	struct bio_batch batch;
};

struct odess_queue {
	struct odess_volume *vol;
	struct workqueue_struct *data_wq;
	/* Its items do one round and queue themselves again, so that they can share a rescuer. */
	struct workqueue_struct *side_wq;
	struct work_struct flush_work;
	struct work_struct discard_work;

	spinlock_t lock; /* all that follows */
	/* By direction. Short discards count as writes. */
	struct bio_list waiting[2];
	unsigned int last_direction;
	struct bio_list flushes;
	struct bio_list discards;
	u64 waiting_bytes;
	u64 running_bytes;
	/* The reads among both. */
	u64 read_bytes;
	/* The most recently used comes first: its memory is warm. */
	struct list_head idle;
	/* Workers that are neither idle nor in a long wait. */
	unsigned int awake;
	/* Those of them that have yet to run. */
	unsigned int starting;

	struct queue_worker workers[];
};

/* Small bios wait in their submitter's plug: a worker woken for each would preempt it each time. */
struct queue_plug {
	struct blk_plug_cb cb;
	struct bio_list bios;
	unsigned int bytes;
};

static bool needs_worker(const struct odess_queue *queue)
{
	if (queue->waiting_bytes <= (u64)queue->starting * ODESS_BATCH_BYTES)
		return false;
	return queue->awake < num_online_cpus() &&
	       queue->waiting_bytes + queue->running_bytes > (u64)queue->awake * BYTES_PER_WORKER;
}

static void wake_workers(struct odess_queue *queue)
{
	lockdep_assert_held(&queue->lock);
	while (needs_worker(queue) && !list_empty(&queue->idle)) {
		struct queue_worker *worker = list_first_entry(&queue->idle, typeof(*worker), idle);

		list_del(&worker->idle);
		queue->awake++;
		queue->starting++;
		queue_work(queue->data_wq, &worker->work);
	}
}

static void defer(struct odess_queue *queue, struct bio_list *list, struct work_struct *work,
		  struct bio *bio)
{
	spin_lock(&queue->lock);
	bio_list_add(list, bio);
	spin_unlock(&queue->lock);
	queue_work(queue->side_wq, work);
}

static void finish(struct odess_queue *queue, struct bio *bio)
{
	if (bio->bi_opf & REQ_FUA && op_is_write(bio_op(bio)) && !bio->bi_status)
		defer(queue, &queue->flushes, &queue->flush_work, bio);
	else
		bio_endio(bio);
}

/* Returns false, and makes the worker idle, if there is nothing for it to do. */
static bool take_batch(struct odess_queue *queue, struct queue_worker *worker)
{
	/* More workers than CPUs would only reorder the windows, unless they wait for the device. */
	bool surplus = queue->awake > num_online_cpus() && !worker->slept;
	u64 share = queue->read_bytes / odess_concurrency(queue->vol);

	lockdep_assert_held(&queue->lock);
	if (!queue->waiting_bytes || surplus) {
		queue->awake--;
		list_add(&worker->idle, &queue->idle);
		return false;
	}
	if (!bio_list_empty(&queue->waiting[!queue->last_direction]))
		queue->last_direction = !queue->last_direction;
	bio_batch_take(&worker->batch, &queue->waiting[queue->last_direction],
		       min_t(u64, share, ODESS_BATCH_BYTES));
	queue->waiting_bytes -= worker->batch.bytes;
	queue->running_bytes += worker->batch.bytes;
	worker->slept = false;
	wake_workers(queue);
	return true;
}

static void serve_data(struct work_struct *work)
{
	struct queue_worker *worker = container_of(work, struct queue_worker, work);
	struct odess_queue *queue = worker->queue;

	spin_lock(&queue->lock);
	queue->starting--;
	while (take_batch(queue, worker)) {
		struct bio_list finished = BIO_EMPTY_LIST;
		bool reads = queue->last_direction == READ;
		struct bio *bio;

		spin_unlock(&queue->lock);
		bio_batch_run(&worker->batch, queue->vol, &finished);
		while ((bio = bio_list_pop(&finished)))
			finish(queue, bio);
		cond_resched();
		spin_lock(&queue->lock);
		queue->running_bytes -= worker->batch.bytes;
		if (reads)
			queue->read_bytes -= worker->batch.bytes;
	}
	spin_unlock(&queue->lock);
}

struct queue_worker *odess_queue_sleep(void)
{
	struct work_struct *work = current_work();
	struct queue_worker *worker;

	if (!work || work->func != serve_data)
		return NULL;
	worker = container_of(work, struct queue_worker, work);
	worker->slept = true;
	spin_lock(&worker->queue->lock);
	worker->queue->awake--;
	wake_workers(worker->queue);
	spin_unlock(&worker->queue->lock);
	return worker;
}

void odess_queue_woke(struct queue_worker *worker)
{
	if (!worker)
		return;
	spin_lock(&worker->queue->lock);
	worker->queue->awake++;
	spin_unlock(&worker->queue->lock);
}

/* One flush serves all that waited when it began. */
static void serve_flushes(struct work_struct *work)
{
	struct odess_queue *queue = container_of(work, struct odess_queue, flush_work);
	blk_status_t status;
	struct bio_list bios;
	struct bio *bio;

	spin_lock(&queue->lock);
	bios = queue->flushes;
	bio_list_init(&queue->flushes);
	spin_unlock(&queue->lock);
	if (bio_list_empty(&bios))
		return;

	status = odess_blk_status(odess_flush(queue->vol));
	while ((bio = bio_list_pop(&bios))) {
		bio->bi_status = status;
		bio_endio(bio);
	}
}

static void serve_discard(struct work_struct *work)
{
	struct odess_queue *queue = container_of(work, struct odess_queue, discard_work);
	struct bio *bio;
	int error;

	spin_lock(&queue->lock);
	bio = bio_list_pop(&queue->discards);
	if (!bio_list_empty(&queue->discards))
		queue_work(queue->side_wq, work);
	spin_unlock(&queue->lock);
	if (!bio)
		return;

	error = odess_discard(queue->vol, iter_offset(&bio->bi_iter), bio->bi_iter.bi_size);
	bio->bi_status = odess_blk_status(error);
	finish(queue, bio);
}

static void hand_over(struct odess_queue *queue, struct bio_list *bios)
{
	struct bio *bio;

	spin_lock(&queue->lock);
	while ((bio = bio_list_pop(bios))) {
		bio_list_add(&queue->waiting[bio_data_dir(bio)], bio);
		queue->waiting_bytes += bio->bi_iter.bi_size;
		if (bio_data_dir(bio) == READ)
			queue->read_bytes += bio->bi_iter.bi_size;
	}
	wake_workers(queue);
	spin_unlock(&queue->lock);
}

static void unplug(struct blk_plug_cb *cb, bool from_schedule)
{
	struct queue_plug *plug = container_of(cb, struct queue_plug, cb);

	hand_over(cb->data, &plug->bios);
	kfree(plug);
}

static void submit_data(struct odess_queue *queue, struct bio *bio)
{
	struct blk_plug_cb *cb = blk_check_plugged(unplug, queue, sizeof(struct queue_plug));
	struct queue_plug unplugged = {};
	struct queue_plug *plug = cb ? container_of(cb, struct queue_plug, cb) : &unplugged;

	bio_batch_prepare(bio);
	bio_list_add(&plug->bios, bio);
	plug->bytes += bio->bi_iter.bi_size;
	if (!cb) {
		hand_over(queue, &plug->bios);
	} else if (plug->bytes >= ODESS_BATCH_BYTES) {
		/* No empty plug may stay behind: only its bios keep the queue and the module alive. */
		list_del(&cb->list);
		unplug(cb, false);
	}
}

void odess_queue_submit(struct odess_queue *queue, struct bio *bio)
{
	/* The dm core sends a flush without data, and its data afterwards. */
	if (bio->bi_opf & REQ_PREFLUSH)
		defer(queue, &queue->flushes, &queue->flush_work, bio);
	else if (!bio->bi_iter.bi_size)
		finish(queue, bio);
	else if (bio_op(bio) == REQ_OP_DISCARD && bio->bi_iter.bi_size > ODESS_BATCH_BYTES)
		defer(queue, &queue->discards, &queue->discard_work, bio);
	else
		submit_data(queue, bio);
}

struct odess_queue *odess_queue_create(struct odess_volume *vol, const char *name)
{
	const unsigned int flags = WQ_UNBOUND | WQ_MEM_RECLAIM;
	unsigned int nr_workers = odess_concurrency(vol), i;
	struct odess_queue *queue = odess_alloc(struct_size(queue, workers, nr_workers));

	if (!queue)
		return NULL;
	queue->vol = vol;
	spin_lock_init(&queue->lock);
	INIT_WORK(&queue->flush_work, serve_flushes);
	INIT_WORK(&queue->discard_work, serve_discard);
	INIT_LIST_HEAD(&queue->idle);
	for (i = 0; i < nr_workers; i++) {
		queue->workers[i].queue = queue;
		INIT_WORK(&queue->workers[i].work, serve_data);
		list_add_tail(&queue->workers[i].idle, &queue->idle);
	}

	queue->data_wq = alloc_workqueue("odess-%s", flags, 0, name);
	queue->side_wq = alloc_workqueue("odess-sync-%s", flags, 0, name);
	if (!queue->data_wq || !queue->side_wq) {
		odess_queue_destroy(queue);
		return NULL;
	}
	return queue;
}

void odess_queue_destroy(struct odess_queue *queue)
{
	if (queue->data_wq)
		destroy_workqueue(queue->data_wq);
	if (queue->side_wq)
		destroy_workqueue(queue->side_wq);
	odess_free(queue);
}
