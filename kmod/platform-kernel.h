/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's side of platform.h: types and inline parts. */
#ifndef ODESS_PLATFORM_KERNEL_H
#define ODESS_PLATFORM_KERNEL_H

#include <linux/atomic.h>
#include <linux/bitops.h>
#include <linux/bug.h>
#include <linux/build_bug.h>
#include <linux/completion.h>
#include <linux/errno.h>
#include <linux/kernel.h>
#include <linux/limits.h>
#include <linux/list.h>
#include <linux/lockdep.h>
#include <linux/log2.h>
#include <linux/minmax.h>
#include <linux/mutex.h>
#include <linux/prefetch.h>
#include <linux/sched.h>
#include <linux/sort.h>
#include <linux/string.h>
#include <linux/wait.h>
#include <linux/xxhash.h>

#include "compat.h"

static_assert(BITS_PER_LONG == 64, "dm-odess needs a 64-bit kernel");
static_assert(PAGE_SIZE % 4096 == 0, "dm-odess needs pages of 4 KiB or a multiple of that");

struct odess_mutex {
	struct mutex mutex; /* the owner says what it guards */
};

/* Macros, so that lockdep gives each call site a class of its own and reports that site. */
#define odess_mutex_init(lock) mutex_init(&(lock)->mutex)
#define odess_lock(lock) mutex_lock(&(lock)->mutex)
#define odess_unlock(lock) mutex_unlock(&(lock)->mutex)
#define odess_assert_held(lock) lockdep_assert_held(&(lock)->mutex)

struct odess_cond {
	wait_queue_head_t waiters;
};

#define odess_cond_init(cond) init_waitqueue_head(&(cond)->waiters)

void odess_cond_wait(struct odess_cond *cond, struct odess_mutex *lock);

static inline void odess_cond_broadcast(struct odess_cond *cond)
{
	/* The mutex orders this test after a waiter's arrival. */
	if (waitqueue_active(&cond->waiters))
		wake_up_all(&cond->waiters);
}

#define odess_warn_on(condition) WARN_ON_ONCE(condition)

struct odess_device;

struct odess_io {
	struct completion done;
	/* Bios in flight, and one for the submitter. */
	atomic_t pending;
	int error;
	/* What a read fills through a virtual mapping. */
	void *mapped;
	unsigned int mapped_bytes;
};

#endif
