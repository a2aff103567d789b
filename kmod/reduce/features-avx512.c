// SPDX-License-Identifier: GPL-2.0
/* As features-avx2.c, for 64 positions and eight transforms at once. */
#include "sample.h"

typedef u8 u8x64 __attribute__((vector_size(64)));
typedef u16 u16x32 __attribute__((vector_size(64)));
typedef u32 u32x16 __attribute__((vector_size(64)));

#define FEATURES_PER_VECTOR 8

/* The tables, and the previous 64 positions' sums over their last 1, 2 and 4 bytes. */
struct scanner {
	u8x64 low, high;
	u8x64 sum1, sum2, sum4;
};

struct minimum {
	u32x16 multipliers, addends, features;
};

#define EIGHT_FROM(n) (n), (n) + 1, (n) + 2, (n) + 3, (n) + 4, (n) + 5, (n) + 6, (n) + 7

static const u8 positions[64] = {
	EIGHT_FROM(0),	EIGHT_FROM(8),	EIGHT_FROM(16), EIGHT_FROM(24),
	EIGHT_FROM(32), EIGHT_FROM(40), EIGHT_FROM(48), EIGHT_FROM(56),
};

static __always_inline u8x64 load(const void *from)
{
	u8x64 vector;

	asm("vmovdqu64 %1, %0" : "=v"(vector) : "m"(*(const u8(*)[64])from));
	return vector;
}

static __always_inline u8x64 load_table(const u8 (*table)[16])
{
	u8x64 vector;

	asm("vbroadcasti32x4 %1, %0" : "=v"(vector) : "m"(*table));
	return vector;
}

static __always_inline u32x16 broadcast(u64 value)
{
	u32x16 vector;

	asm("vpbroadcastq %1, %0" : "=v"(vector) : "r"(value));
	return vector;
}

/* The table is there four times, so only the low half of each byte matters. */
static __always_inline u8x64 look_up(u8x64 table, u8x64 bytes)
{
	u8x64 values;

	asm("vpermb %1, %2, %0" : "=v"(values) : "v"(table), "v"(bytes));
	return values;
}

/* For each position, the value @distance positions earlier. Moves @now to @before. */
static __always_inline u8x64 earlier(u8x64 *before, u8x64 now, const u8 distance)
{
	u8x64 values = *before, from = load(positions) + 64 - distance;

	asm("vpermt2b %2, %1, %0" : "+v"(values) : "v"(from), "v"(now));
	*before = now;
	return values;
}

/* No instruction shifts bytes, but one multiplies their bits by a matrix. */
static __always_inline u8x64 shift_left(u8x64 bytes, unsigned int bits)
{
	const u64 matrix = 0x0102040810204080ULL >> 8 * bits;
	u8x64 values;

	asm("vgf2p8affineqb $0, %2, %1, %0" : "=v"(values) : "v"(bytes), "v"(broadcast(matrix)));
	return values;
}

static __always_inline struct scanner start_scanner(void)
{
	return (struct scanner){
		.low = load_table(&odess_gear_low),
		.high = load_table(&odess_gear_high),
	};
}

static __always_inline u64 scan_stretch(struct scanner *scanner, const u8 *data)
{
	u8x64 bytes = load(data);
	u8x64 sum = look_up(scanner->low, bytes) ^
		    look_up(scanner->high, (u8x64)((u16x32)bytes >> 4));
	u64 zeros;

	sum += shift_left(earlier(&scanner->sum1, sum, 1), 1);
	sum += shift_left(earlier(&scanner->sum2, sum, 2), 2);
	sum += shift_left(earlier(&scanner->sum4, sum, 4), 4);
	asm("vptestnmb %1, %1, %0" : "=k"(zeros) : "v"(sum));
	return zeros;
}

static __always_inline struct minimum start_minimum(unsigned int first)
{
	return (struct minimum){
		.multipliers = (u32x16)load(odess_multipliers + first),
		.addends = (u32x16)load(odess_addends + first),
		.features = broadcast(ODESS_NO_FEATURE),
	};
}

static __always_inline void lower_minimum(struct minimum *minimum, u64 fingerprint)
{
	u32x16 values = broadcast(fingerprint) * minimum->multipliers + minimum->addends;

	asm("vpminuq %1, %0, %0" : "+v"(minimum->features) : "v"(values));
}

static __always_inline void finish_minimum(const struct minimum *minimum, u64 *features)
{
	asm("vmovdqu64 %1, %0"
	    : "=m"(*(u64(*)[FEATURES_PER_VECTOR])features)
	    : "v"(minimum->features));
}

#include "features-vector.h"

void odess_features_avx512(const u8 *data, size_t bytes, unsigned int count,
			   u64 features[ODESS_MAX_FEATURES])
{
	vector_features(data, bytes, count, features);
}
