/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The engine, as the target and the tool see it. It has no threads of its own: every call does
 * its work, I/O included, in the caller's thread and may sleep. It allocates only in
 * odess_probe(), odess_format() and odess_open(). Offsets and lengths are in bytes; a failed
 * call returns a negative errno and, where it has @why, a constant string that names the cause.
 */
#ifndef ODESS_H
#define ODESS_H

#include "platform.h"
#include "store/counters.h"
#include "store/options.h"

#define ODESS_SECTOR_SIZE 512U
#define ODESS_BLOCK_SIZE 4096U
/* Requests are served in aligned windows of this size: split there to use several CPUs. */
#define ODESS_BATCH_BLOCKS 32U
#define ODESS_BATCH_BYTES (ODESS_BATCH_BLOCKS * ODESS_BLOCK_SIZE)

#define ODESS_MIN_DEVICE_BYTES (256ULL << 20)
#define ODESS_MAX_LOGICAL_BYTES (1ULL << 60)
#define ODESS_UUID_SIZE 16
/* Including the terminating zero. */
#define ODESS_LABEL_SIZE 64

struct odess_volume;

/* What a superblock says. */
struct odess_info {
	u8 uuid[ODESS_UUID_SIZE];
	/* Any bytes but zero: never trust it as a name. */
	char label[ODESS_LABEL_SIZE];
	/* A multiple of the sector size. */
	u64 logical_bytes;
	u8 features;
	u8 group;
	/* 0 asks odess_format() for the default. Tests give 256 KiB, for devices from 16 MiB. */
	u32 segment_bytes;
	struct odess_options saved;

	/* The rest is ignored by odess_format(). */
	u32 version;
	u64 device_bytes;
	u64 generation;
	bool clean;
	unsigned int good_superblocks;
};

/* Writes an empty volume, whatever the device holds. */
int odess_format(struct odess_device *device, const struct odess_info *info, const char **why);

/*
 * Reads and validates the superblocks. -ENODATA: no odess signature; -EOPNOTSUPP: a newer
 * format; -EUCLEAN: damaged or truncated.
 */
int odess_probe(struct odess_device *device, struct odess_info *info, const char **why);

/* Two values of @why that have remedies of their own. */
extern const char *const odess_why_truncated;
extern const char *const odess_why_supers_damaged;

/* What odess_open() would allocate for a device of this size with these options. */
u64 odess_memory_needed(u64 device_bytes, const struct odess_options *options);

enum odess_mode {
	ODESS_MODE_READ_WRITE,
	/* Writable, with less free than the low_space option asks. */
	ODESS_MODE_LOW_SPACE,
	/* A write was refused for want of space, and little has been freed since. */
	ODESS_MODE_FULL,
	/* Not started, or stopped. */
	ODESS_MODE_READ_ONLY,
	/* A write or flush below failed: read-only until it is opened again. */
	ODESS_MODE_FAILED,
};

/* Either may be NULL. They are called under the engine's lock: queue work and return. */
struct odess_hooks {
	/* Please call odess_maintain() now. */
	void (*wake)(void *context);
	/* odess_mode() has changed. */
	void (*mode_changed)(void *context);
	void *context;
};

/* Loads the volume, replaying its journal in memory. It is readable, and nothing is written. */
int odess_open(struct odess_device *device, const struct odess_options *options,
	       const struct odess_hooks *hooks, struct odess_volume **result, const char **why);
/* Makes an open or stopped volume writable, and takes up any growth of the device. */
int odess_start(struct odess_volume *vol, const char **why);
/* Ends with a checkpoint and leaves the volume readable. No write or job may be running. */
int odess_stop(struct odess_volume *vol);
/* Writes nothing: without odess_stop() first, this is a crash. */
void odess_close(struct odess_volume *vol);

/*
 * Does a bounded piece of background work: commits, checkpoints, cleaning, loading the index.
 * Returns the milliseconds until it should be called again, or ODESS_IDLE to wait for the wake
 * hook. Progress never depends on it: a writer that needs such work does it itself.
 */
#define ODESS_IDLE U32_MAX
u32 odess_maintain(struct odess_volume *vol);

/*
 * Copies between @buffer and the caller's data for the logical range at @offset: out of @buffer
 * for a read, into it for a write. Ranges come in any order, and perhaps more than once.
 */
typedef void (*odess_copy_fn)(void *context, u64 offset, void *buffer, size_t bytes);

/* Filesystem metadata, which may dip into the reserve so that a full volume can be trimmed. */
#define ODESS_WRITE_VITAL BIT(0)

/*
 * Any range of whole sectors, from any number of threads, of which odess_concurrency() run at
 * once. Errors: -EIO, -ENOSPC, -EROFS (not started) and -EINVAL (out of range). A write is
 * durable after the next odess_flush(), so FUA is a write and then a flush.
 */
int odess_read(struct odess_volume *vol, u64 offset, u64 bytes, odess_copy_fn copy, void *context);
int odess_write(struct odess_volume *vol, u64 offset, u64 bytes, odess_copy_fn copy, void *context,
		unsigned int flags);
/* Up to ODESS_BATCH_BLOCKS whole blocks from anywhere, which wait for the device together. */
int odess_read_scattered(struct odess_volume *vol, const u64 *blocks, unsigned int count,
			 odess_copy_fn copy, void *context);
/* The range reads as zeros afterwards. Takes time for what is mapped, not for its length. */
int odess_discard(struct odess_volume *vol, u64 offset, u64 bytes);
int odess_flush(struct odess_volume *vol);
unsigned int odess_concurrency(const struct odess_volume *vol);

/* The same for a flat buffer. */
int odess_pread(struct odess_volume *vol, void *buffer, u64 bytes, u64 offset);
int odess_pwrite(struct odess_volume *vol, const void *buffer, u64 bytes, u64 offset);

struct odess_range {
	u64 offset;
	u64 bytes;
};

/*
 * Finds the first run of blocks, within @bytes of @offset, that may be other than zeros. A long
 * run comes in pieces of up to ODESS_MAX_RUN_BYTES; a longer piece is one whose map cannot be
 * read. found->bytes is 0 if there is none.
 */
#define ODESS_MAX_RUN_BYTES (256U << 20)
int odess_find_data(struct odess_volume *vol, u64 offset, u64 bytes, struct odess_range *found);

/* Copies whole blocks by reference; the ranges must not overlap. Durable like a write. */
int odess_clone(struct odess_volume *vol, u64 from, u64 to, u64 bytes);

/* Durably takes up any growth of the device, and @logical_bytes, which cannot shrink. */
int odess_grow(struct odess_volume *vol, u64 logical_bytes, const char **why);

/* Replaces the options given to odess_open(). Those that are not live wait for the next open. */
void odess_configure(struct odess_volume *vol, const struct odess_options *options);
/* Saves @changes in the superblock and puts the live ones into effect. */
int odess_save_options(struct odess_volume *vol, const struct odess_options *changes);

/*
 * A long job runs as a series of short calls. It starts from all zeros, its state is just
 * @phase and @position, and it can be abandoned between any two calls.
 */
struct odess_job {
	u32 phase;
	u64 position;
	/* Results of the last call. */
	u32 permille;
	bool finished;
};

/* What one call of odess_scrub() found. */
struct odess_damage {
	/* Logical ranges that cannot be read, in order. */
	struct odess_range ranges[ODESS_BATCH_BLOCKS];
	unsigned int nr_ranges;
	/* Bad copies of metadata that a good copy stands in for; rewritten if writable. */
	unsigned int bad_copies;
	/* Table pages without a good copy, which need repair. */
	unsigned int lost_pages;
};

/* Verifies all metadata and data on the device, past the caches. */
int odess_scrub(struct odess_volume *vol, struct odess_job *job, struct odess_damage *damage);
/* Releases all that can be released. A @zstd_level other than 0 recompresses everything. */
int odess_compact(struct odess_volume *vol, struct odess_job *job, int zstd_level);

/* These never wait for I/O, and work in every mode. */
void odess_read_counters(struct odess_volume *vol, u64 values[ODESS_NR_COUNTERS]);
void odess_get_info(struct odess_volume *vol, struct odess_info *info);
/* The options in effect, all marked as given. */
void odess_get_options(struct odess_volume *vol, struct odess_options *options);
enum odess_mode odess_mode(struct odess_volume *vol);
/* read-write, low-space, full, read-only or failed */
const char *odess_mode_name(enum odess_mode mode);
/* Why the mode is ODESS_MODE_FAILED, as one hyphenated word; NULL in other modes. */
const char *odess_failure(struct odess_volume *vol);

#endif
