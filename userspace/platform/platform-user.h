/* SPDX-License-Identifier: GPL-2.0 */
/* The types and inline parts of platform.h in userspace. Include platform.h, not this. */
#ifndef ODESS_PLATFORM_USER_H
#define ODESS_PLATFORM_USER_H

#include <pthread.h>

#include "list.h"
#include "vocabulary.h"

/* Aborts if built with ODESS_TESTING. */
void odess_report_bug(const char *file, int line, const char *condition);

#define odess_warn_on(condition)                                          \
	({                                                                \
		bool happened_ = (condition);                             \
		if (unlikely(happened_))                                  \
			odess_report_bug(__FILE__, __LINE__, #condition); \
		happened_;                                                \
	})

struct odess_mutex {
	pthread_mutex_t mutex;
	/* 0 while it is free. */
	pthread_t owner;
};

struct odess_cond {
	pthread_cond_t cond;
};

void odess_mutex_init(struct odess_mutex *mutex);
void odess_lock(struct odess_mutex *mutex);
void odess_unlock(struct odess_mutex *mutex);
bool odess_is_held(const struct odess_mutex *mutex);
#define odess_assert_held(mutex) ((void)odess_warn_on(!odess_is_held(mutex)))

void odess_cond_init(struct odess_cond *cond);
void odess_cond_wait(struct odess_cond *cond, struct odess_mutex *mutex);
void odess_cond_broadcast(struct odess_cond *cond);

enum odess_simd odess_simd_begin(void);

static inline void odess_simd_end(void)
{
}

struct odess_device;

/* Synchronous, called from any thread with aligned ranges inside the device; 0 or -errno. */
struct odess_device_ops {
	int (*read)(struct odess_device *device, void *buffer, size_t bytes, u64 offset);
	int (*write)(struct odess_device *device, const void *buffer, size_t bytes, u64 offset);
	/* These three may be NULL. */
	int (*flush)(struct odess_device *device);
	int (*discard)(struct odess_device *device, u64 bytes, u64 offset);
	void (*close)(struct odess_device *device);
};

/* Embed it in a device of your own, or see devices.h. */
struct odess_device {
	const struct odess_device_ops *ops;
	/* May grow, with WRITE_ONCE(). */
	u64 bytes;
	unsigned int alignment;
};

struct odess_io {
	int result;
};

/* What tests may replace, while no other thread runs. All zeros is the real thing. */
struct odess_overrides {
	u64 (*now_ms)(void);
	u64 (*random)(void);
	/* Asked before each odess_alloc(); true makes it fail. */
	bool (*fail_alloc)(size_t bytes);
	unsigned int cpu_count;
	unsigned int (*current_cpu)(void);
	bool no_avx512;
};

extern struct odess_overrides odess_overrides;

struct odess_allocations {
	/* Calls of odess_alloc() that succeeded, and the bytes that they asked for. */
	atomic64_t calls;
	atomic64_t bytes;
	/* Those not yet freed. */
	atomic64_t live;
};

extern struct odess_allocations odess_allocations;

#endif
