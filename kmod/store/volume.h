/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An open volume. Locks nest in this order:
 *
 *   maintenance role -> journal.flush_lock -> lock
 *   a coder's lock and frames.lock, each alone
 *
 * @lock is never held across hashing, coding or I/O. The role is a flag under @lock that is held
 * across all three; it is the right to write checkpoints, move chunks and free segments.
 *
 * What protects each field:
 *   I: fixed while open    L: @lock    M: the role    LM: either to read, both to change
 */
#ifndef ODESS_VOLUME_H
#define ODESS_VOLUME_H

#include "store/batch.h"
#include "store/checkpoint.h"
#include "store/cleaner.h"
#include "store/fetch.h"
#include "store/head.h"
#include "store/hints.h"
#include "store/journal.h"
#include "store/ledger.h"
#include "store/maintain.h"
#include "store/refs.h"
#include "store/space.h"
#include "store/table.h"

/* All the memory that one call into the engine needs. */
struct odess_worker {
	struct odess_volume *vol;
	struct list_head list; /* L */
	struct odess_fetch fetch;
	struct odess_batch batch;
	struct odess_frame frame;
	struct odess_choice choice;
	/* A batch of blocks. */
	u8 *data;
	/* ODESS_STAGE_BYTES: frames on their way from the device, or to the journal. */
	u8 *stage;
	/* The content of one frame. */
	u8 *content;
	/* ODESS_MAX_BASES blocks each. */
	u8 *bases;
	u8 *deltas;
	/* One block. */
	u8 *block;
	u8 *page_buffer;
	u8 *page_scratch;
};

struct odess_coder {
	struct odess_mutex lock;
	struct odess_codec *codec;
};

/* How much of everything a volume has. */
struct odess_plan {
	u32 segment_bytes;
	u32 nr_workers;
	u32 nr_coders;
	u32 nr_pages;
	u32 nr_frames[ODESS_NR_FRAME_SIZES];
	u64 index_bytes;
	u64 recent_bytes;
};

struct odess_volume {
	struct odess_device *device; /* I */
	struct odess_hooks hooks; /* I */
	struct odess_plan plan; /* I */
	struct odess_scheme scheme; /* I */
	u64 salt; /* I */
	u32 alignment; /* I */
	u32 segment_bytes; /* I */
	u32 segment_shift; /* I */
	/* LM; these two only grow, so READ_ONCE() will do as well. */
	u32 nr_segments;
	u64 logical_bytes;

	struct odess_mutex lock;
	/* LM: what the next superblock will say. */
	struct odess_info info;
	struct odess_options given; /* L: what overrides info.saved */
	struct odess_options options; /* L: the two merged */
	bool started; /* LM */
	const char *failure; /* L */
	enum odess_mode mode; /* L */
	u64 next_chunk; /* L */
	u64 totals[ODESS_NR_TOTALS]; /* L */
	struct odess_tables tables; /* L */
	struct odess_journal journal; /* L */
	struct odess_space space; /* L */
	struct odess_claims claims; /* L */
	struct odess_readers readers; /* L */
	struct odess_hints hints; /* L, but for the indexes */
	struct odess_maintenance maintenance; /* L */
	struct odess_reaper reaper; /* L */

	struct odess_ledger ledger; /* M */
	struct odess_head heads[ODESS_NR_HEADS]; /* M */
	struct odess_cleaner cleaner; /* M */
	struct odess_disk_super *super; /* M */

	/* The last one goes with the role. */
	struct odess_worker *workers; /* I */
	struct list_head idle_workers; /* L */
	struct odess_cond worker_idle;
	struct odess_coder *coders; /* I */
	struct odess_frame_cache frames;
	atomic64_t events[ODESS_NR_COUNTERS];
};

#define odess_count(vol, name, amount) atomic64_add(amount, &(vol)->events[ODESS_COUNTER_##name])

/* Counts, and returns the error for, something on the device that fails validation. */
static inline int odess_damage(struct odess_volume *vol)
{
	odess_count(vol, checksum_errors, 1);
	return -EUCLEAN;
}

static inline u64 odess_segment_start(const struct odess_volume *vol, u32 segment)
{
	return ODESS_SEGMENTS_START + ((u64)segment << vol->segment_shift);
}

static inline u64 odess_segment_of(const struct odess_volume *vol, u64 address)
{
	return (address - ODESS_SEGMENTS_START) >> vol->segment_shift;
}

/* The bytes from @address to the end of its segment. */
static inline u32 odess_segment_rest(const struct odess_volume *vol, u64 address)
{
	return vol->segment_bytes - ((address - ODESS_SEGMENTS_START) & (vol->segment_bytes - 1));
}

static inline bool odess_extent_is_valid(struct odess_volume *vol, u64 address, u32 bytes)
{
	return odess_segment_of(vol, address) < READ_ONCE(vol->nr_segments) && bytes &&
	       bytes <= odess_segment_rest(vol, address);
}

static inline u64 odess_nr_blocks(struct odess_volume *vol)
{
	return DIV_ROUND_UP(READ_ONCE(vol->logical_bytes), ODESS_BLOCK_SIZE);
}

static inline u64 odess_fingerprint(const struct odess_volume *vol, const void *block)
{
	return xxh64(block, ODESS_BLOCK_SIZE, vol->salt);
}

static inline u8 *odess_slot_data(const struct odess_worker *w, unsigned int slot)
{
	return w->data + slot * ODESS_BLOCK_SIZE;
}

/* The rest of this header is called with @lock held, unless it says otherwise. */

static inline int odess_check_writable(const struct odess_volume *vol)
{
	if (vol->failure)
		return -EIO;
	return vol->started ? 0 : -EROFS;
}

static inline u64 odess_option(const struct odess_volume *vol, enum odess_option option)
{
	return vol->options.value[option];
}

/* Within long work, which must keep neither the lock nor the processor. */
static inline void odess_pause(struct odess_volume *vol)
{
	odess_unlock(&vol->lock);
	odess_yield();
	odess_lock(&vol->lock);
}

/* Makes the volume read-only for good. The first cause is the one reported. */
void odess_fail(struct odess_volume *vol, const char *cause);

/* memory.c; the first four without @lock */
void odess_plan(struct odess_plan *plan, u64 device_bytes, u32 segment_bytes, u32 replay_pages,
		const struct odess_options *options);
u64 odess_plan_bytes(const struct odess_plan *plan);
struct odess_volume *odess_volume_create(const struct odess_plan *plan);
void odess_volume_destroy(struct odess_volume *vol);
/* Waits for an idle worker, dropping @lock meanwhile. */
struct odess_worker *odess_worker_get(struct odess_volume *vol);
void odess_worker_put(struct odess_worker *w);
/* Without @lock. Coders are per CPU, and held only while coding. */
struct odess_coder *odess_coder_get(struct odess_volume *vol);
void odess_coder_put(struct odess_coder *coder);

/* read.c */
int odess_check_range(struct odess_volume *vol, u64 offset, u64 bytes);
/*
 * Moves @block to the first one before @end that is mapped, to more than zeros if @data_only.
 * Returns -ENOENT if there is none. After another error, [@block, @resume) cannot be read.
 */
int odess_map_next(struct odess_worker *w, u64 *block, u64 end, bool data_only, u64 *resume);

/*
 * Called for each block with what the map held, and its content or an error. @data is valid only
 * during the call, which is made without @lock. Anything but 0 ends the read.
 */
typedef int (*odess_block_fn)(void *context, u64 block, u64 id, const u8 *data, int error);
/* Reads the blocks of one window that @mask selects, from @first. Drops @lock meanwhile. */
int odess_read_blocks(struct odess_worker *w, u64 first, u64 mask, odess_block_fn fn,
		      void *context);
/* The same for those of a batch of chunk ids that exist. Returns the first error. */
int odess_verify_chunks(struct odess_worker *w, u64 first, u32 count);

/* volume.c; without @lock. The volume as of a valid superblock, its journal not yet replayed. */
int odess_open_checkpoint(struct odess_device *device, const struct odess_disk_super *super,
			  const struct odess_options *options, struct odess_volume **result,
			  const char **why);

/* The errors that odess.h promises. */
static inline int odess_public_error(int error)
{
	return !error || error == -ENOSPC || error == -EROFS || error == -EINVAL ? error : -EIO;
}

#endif
