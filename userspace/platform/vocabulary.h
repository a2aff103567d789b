/* SPDX-License-Identifier: GPL-2.0 */
/* The few kernel types and helpers that the engine is written with. */
#ifndef ODESS_VOCABULARY_H
#define ODESS_VOCABULARY_H

#include <assert.h>
#include <errno.h>
#include <limits.h>
#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

typedef __u8 u8;
typedef __u16 u16;
typedef __u32 u32;
typedef __u64 u64;
typedef __s8 s8;
typedef __s16 s16;
typedef __s32 s32;
typedef __s64 s64;

#define U8_MAX ((u8)~0U)
#define U16_MAX ((u16)~0U)
#define U32_MAX (~0U)
#define U64_MAX (~0ULL)

#ifdef __CHECKER__
#define __force __attribute__((force))
#else
#define __force
#endif
#define __packed __attribute__((__packed__))
#define __aligned(bytes) __attribute__((__aligned__(bytes)))
#define __printf(format, first) __attribute__((__format__(__printf__, format, first)))
#define __maybe_unused __attribute__((__unused__))
#define fallthrough __attribute__((__fallthrough__))

/* The message is optional. */
#undef static_assert
#define static_assert(condition, ...) _Static_assert(condition, #condition)

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define prefetch(address) __builtin_prefetch(address)
#define READ_ONCE(place) __atomic_load_n(&(place), __ATOMIC_RELAXED)
#define WRITE_ONCE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELAXED)

#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))
#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define BIT(n) (1UL << (n))
#define BIT_ULL(n) (1ULL << (n))
#define DIV_ROUND_UP(n, unit) (((n) + (unit)-1) / (unit))
/* As in the kernel, these two need a power of two. */
#define round_down(n, unit) ((n) & ~((typeof(n))(unit)-1))
#define round_up(n, unit) ((((n)-1) | ((typeof(n))(unit)-1)) + 1)

#define odess_pick(a, relation, b)                      \
	({                                              \
		__auto_type left_ = (a);                \
		__auto_type right_ = (b);               \
		left_ relation right_ ? left_ : right_; \
	})
#define min(a, b) odess_pick(a, <, b)
#define max(a, b) odess_pick(a, >, b)
#define min_t(type, a, b) min((type)(a), (type)(b))
#define max_t(type, a, b) max((type)(a), (type)(b))
#define clamp_t(type, value, low, high) min_t(type, max_t(type, value, low), high)

#define swap(a, b)                      \
	do {                            \
		typeof(a) first_ = (a); \
		(a) = (b);              \
		(b) = first_;           \
	} while (0)

#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
#define odess_little(bits, value) ((u##bits)(value))
#else
#define odess_little(bits, value) __builtin_bswap##bits(value)
#endif

#define ODESS_DEFINE_LITTLE_ENDIAN(bits)                                      \
	static inline __le##bits cpu_to_le##bits(u##bits value)               \
	{                                                                     \
		return (__force __le##bits)odess_little(bits, value);         \
	}                                                                     \
	static inline u##bits le##bits##_to_cpu(__le##bits value)             \
	{                                                                     \
		return odess_little(bits, (__force u##bits)value);            \
	}                                                                     \
	static inline u##bits get_unaligned_le##bits(const void *place)       \
	{                                                                     \
		u##bits value = 0;                                            \
		memcpy(&value, place, sizeof(value));                         \
		return odess_little(bits, value);                             \
	}                                                                     \
	static inline void put_unaligned_le##bits(u##bits value, void *place) \
	{                                                                     \
		value = odess_little(bits, value);                            \
		memcpy(place, &value, sizeof(value));                         \
	}

ODESS_DEFINE_LITTLE_ENDIAN(16)
ODESS_DEFINE_LITTLE_ENDIAN(32)
ODESS_DEFINE_LITTLE_ENDIAN(64)

static inline unsigned int __ffs64(u64 word)
{
	return __builtin_ctzll(word);
}

static inline int fls64(u64 word)
{
	return word ? 64 - __builtin_clzll(word) : 0;
}

static inline unsigned int hweight64(u64 word)
{
	return __builtin_popcountll(word);
}

static inline bool is_power_of_2(u64 n)
{
	return hweight64(n) == 1;
}

static inline u64 xxh64(const void *data, size_t bytes, u64 seed)
{
	return XXH64(data, bytes, seed);
}

/* Elements are always swapped as plain bytes: pass NULL for @unused. */
static inline void sort(void *base, size_t count, size_t size,
			int (*compare)(const void *a, const void *b), void *unused)
{
	qsort(base, count, size, compare);
}

typedef struct {
	s64 value;
} atomic64_t;

static inline void atomic64_add(s64 amount, atomic64_t *atomic)
{
	__atomic_fetch_add(&atomic->value, amount, __ATOMIC_RELAXED);
}

static inline s64 atomic64_read(const atomic64_t *atomic)
{
	return READ_ONCE(atomic->value);
}

static inline void atomic64_set(atomic64_t *atomic, s64 value)
{
	WRITE_ONCE(atomic->value, value);
}

#endif
