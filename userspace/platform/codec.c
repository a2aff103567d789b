// SPDX-License-Identifier: GPL-2.0
/* zstd and lz4, used as the kernel uses them: in a fixed workspace, tuned to the input's size. */
#define ZSTD_STATIC_LINKING_ONLY
#include <lz4.h>
#include <zstd.h>

#include "platform.h"

struct odess_codec {
	ZSTD_CCtx *compressor;
	ZSTD_DCtx *decompressor;
	LZ4_stream_t lz4;
	u8 workspace[] __aligned(64);
};

static size_t compressor_bytes(void)
{
	size_t bytes = 0;

	for (int level = 1; level <= ODESS_ZSTD_MAX_LEVEL; level++) {
		ZSTD_compressionParameters tuning;

		tuning = ZSTD_getCParams(level, ODESS_CODEC_MAX_INPUT, 0);
		bytes = max(bytes, ZSTD_estimateCCtxSize_usingCParams(tuning));
	}
	return round_up(bytes, 64);
}

size_t odess_codec_memory(void)
{
	return sizeof(struct odess_codec) + compressor_bytes() + ZSTD_estimateDCtxSize();
}

struct odess_codec *odess_codec_create(void)
{
	struct odess_codec *codec = odess_alloc(odess_codec_memory());
	size_t split = compressor_bytes();

	if (!codec)
		return NULL;
	codec->compressor = ZSTD_initStaticCCtx(codec->workspace, split);
	codec->decompressor = ZSTD_initStaticDCtx(codec->workspace + split,
						  ZSTD_estimateDCtxSize());
	return codec;
}

void odess_codec_destroy(struct odess_codec *codec)
{
	odess_free(codec);
}

size_t odess_zstd_compress(struct odess_codec *codec, int level, const void *in, size_t bytes,
			   void *out, size_t room)
{
	size_t result = ZSTD_compressCCtx(codec->compressor, out, room, in, bytes, level);

	return ZSTD_isError(result) ? 0 : result;
}

size_t odess_zstd_decompress(struct odess_codec *codec, const void *in, size_t bytes, void *out,
			     size_t room)
{
	size_t result = ZSTD_decompressDCtx(codec->decompressor, out, room, in, bytes);

	return ZSTD_isError(result) ? 0 : result;
}

size_t odess_lz4_compress(struct odess_codec *codec, const void *in, size_t bytes, void *out,
			  size_t room)
{
	return LZ4_compress_fast_extState(&codec->lz4, in, out, bytes, room, 1);
}

size_t odess_lz4_decompress(const void *in, size_t bytes, void *out, size_t room)
{
	return max(LZ4_decompress_safe(in, out, bytes, room), 0);
}
