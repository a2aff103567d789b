/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What each sector holds, and what it held before and until when. A read may return any value
 * that the sector has had since the read began; after a cut, any since the last flush began.
 * Safe from any thread. Ranges are in bytes.
 */
#ifndef ODESS_SIM_MODEL_H
#define ODESS_SIM_MODEL_H

#include "data.h"

struct span {
	u64 at;
	u64 bytes;
};

struct former_value {
	u64 hash;
	/* When the write that replaced it returned. */
	u64 until;
	/* The sector's value before this one, or 0. */
	u32 older;
};

struct model {
	struct odess_mutex lock;
	u64 bytes;
	u8 *data;
	/* For each sector: its newest former value, and whether someone is changing it. */
	u32 *newest;
	bool *claimed;
	struct former_value *formers;
	u32 nr_formers;
	u64 time;
	u64 durable;
};

void model_init(struct model *model, u64 bytes);
void model_destroy(struct model *model);

u64 model_time(struct model *model);
/* A flush that began at @time has succeeded. */
void model_flushed(struct model *model, u64 time);
/* Only the present values can be seen from now on. */
void model_settle(struct model *model);

/* No two changes to one sector run at once, or their order would be unknown. */
bool model_claim(struct model *model, struct span span);
void model_unclaim(struct model *model, struct span span);
/* A change to claimed sectors. NULL stands for zeros. */
void model_begin(struct model *model, struct span span, const u8 *data);
void model_end(struct model *model, struct span span);

/* The offset of the first sector whose value it has not had @since, or -1. */
s64 model_refute(struct model *model, struct span span, const u8 *data, u64 since);
void model_invent(struct model *model, u64 *seed, enum content content, struct span span, u8 *out);

#endif
