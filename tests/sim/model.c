// SPDX-License-Identifier: GPL-2.0
#include "model.h"

#define SECTOR 512U
#define STILL_RUNNING U64_MAX

void model_init(struct model *model, u64 bytes)
{
	*model = (struct model){
		.bytes = bytes,
		.data = must(calloc(bytes, 1)),
		.newest = must(calloc(bytes / SECTOR, sizeof(*model->newest))),
		.claimed = must(calloc(bytes / SECTOR, sizeof(*model->claimed))),
		.nr_formers = 1,
	};
	odess_mutex_init(&model->lock);
}

void model_destroy(struct model *model)
{
	free(model->data);
	free(model->newest);
	free(model->claimed);
	free(model->formers);
}

u64 model_time(struct model *model)
{
	u64 time;

	odess_lock(&model->lock);
	time = model->time;
	odess_unlock(&model->lock);
	return time;
}

void model_flushed(struct model *model, u64 time)
{
	odess_lock(&model->lock);
	model->durable = max(model->durable, time);
	odess_unlock(&model->lock);
}

void model_settle(struct model *model)
{
	memset(model->newest, 0, model->bytes / SECTOR * sizeof(*model->newest));
	model->nr_formers = 1;
}

bool model_claim(struct model *model, struct span span)
{
	bool *first = model->claimed + span.at / SECTOR, free;

	odess_lock(&model->lock);
	free = !memchr(first, true, span.bytes / SECTOR);
	if (free)
		memset(first, true, span.bytes / SECTOR);
	odess_unlock(&model->lock);
	return free;
}

void model_unclaim(struct model *model, struct span span)
{
	odess_lock(&model->lock);
	memset(model->claimed + span.at / SECTOR, false, span.bytes / SECTOR);
	odess_unlock(&model->lock);
}

static void replace(struct model *model, u64 sector, const u8 *value)
{
	u8 *data = model->data + sector * SECTOR;

	if (!memcmp(data, value, SECTOR))
		return;
	if (is_power_of_2(model->nr_formers))
		model->formers = must(reallocarray(model->formers, 2 * model->nr_formers,
						   sizeof(*model->formers)));
	model->formers[model->nr_formers] = (struct former_value){
		.hash = XXH3_64bits(data, SECTOR),
		.until = STILL_RUNNING,
		.older = model->newest[sector],
	};
	model->newest[sector] = model->nr_formers++;
	memcpy(data, value, SECTOR);
}

void model_begin(struct model *model, struct span span, const u8 *data)
{
	static const u8 zeros[SECTOR];

	odess_lock(&model->lock);
	if (!data || memcmp(model->data + span.at, data, span.bytes))
		for (u64 done = 0; done < span.bytes; done += SECTOR)
			replace(model, (span.at + done) / SECTOR, data ? data + done : zeros);
	odess_unlock(&model->lock);
}

void model_end(struct model *model, struct span span)
{
	odess_lock(&model->lock);
	model->time++;
	for (u64 at = span.at; at < span.at + span.bytes; at += SECTOR)
		for (u32 i = model->newest[at / SECTOR];
		     i && model->formers[i].until == STILL_RUNNING; i = model->formers[i].older)
			model->formers[i].until = model->time;
	odess_unlock(&model->lock);
}

static bool has_held(const struct model *model, u64 sector, const u8 *value, u64 since)
{
	u64 hash;

	if (!memcmp(model->data + sector * SECTOR, value, SECTOR))
		return true;
	hash = XXH3_64bits(value, SECTOR);
	for (u32 i = model->newest[sector]; i && model->formers[i].until > since;
	     i = model->formers[i].older)
		if (model->formers[i].hash == hash)
			return true;
	return false;
}

s64 model_refute(struct model *model, struct span span, const u8 *data, u64 since)
{
	s64 wrong = -1;

	odess_lock(&model->lock);
	if (memcmp(model->data + span.at, data, span.bytes))
		for (u64 done = 0; wrong < 0 && done < span.bytes; done += SECTOR)
			if (!has_held(model, (span.at + done) / SECTOR, data + done, since))
				wrong = span.at + done;
	odess_unlock(&model->lock);
	return wrong;
}

void model_invent(struct model *model, u64 *seed, enum content content, struct span span, u8 *out)
{
	bool copies = content >= CONTENT_DUPLICATE;

	if (copies)
		odess_lock(&model->lock);
	fill_content(seed, content, out, span.bytes, model->data, model->bytes, span.at % 4096);
	if (copies)
		odess_unlock(&model->lock);
}
