// SPDX-License-Identifier: GPL-2.0
/* All the memory of a volume: planned, allocated at once when it opens, and lent to callers. */
#include "store/io.h"
#include "store/super.h"
#include "store/volume.h"

#define MIB (1ULL << 20)
#define DEFAULT_CACHE_BYTES (44 * MIB)
#define MAX_CACHE_BYTES (64 * 1024 * MIB)
#define BASE_INDEX_BYTES (18 * MIB)
#define MIN_INDEX_BYTES (64U << 10)
#define MAX_INDEX_BYTES (256 * 1024 * MIB)
/* 448 MiB for each TiB. */
#define DEVICE_BYTES_PER_INDEX_BYTE 2341U
#define MAX_RECENT_BYTES (4 * MIB)
#define MIN_WORKERS 32U
#define MAX_CODERS 64U

/* One allocation, and the pointer to it in its owner. */
struct part {
	size_t offset;
	u64 bytes;
};

#define VOLUME_PART(member, size) ((struct part){ offsetof(struct odess_volume, member), size })
#define WORKER_PART(member, size)                           \
	{                                                   \
		offsetof(struct odess_worker, member), size \
	}
#define MAX_VOLUME_PARTS (22 + ODESS_NR_HEADS)

static const struct part worker_parts[] = {
	WORKER_PART(data, ODESS_BATCH_BYTES),
	WORKER_PART(stage, ODESS_STAGE_BYTES),
	WORKER_PART(content, ODESS_FRAME_MAX_CONTENT),
	WORKER_PART(bases, (ODESS_MAX_BASES * ODESS_BLOCK_SIZE)),
	WORKER_PART(deltas, (ODESS_MAX_BASES * ODESS_BLOCK_SIZE)),
	WORKER_PART(block, ODESS_BLOCK_SIZE),
	WORKER_PART(page_buffer, ODESS_ITEM_BUFFER_BYTES(ODESS_PAGE_MAX_BYTES)),
	WORKER_PART(page_scratch, ODESS_PAGE_SCRATCH_BYTES),
};

static unsigned int list_parts(const struct odess_plan *plan, struct part parts[MAX_VOLUME_PARTS])
{
	u64 pages = plan->nr_pages, frames = plan->nr_frames[0] + plan->nr_frames[1];
	unsigned int i, n = 0;

	parts[n++] = VOLUME_PART(workers, (plan->nr_workers + 1) * sizeof(struct odess_worker));
	parts[n++] = VOLUME_PART(coders, plan->nr_coders * sizeof(struct odess_coder));
	parts[n++] = VOLUME_PART(tables.pages, pages * sizeof(struct odess_page));
	parts[n++] = VOLUME_PART(tables.memory, pages * ODESS_PAGE_SIZE);
	parts[n++] = VOLUME_PART(tables.buckets, pages * sizeof(void *));
	parts[n++] = VOLUME_PART(tables.frozen, pages * sizeof(void *));
	parts[n++] = VOLUME_PART(tables.run_buffer, ODESS_ITEM_BUFFER_BYTES(ODESS_RUN_BYTES));
	parts[n++] = VOLUME_PART(frames.frames, frames * sizeof(struct odess_cached_frame));
	parts[n++] = VOLUME_PART(frames.buckets, frames * sizeof(void *));
	for (i = 0; i < ODESS_NR_FRAME_SIZES; i++)
		parts[n++] = VOLUME_PART(frames.memory[i],
					 (u64)plan->nr_frames[i] * ODESS_FRAME_SLOT_BYTES(i));
	parts[n++] = VOLUME_PART(journal.memory, ODESS_NR_COMMITS * ODESS_COMMIT_MAX_BYTES);
	parts[n++] = VOLUME_PART(journal.changes, ODESS_CHANGES_MAX_BYTES);
	parts[n++] = VOLUME_PART(journal.tally.postings,
				 ODESS_TALLY_SIZE * sizeof(struct odess_posting));
	parts[n++] = VOLUME_PART(ledger.postings,
				 ODESS_MAX_POSTINGS * sizeof(struct odess_posting));
	for (i = 0; i < ODESS_NR_HEADS; i++)
		parts[n++] = VOLUME_PART(heads[i].buffer, ODESS_HEAD_BUFFER_BYTES);
	parts[n++] = VOLUME_PART(cleaner.segment, plan->segment_bytes);
	parts[n++] = VOLUME_PART(cleaner.moves, ODESS_MAX_MOVES * sizeof(struct odess_move));
	for (i = 0; i < 2; i++)
		parts[n++] = VOLUME_PART(cleaner.packers[i].content, ODESS_FRAME_MAX_CONTENT);
	parts[n++] = VOLUME_PART(super, ODESS_SUPER_MAX_BYTES);
	return n;
}

void odess_plan(struct odess_plan *plan, u64 device_bytes, u32 segment_bytes, u32 replay_pages,
		const struct odess_options *options)
{
	u64 cache = odess_options_get(options, ODESS_OPT_CACHE_SIZE) ?: DEFAULT_CACHE_BYTES;
	u64 index = odess_options_get(options, ODESS_OPT_INDEX_SIZE);
	u32 holders;

	plan->segment_bytes = segment_bytes;
	plan->nr_coders = min(odess_cpu_count(), MAX_CODERS);
	plan->nr_workers = max(MIN_WORKERS, 2 * plan->nr_coders);
	holders = plan->nr_workers + 1;

	/* Three quarters for table pages, and most of the rest for the usual size of frame. */
	cache = min(cache, MAX_CACHE_BYTES);
	plan->nr_pages = max_t(u64, cache / 4 * 3 / ODESS_PAGE_SIZE,
			       odess_tables_min_pages(replay_pages, holders));
	plan->nr_frames[0] = max_t(u64, cache / 16 * 3 / ODESS_FRAME_SLOT_BYTES(0), 2 * holders);
	plan->nr_frames[1] = max_t(u64, cache / 16 / ODESS_FRAME_SLOT_BYTES(1), holders);

	index = index ?: BASE_INDEX_BYTES + device_bytes / DEVICE_BYTES_PER_INDEX_BYTE;
	index = clamp_t(u64, index, MIN_INDEX_BYTES, MAX_INDEX_BYTES);
	plan->recent_bytes = round_down(min(index / 8, MAX_RECENT_BYTES), ODESS_BLOCK_SIZE);
	plan->index_bytes = round_down(index - plan->recent_bytes, ODESS_BLOCK_SIZE);
}

static u64 parts_bytes(const struct part *parts, unsigned int count)
{
	u64 bytes = 0;

	while (count--)
		bytes += round_up(parts[count].bytes, ODESS_BLOCK_SIZE);
	return bytes;
}

u64 odess_plan_bytes(const struct odess_plan *plan)
{
	struct part parts[MAX_VOLUME_PARTS];
	unsigned int count = list_parts(plan, parts);

	return sizeof(struct odess_volume) + parts_bytes(parts, count) +
	       (plan->nr_workers + 1) * parts_bytes(worker_parts, ARRAY_SIZE(worker_parts)) +
	       plan->nr_coders * odess_codec_memory() + plan->index_bytes + plan->recent_bytes;
}

u64 odess_memory_needed(u64 device_bytes, const struct odess_options *options)
{
	struct odess_plan plan;

	odess_plan(&plan, device_bytes, odess_default_segment_bytes(device_bytes), 0, options);
	return odess_plan_bytes(&plan);
}

static void **pointer_to(void *owner, const struct part *part)
{
	return (void **)((u8 *)owner + part->offset);
}

static bool allocate_parts(void *owner, const struct part *parts, unsigned int count)
{
	for (; count; count--, parts++) {
		*pointer_to(owner, parts) = odess_alloc(parts->bytes);
		if (!*pointer_to(owner, parts))
			return false;
	}
	return true;
}

static void free_parts(void *owner, const struct part *parts, unsigned int count)
{
	while (count--)
		odess_free(*pointer_to(owner, &parts[count]));
}

static bool allocate(struct odess_volume *vol)
{
	const struct odess_plan *plan = &vol->plan;
	struct part parts[MAX_VOLUME_PARTS];
	u32 i;

	if (odess_index_init(&vol->hints.main, plan->index_bytes, ODESS_KEEP_SAMPLE) ||
	    odess_index_init(&vol->hints.recent, plan->recent_bytes, ODESS_KEEP_RECENT) ||
	    !allocate_parts(vol, parts, list_parts(plan, parts)))
		return false;

	for (i = 0; i <= plan->nr_workers; i++)
		if (!allocate_parts(&vol->workers[i], worker_parts, ARRAY_SIZE(worker_parts)))
			return false;
	for (i = 0; i < plan->nr_coders; i++) {
		vol->coders[i].codec = odess_codec_create();
		if (!vol->coders[i].codec)
			return false;
	}
	return true;
}

static void set_up_journal(struct odess_journal *journal)
{
	u32 i;

	odess_mutex_init(&journal->flush_lock);
	odess_cond_init(&journal->progress);
	journal->tally.capacity = ODESS_TALLY_SIZE;
	for (i = 0; i < ODESS_NR_COMMITS; i++)
		journal->commits[i].buffer = journal->memory + i * ODESS_COMMIT_MAX_BYTES;
}

static void set_up(struct odess_volume *vol)
{
	const struct odess_plan *plan = &vol->plan;
	u32 i;

	odess_mutex_init(&vol->lock);
	odess_cond_init(&vol->worker_idle);
	odess_cond_init(&vol->claims.released);
	odess_cond_init(&vol->readers.drained);
	odess_cond_init(&vol->maintenance.progress);
	vol->readers.epoch = 1;
	vol->ledger.capacity = ODESS_MAX_POSTINGS;

	INIT_LIST_HEAD(&vol->idle_workers);
	for (i = 0; i <= plan->nr_workers; i++)
		vol->workers[i].vol = vol;
	for (i = 0; i < plan->nr_workers; i++)
		list_add_tail(&vol->workers[i].list, &vol->idle_workers);
	for (i = 0; i < plan->nr_coders; i++)
		odess_mutex_init(&vol->coders[i].lock);

	vol->tables.nr_pages = plan->nr_pages;
	vol->tables.nr_buckets = plan->nr_pages;
	odess_tables_setup(&vol->tables, plan->nr_workers + 1);
	odess_frame_cache_setup(&vol->frames, plan->nr_frames);
	set_up_journal(&vol->journal);
}

struct odess_volume *odess_volume_create(const struct odess_plan *plan)
{
	struct odess_volume *vol = odess_alloc(sizeof(*vol));

	if (!vol)
		return NULL;
	vol->plan = *plan;
	if (!allocate(vol)) {
		odess_volume_destroy(vol);
		return NULL;
	}
	set_up(vol);
	return vol;
}

void odess_volume_destroy(struct odess_volume *vol)
{
	struct part parts[MAX_VOLUME_PARTS];
	u32 i;

	for (i = 0; vol->workers && i <= vol->plan.nr_workers; i++)
		free_parts(&vol->workers[i], worker_parts, ARRAY_SIZE(worker_parts));
	for (i = 0; vol->coders && i < vol->plan.nr_coders && vol->coders[i].codec; i++)
		odess_codec_destroy(vol->coders[i].codec);
	free_parts(vol, parts, list_parts(&vol->plan, parts));
	odess_index_destroy(&vol->hints.main);
	odess_index_destroy(&vol->hints.recent);
	odess_free(vol);
}

unsigned int odess_concurrency(const struct odess_volume *vol)
{
	return vol->plan.nr_workers;
}

/* The worker last used is lent first, as its buffers are still in the processor's cache. */
struct odess_worker *odess_worker_get(struct odess_volume *vol)
{
	struct odess_worker *w;

	while (list_empty(&vol->idle_workers))
		odess_cond_wait(&vol->worker_idle, &vol->lock);
	w = list_first_entry(&vol->idle_workers, struct odess_worker, list);
	list_del_init(&w->list);
	return w;
}

void odess_worker_put(struct odess_worker *w)
{
	odess_assert_held(&w->vol->lock);
	list_add(&w->list, &w->vol->idle_workers);
	odess_cond_broadcast(&w->vol->worker_idle);
}

struct odess_coder *odess_coder_get(struct odess_volume *vol)
{
	struct odess_coder *coder = &vol->coders[odess_current_cpu() % vol->plan.nr_coders];

	odess_lock(&coder->lock);
	return coder;
}

void odess_coder_put(struct odess_coder *coder)
{
	odess_unlock(&coder->lock);
}
