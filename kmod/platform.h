/* SPDX-License-Identifier: GPL-2.0 */
/*
 * All that the engine (reduce/ and store/) may ask of its surroundings.
 *
 * The header included below supplies the types and the inline parts:
 *
 * - the kernel's vocabulary: u8 to u64, s32, s64, __le16 to __le64 and their conversions,
 *   get_ and put_unaligned_le16/32/64, errno values, mem*() and str*(), min, max, min_t, max_t,
 *   clamp_t, swap, round_up, round_down, DIV_ROUND_UP, ARRAY_SIZE, BIT, BIT_ULL, U16_MAX to
 *   U64_MAX, READ_ONCE, WRITE_ONCE, likely, unlikely, container_of, static_assert, __packed,
 *   __aligned, __always_inline, __ffs64, fls64, hweight64, is_power_of_2, prefetch, xxh64,
 *   sort, atomic64_t (add, read, set) and list_head (INIT_LIST_HEAD, list_add, list_add_tail,
 *   list_del_init, list_move, list_move_tail, list_splice_tail_init, list_empty,
 *   list_first_entry, list_for_each_entry, list_for_each_entry_safe)
 * - struct odess_mutex, which sleeps: odess_mutex_init, odess_lock, odess_unlock and
 *   odess_assert_held
 * - struct odess_cond: odess_cond_init, odess_cond_wait(cond, mutex) and odess_cond_broadcast,
 *   which is called with that mutex held and is cheap when nobody waits
 * - odess_warn_on(condition): reports a bug of ours and returns the condition
 * - odess_simd_begin(): the vectors that may be used until odess_simd_end(), which is due if any
 * - struct odess_device, the backing device, and struct odess_io, one request to it
 */
#ifndef ODESS_PLATFORM_H
#define ODESS_PLATFORM_H

/* Each includes those before it. */
enum odess_simd {
	ODESS_SIMD_NONE,
	ODESS_SIMD_AVX2,
	/* With BW, VBMI and GFNI, and only where it costs no clock speed: BF16 tells those CPUs. */
	ODESS_SIMD_AVX512,
};

#ifdef __KERNEL__
#include "platform-kernel.h"
#else
#include "platform-user.h"
#endif

/* Zeroed memory, aligned to 4 KiB if at least that long. Not for the I/O path. */
void *odess_alloc(size_t bytes);
void odess_free(void *memory);

u64 odess_now_ms(void);
u64 odess_random(void);
unsigned int odess_cpu_count(void);
/* A hint only: the caller may have moved by the time it returns. */
unsigned int odess_current_cpu(void);
/* Lets others run during a long loop. */
void odess_yield(void);

enum odess_io_op {
	ODESS_IO_READ,
	ODESS_IO_WRITE,
	ODESS_IO_FLUSH,
	/* Succeeds without effect on a device that cannot discard. */
	ODESS_IO_DISCARD,
};

u64 odess_device_bytes(struct odess_device *device);
/* The alignment of offsets, lengths and buffers: 512 to 4096. */
unsigned int odess_device_alignment(struct odess_device *device);

/*
 * Starts a request of up to 4 MiB, or a discard of any length. @buffer lies in memory from
 * odess_alloc(). Every request is waited for exactly once, perhaps by another thread.
 */
void odess_io_start(struct odess_io *io, struct odess_device *device, enum odess_io_op op,
		    u64 offset, void *buffer, size_t bytes);
/* Returns 0 or a negative errno. */
int odess_io_wait(struct odess_io *io);

#define ODESS_ZSTD_MAX_LEVEL 19
/* The longest input that a codec is given. */
#define ODESS_CODEC_MAX_INPUT 16384

/* Workspace for zstd at any level and for lz4; one user at a time. */
struct odess_codec;

struct odess_codec *odess_codec_create(void);
void odess_codec_destroy(struct odess_codec *codec);
size_t odess_codec_memory(void);

/* All four return the length of the output, or 0 if it does not fit or the input is bad. */
size_t odess_zstd_compress(struct odess_codec *codec, int level, const void *in, size_t bytes,
			   void *out, size_t room);
size_t odess_zstd_decompress(struct odess_codec *codec, const void *in, size_t bytes, void *out,
			     size_t room);
size_t odess_lz4_compress(struct odess_codec *codec, const void *in, size_t bytes, void *out,
			  size_t room);
size_t odess_lz4_decompress(const void *in, size_t bytes, void *out, size_t room);

#endif
