// SPDX-License-Identifier: GPL-2.0
/* Memory, time, processors and locks. */
#include <sched.h>
#include <time.h>

#include "platform.h"

#define PAGE_BYTES 4096

struct odess_overrides odess_overrides;
struct odess_allocations odess_allocations;

void odess_report_bug(const char *file, int line, const char *condition)
{
	fprintf(stderr, "odess: bug at %s:%d: %s\n", file, line, condition);
#ifdef ODESS_TESTING
	abort();
#endif
}

void *odess_alloc(size_t bytes)
{
	void *memory;

	if (odess_overrides.fail_alloc && odess_overrides.fail_alloc(bytes))
		return NULL;
	if (posix_memalign(&memory, bytes >= PAGE_BYTES ? PAGE_BYTES : 64, bytes))
		return NULL;
	atomic64_add(1, &odess_allocations.calls);
	atomic64_add(bytes, &odess_allocations.bytes);
	atomic64_add(1, &odess_allocations.live);
	return memset(memory, 0, bytes);
}

void odess_free(void *memory)
{
	if (memory)
		atomic64_add(-1, &odess_allocations.live);
	free(memory);
}

u64 odess_now_ms(void)
{
	struct timespec now;

	if (odess_overrides.now_ms)
		return odess_overrides.now_ms();
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000ULL + now.tv_nsec / 1000000;
}

u64 odess_random(void)
{
	u64 value;

	if (odess_overrides.random)
		return odess_overrides.random();
	arc4random_buf(&value, sizeof(value));
	return value;
}

unsigned int odess_cpu_count(void)
{
	cpu_set_t allowed;

	if (odess_overrides.cpu_count)
		return odess_overrides.cpu_count;
	/* It fails only if the machine has more CPUs than the set holds. */
	if (sched_getaffinity(0, sizeof(allowed), &allowed))
		return CPU_SETSIZE;
	return CPU_COUNT(&allowed);
}

/* Threads take turns, which spreads them evenly whatever CPUs the process is confined to. */
unsigned int odess_current_cpu(void)
{
	static __thread unsigned int turn;
	static unsigned int turns;

	if (odess_overrides.current_cpu)
		return odess_overrides.current_cpu();
	if (!turn)
		turn = __atomic_add_fetch(&turns, 1, __ATOMIC_RELAXED);
	return turn - 1;
}

/* Threads are preempted anyway. */
void odess_yield(void)
{
}

enum odess_simd odess_simd_begin(void)
{
#ifdef __x86_64__
	if (!odess_overrides.no_avx512 && __builtin_cpu_supports("avx512bw") &&
	    __builtin_cpu_supports("avx512vbmi") && __builtin_cpu_supports("gfni") &&
	    __builtin_cpu_supports("avx512bf16"))
		return ODESS_SIMD_AVX512;
	if (__builtin_cpu_supports("avx2"))
		return ODESS_SIMD_AVX2;
#endif
	return ODESS_SIMD_NONE;
}

void odess_mutex_init(struct odess_mutex *mutex)
{
	pthread_mutex_init(&mutex->mutex, NULL);
	mutex->owner = 0;
}

bool odess_is_held(const struct odess_mutex *mutex)
{
	return pthread_equal(READ_ONCE(mutex->owner), pthread_self());
}

void odess_lock(struct odess_mutex *mutex)
{
	odess_warn_on(odess_is_held(mutex));
	pthread_mutex_lock(&mutex->mutex);
	WRITE_ONCE(mutex->owner, pthread_self());
}

void odess_unlock(struct odess_mutex *mutex)
{
	odess_assert_held(mutex);
	WRITE_ONCE(mutex->owner, 0);
	pthread_mutex_unlock(&mutex->mutex);
}

void odess_cond_init(struct odess_cond *cond)
{
	pthread_cond_init(&cond->cond, NULL);
}

void odess_cond_wait(struct odess_cond *cond, struct odess_mutex *mutex)
{
	odess_assert_held(mutex);
	WRITE_ONCE(mutex->owner, 0);
	pthread_cond_wait(&cond->cond, &mutex->mutex);
	WRITE_ONCE(mutex->owner, pthread_self());
}

void odess_cond_broadcast(struct odess_cond *cond)
{
	pthread_cond_broadcast(&cond->cond);
}
