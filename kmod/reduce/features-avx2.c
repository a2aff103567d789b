// SPDX-License-Identifier: GPL-2.0
/*
 * The Gear hash for 32 positions at once, and four transforms at once. The kernel has no
 * immintrin.h, and the compilers' builtins differ, so instructions without an operator are asm.
 */
#include "sample.h"

typedef u8 u8x32 __attribute__((vector_size(32)));
typedef u16 u16x16 __attribute__((vector_size(32)));
typedef u32 u32x8 __attribute__((vector_size(32)));
typedef s64 s64x4 __attribute__((vector_size(32)));

#define FEATURES_PER_VECTOR 4

/* The tables, and the previous 32 positions' sums over their last 1, 2 and 4 bytes. */
struct scanner {
	u8x32 low, high;
	u8x32 sum1, sum2, sum4;
};

/* AVX2 compares only signed numbers, so the features are held with their top bit inverted. */
struct minimum {
	u32x8 multipliers, addends;
	s64x4 features;
};

static __always_inline u8x32 load(const void *from)
{
	u8x32 vector;

	asm("vmovdqu %1, %0" : "=x"(vector) : "m"(*(const u8(*)[32])from));
	return vector;
}

static __always_inline u8x32 load_table(const u8 (*table)[16])
{
	u8x32 vector;

	asm("vbroadcasti128 %1, %0" : "=x"(vector) : "m"(*table));
	return vector;
}

static __always_inline u32x8 broadcast(u64 value)
{
	u32x8 vector;

	asm("vmovq %1, %x0; vpbroadcastq %x0, %0" : "=x"(vector) : "r"(value));
	return vector;
}

static __always_inline u8x32 look_up(u8x32 table, u8x32 bytes)
{
	u8x32 values;

	asm("vpshufb %2, %1, %0" : "=x"(values) : "x"(table), "x"(bytes & 15));
	return values;
}

/* For each position, the value @distance positions earlier. Moves @now to @before. */
static __always_inline u8x32 earlier(u8x32 *before, u8x32 now, const int distance)
{
	u8x32 middle, values;

	asm("vperm2i128 $0x21, %2, %1, %0" : "=x"(middle) : "x"(*before), "x"(now));
	switch (distance) {
	case 1:
		asm("vpalignr $15, %2, %1, %0" : "=x"(values) : "x"(now), "x"(middle));
		break;
	case 2:
		asm("vpalignr $14, %2, %1, %0" : "=x"(values) : "x"(now), "x"(middle));
		break;
	default:
		asm("vpalignr $12, %2, %1, %0" : "=x"(values) : "x"(now), "x"(middle));
	}
	*before = now;
	return values;
}

static __always_inline struct scanner start_scanner(void)
{
	return (struct scanner){
		.low = load_table(&odess_gear_low),
		.high = load_table(&odess_gear_high),
	};
}

/* Returns a bit for each of the next 32 positions at which the hash is zero. */
static __always_inline u64 scan_vector(struct scanner *scanner, const u8 *data)
{
	u8x32 bytes = load(data);
	u8x32 sum = look_up(scanner->low, bytes) ^
		    look_up(scanner->high, (u8x32)((u16x16)bytes >> 4));
	u32 zeros;

	sum += earlier(&scanner->sum1, sum, 1) << 1;
	sum += earlier(&scanner->sum2, sum, 2) << 2;
	sum += (u8x32)((u16x16)earlier(&scanner->sum4, sum, 4) << 4) & 0xf0;
	asm("vpmovmskb %1, %0" : "=r"(zeros) : "x"(sum == 0));
	return zeros;
}

static __always_inline u64 scan_stretch(struct scanner *scanner, const u8 *data)
{
	u64 first_half = scan_vector(scanner, data);

	return first_half | scan_vector(scanner, data + 32) << 32;
}

static __always_inline struct minimum start_minimum(unsigned int first)
{
	return (struct minimum){
		.multipliers = (u32x8)load(odess_multipliers + first),
		.addends = (u32x8)load(odess_addends + first) ^ broadcast(BIT_ULL(63)),
		.features = (s64x4)broadcast(ODESS_NO_FEATURE ^ BIT_ULL(63)),
	};
}

static __always_inline void lower_minimum(struct minimum *minimum, u64 fingerprint)
{
	s64x4 values = (s64x4)(broadcast(fingerprint) * minimum->multipliers + minimum->addends);

	asm("vpblendvb %2, %1, %0, %0"
	    : "+x"(minimum->features)
	    : "x"(values), "x"(minimum->features > values));
}

static __always_inline void finish_minimum(const struct minimum *minimum, u64 *features)
{
	s64x4 values = minimum->features ^ (s64x4)broadcast(BIT_ULL(63));

	asm("vmovdqu %1, %0" : "=m"(*(u64(*)[FEATURES_PER_VECTOR])features) : "x"(values));
}

#include "features-vector.h"

void odess_features_avx2(const u8 *data, size_t bytes, unsigned int count,
			 u64 features[ODESS_MAX_FEATURES])
{
	vector_features(data, bytes, count, features);
}
