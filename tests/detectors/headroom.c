// SPDX-License-Identifier: GPL-2.0
/*
 * How much better could the bases be? For a sample of the unique blocks, every block that was
 * stored whole before is searched for content in common. Those with most are then tried as bases,
 * alone and in pairs.
 */
#include <stdio.h>

#include "../unit/seeded.h"
#include "parts.h"
#include "pipeline.h"
#include "reduce/content.h"

#define SAMPLES 500
#define FINALISTS 16

/* Samples are indexed at every byte and bases read piece by piece: 31 common bytes are found. */
#define PIECE 16
#define TABLE_BITS 22
#define FILTER_BITS 25

struct sample {
	u32 id;
	u8 data[BLOCK];
	struct finalist {
		u32 id, pieces;
	} finalists[FINALISTS];
};

/* A piece that a sample holds. */
struct posting {
	u32 next, check;
	u16 sample;
};

struct search {
	struct archive archive;
	struct sample samples[SAMPLES];
	/* Small enough for a cache, and most pieces stop here. */
	u64 filter[BIT(FILTER_BITS) / 64];
	u32 table[BIT(TABLE_BITS)];
	struct posting postings[SAMPLES * BLOCK];
	u32 nr_postings;
};

enum {
	WHOLE,
	CHOSEN,
	BEST_SINGLE,
	BEST_PAIR,
	NR_COSTS
};

/* 0 for a run, which needs no base. */
static u64 hash_piece(const u8 *piece)
{
	u64 first = get_unaligned_le64(piece), second = get_unaligned_le64(piece + 8);
	u64 seed = first * 0x9e3779b97f4a7c15ULL ^ (second << 32 | second >> 32);

	return first == second ? 0 : next_random(&seed);
}

static u32 filter_bit(u64 hash)
{
	return hash >> (64 - FILTER_BITS);
}

static void index_sample(struct search *search, int sample)
{
	const u8 *data = search->samples[sample].data;

	for (int at = 0; at + PIECE <= BLOCK; at++) {
		u64 hash = hash_piece(data + at);
		u32 *head = &search->table[hash >> (64 - TABLE_BITS)];
		const struct posting *last = &search->postings[*head];

		if (!hash || (last->check == (u32)hash && last->sample == sample))
			continue;
		search->filter[filter_bit(hash) / 64] |= BIT_ULL(filter_bit(hash) % 64);
		search->postings[++search->nr_postings] = (struct posting){ *head, hash, sample };
		*head = search->nr_postings;
	}
}

static void take_samples(struct search *search)
{
	const struct archive *archive = &search->archive;
	u8 buffer[MAX_CHUNK];
	u64 seed = 1;

	for (int i = 0; i < SAMPLES; i++) {
		u32 id = 1 + random_below(&seed, archive->next_id - 1);

		search->samples[i].id = id;
		memcpy(search->samples[i].data, archive_chunk(archive, id, buffer),
		       archive->chunks[id].bytes);
		index_sample(search, i);
	}
}

/* The finalists stay sorted, most pieces first. */
static void enter(struct sample *sample, struct finalist entrant)
{
	if (entrant.pieces <= sample->finalists[FINALISTS - 1].pieces)
		return;
	for (int i = 0; i < FINALISTS; i++)
		if (entrant.pieces > sample->finalists[i].pieces)
			swap(entrant, sample->finalists[i]);
}

static void search_base(struct search *search, u32 id)
{
	const struct chunk *base = &search->archive.chunks[id];
	u16 pieces[SAMPLES] = {};

	for (size_t at = 0; at + PIECE <= base->bytes; at += PIECE) {
		u64 hash = hash_piece(search->archive.log + base->log_offset + at);

		if (!(search->filter[filter_bit(hash) / 64] >> filter_bit(hash) % 64 & 1))
			continue;
		for (u32 i = search->table[hash >> (64 - TABLE_BITS)]; i;
		     i = search->postings[i].next)
			pieces[search->postings[i].sample] += search->postings[i].check ==
							      (u32)hash;
	}
	for (int i = 0; i < SAMPLES; i++)
		if (pieces[i] && id < search->samples[i].id)
			enter(&search->samples[i], (struct finalist){ id, pieces[i] });
}

/* The compressed size of a delta, within the usual budget, or SIZE_MAX. */
static size_t cost_with(struct archive *archive, const struct sample *sample, u32 first, u32 second)
{
	size_t bytes = archive->chunks[sample->id].bytes;
	const u32 bases[ODESS_MAX_BASES] = { first, second };
	u8 delta[BLOCK];

	if (!first)
		return SIZE_MAX;
	bytes = archive_encode(archive, bases, sample->data, bytes, delta,
			       odess_delta_budget(sample->data, bytes));
	return bytes ? compressed_size(delta, bytes) : SIZE_MAX;
}

static void add_costs(struct archive *archive, const struct sample *sample, double *means)
{
	const struct chunk *chunk = &archive->chunks[sample->id];
	const struct finalist *finalists = sample->finalists;
	size_t whole = compressed_size(sample->data, chunk->bytes);
	size_t chosen = compressed_size(archive->log + chunk->log_offset, chunk->record_bytes);
	size_t single = whole, pair = chosen;

	for (int i = 0; i < 2; i++)
		single = min(single, cost_with(archive, sample, chunk->bases[i], 0));
	for (int i = 0; i < FINALISTS && finalists[i].id; i++) {
		single = min(single, cost_with(archive, sample, finalists[i].id, 0));
		for (int j = 0; j < i; j++)
			pair = min(pair,
				   cost_with(archive, sample, finalists[j].id, finalists[i].id));
	}
	means[WHOLE] += (double)whole / SAMPLES;
	means[CHOSEN] += (double)chosen / SAMPLES;
	means[BEST_SINGLE] += (double)single / SAMPLES;
	means[BEST_PAIR] += (double)min(single, pair) / SAMPLES;
}

static void report_set(const struct input *input)
{
	struct search *search = reserve(sizeof(*search));
	struct archive *archive = &search->archive;
	double means[NR_COSTS] = {}, possible;

	archive_write(archive, input, &default_method, FIXED_BLOCKS);
	take_samples(search);
	for (u32 id = 1; id < archive->next_id; id++)
		if (!archive->chunks[id].bases[0])
			search_base(search, id);
	for (int i = 0; i < SAMPLES; i++)
		add_costs(archive, &search->samples[i], means);

	possible = means[WHOLE] - means[BEST_PAIR];
	printf("| %s | %.0f | %.0f | %.0f | %.0f | %.0f%% |\n", input->name, means[WHOLE],
	       means[CHOSEN], means[BEST_SINGLE], means[BEST_PAIR],
	       possible > 0 ? 100 * (means[WHOLE] - means[CHOSEN]) / possible : 100);
	archive_free(archive);
	release(search, sizeof(*search));
}

void report_headroom(const struct input *inputs, int count)
{
	start_table("Headroom, compressed bytes a block", 1,
		    "set | no delta | our bases | best base | best pair | saving reached");
	for (int i = 0; i < count; i++)
		report_set(&inputs[i]);
	putchar('\n');
}
