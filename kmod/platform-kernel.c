// SPDX-License-Identifier: GPL-2.0
/* The kernel's side of platform.h: memory, time, waiting and block I/O. */
#include <linux/blkdev.h>
#include <linux/highmem.h>
#include <linux/ktime.h>
#include <linux/mm.h>
#include <linux/random.h>
#include <linux/sched.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "device.h"
#include "platform.h"
#include "queue.h"

/* Enough to keep a device busy when memory has run out. */
#define RESERVED_BIOS 16
#define MAX_DISCARD_BYTES SZ_1G

void *odess_alloc(size_t bytes)
{
	/* Failing to start a volume is better than killing a process for it. */
	gfp_t gfp = GFP_KERNEL | __GFP_RETRY_MAYFAIL | __GFP_NOWARN;
	size_t done;
	u8 *memory;

	if (bytes <= PAGE_SIZE)
		return kzalloc(bytes, gfp);

	/* kvzalloc() would round up to a power of two, and stops at 2 GiB. */
	memory = vmalloc_huge(bytes, gfp);
	/* Through the new mapping, which spares I/O its faults where mappings are lazy (UML). */
	for (done = 0; memory && done < bytes; done += SZ_1M) {
		memset(memory + done, 0, min_t(size_t, bytes - done, SZ_1M));
		cond_resched();
	}
	return memory;
}

void odess_free(void *memory)
{
	kvfree(memory);
}

u64 odess_now_ms(void)
{
	return ktime_to_ms(ktime_get_coarse());
}

u64 odess_random(void)
{
	return get_random_u64();
}

unsigned int odess_cpu_count(void)
{
	return num_online_cpus();
}

unsigned int odess_current_cpu(void)
{
	return raw_smp_processor_id();
}

void odess_yield(void)
{
	cond_resched();
}

void odess_cond_wait(struct odess_cond *cond, struct odess_mutex *lock)
{
	struct queue_worker *worker = odess_queue_sleep();
	DEFINE_WAIT(wait);

	prepare_to_wait(&cond->waiters, &wait, TASK_UNINTERRUPTIBLE);
	odess_unlock(lock);
	schedule();
	finish_wait(&cond->waiters, &wait);
	odess_queue_woke(worker);
	odess_lock(lock);
}

int odess_device_init(struct odess_device *device, struct block_device *bdev)
{
	device->bdev = bdev;
	return bioset_init(&device->bios, RESERVED_BIOS, 0, BIOSET_NEED_BVECS);
}

void odess_device_exit(struct odess_device *device)
{
	bioset_exit(&device->bios);
}

u64 odess_device_bytes(struct odess_device *device)
{
	return bdev_nr_bytes(device->bdev);
}

unsigned int odess_device_alignment(struct odess_device *device)
{
	return bdev_logical_block_size(device->bdev);
}

static void put_io(struct odess_io *io)
{
	if (atomic_dec_and_test(&io->pending))
		complete(&io->done);
}

static void end_bio(struct bio *bio)
{
	struct odess_io *io = bio->bi_private;
	bool cannot_discard = bio_op(bio) == REQ_OP_DISCARD && bio->bi_status == BLK_STS_NOTSUPP;

	if (bio->bi_status && !cannot_discard)
		WRITE_ONCE(io->error, blk_status_to_errno(bio->bi_status));
	bio_put(bio);
	put_io(io);
}

/* Cannot fail, provided that each bio is submitted before the next is asked for. */
static struct bio *new_bio(struct odess_io *io, struct odess_device *device, blk_opf_t opf,
			   u64 offset, unsigned int pages)
{
	struct bio *bio = bio_alloc_bioset(device->bdev, pages, opf, GFP_NOIO, &device->bios);

	bio->bi_iter.bi_sector = offset >> SECTOR_SHIFT;
	bio->bi_end_io = end_bio;
	bio->bi_private = io;
	atomic_inc(&io->pending);
	return bio;
}

/* Returns how much of @buffer the bio took. */
static size_t add_buffer(struct bio *bio, void *buffer, size_t bytes)
{
	bool mapped = is_vmalloc_addr(buffer);
	size_t added = 0;

	while (added < bytes) {
		void *next = buffer + added;
		struct page *page = mapped ? vmalloc_to_page(next) : virt_to_page(next);
		size_t length = min_t(size_t, bytes - added, PAGE_SIZE - offset_in_page(next));

		if (!bio_add_page(bio, page, length, offset_in_page(next)))
			break;
		added += length;
	}
	return added;
}

static void submit_data(struct odess_io *io, struct odess_device *device, blk_opf_t opf, u64 offset,
			void *buffer, size_t bytes)
{
	if (is_vmalloc_addr(buffer)) {
		flush_kernel_vmap_range(buffer, bytes);
		if (!op_is_write(opf)) {
			io->mapped = buffer;
			io->mapped_bytes = bytes;
		}
	}
	while (bytes) {
		unsigned int pages = DIV_ROUND_UP(offset_in_page(buffer) + bytes, PAGE_SIZE);
		struct bio *bio = new_bio(io, device, opf, offset, bio_max_segs(pages));
		size_t added = add_buffer(bio, buffer, bytes);

		submit_bio(bio);
		offset += added;
		buffer += added;
		bytes -= added;
	}
}

static void submit_discard(struct odess_io *io, struct odess_device *device, u64 offset,
			   size_t bytes)
{
	if (!bdev_max_discard_sectors(device->bdev))
		return;
	while (bytes) {
		struct bio *bio = new_bio(io, device, REQ_OP_DISCARD, offset, 0);
		size_t length = min_t(size_t, bytes, MAX_DISCARD_BYTES);

		bio->bi_iter.bi_size = length;
		submit_bio(bio);
		offset += length;
		bytes -= length;
		cond_resched();
	}
}

void odess_io_start(struct odess_io *io, struct odess_device *device, enum odess_io_op op,
		    u64 offset, void *buffer, size_t bytes)
{
	/* The last two flags exempt a write from writeback throttling: somebody waits for it. */
	const blk_opf_t write = REQ_OP_WRITE | REQ_SYNC | REQ_IDLE;

	init_completion(&io->done);
	atomic_set(&io->pending, 1);
	io->error = 0;
	io->mapped = NULL;

	switch (op) {
	case ODESS_IO_READ:
		submit_data(io, device, REQ_OP_READ, offset, buffer, bytes);
		break;
	case ODESS_IO_WRITE:
		submit_data(io, device, write, offset, buffer, bytes);
		break;
	case ODESS_IO_FLUSH:
		submit_bio(new_bio(io, device, write | REQ_PREFLUSH, 0, 0));
		break;
	case ODESS_IO_DISCARD:
		submit_discard(io, device, offset, bytes);
		break;
	}
	put_io(io);
}

int odess_io_wait(struct odess_io *io)
{
	if (!try_wait_for_completion(&io->done)) {
		struct queue_worker *worker = odess_queue_sleep();

		wait_for_completion_io(&io->done);
		odess_queue_woke(worker);
	}
	if (io->mapped)
		invalidate_kernel_vmap_range(io->mapped, io->mapped_bytes);
	return io->error;
}
