// SPDX-License-Identifier: GPL-2.0
/* The codecs of platform.h, on the kernel's zstd and lz4. */
#include <linux/lz4.h>
#include <linux/zstd.h>

#include "platform.h"

struct odess_codec {
	zstd_cctx *compressor;
	zstd_dctx *decompressor;
	u8 lz4[LZ4_MEM_COMPRESS] __aligned(8);
	/* With room for the worst case, lz4 takes a faster path. */
	u8 lz4_output[LZ4_COMPRESSBOUND(ODESS_CODEC_MAX_INPUT)];
	/* The workspaces of the decompressor and the compressor. */
	u8 zstd[] __aligned(8);
};

static size_t decompressor_bytes(void)
{
	return round_up(zstd_dctx_workspace_bound(), 8);
}

/* A higher level does not always need more. */
static size_t compressor_bytes(void)
{
	size_t most = 0;
	int level;

	for (level = 1; level <= ODESS_ZSTD_MAX_LEVEL; level++) {
		zstd_parameters parameters = zstd_get_params(level, ODESS_CODEC_MAX_INPUT);

		most = max(most, zstd_cctx_workspace_bound(&parameters.cParams));
	}
	return most;
}

size_t odess_codec_memory(void)
{
	return sizeof(struct odess_codec) + decompressor_bytes() + compressor_bytes();
}

struct odess_codec *odess_codec_create(void)
{
	struct odess_codec *codec = odess_alloc(odess_codec_memory());

	if (!codec)
		return NULL;
	codec->decompressor = zstd_init_dctx(codec->zstd, decompressor_bytes());
	codec->compressor = zstd_init_cctx(codec->zstd + decompressor_bytes(), compressor_bytes());
	if (odess_warn_on(!codec->decompressor || !codec->compressor)) {
		odess_free(codec);
		return NULL;
	}
	return codec;
}

void odess_codec_destroy(struct odess_codec *codec)
{
	odess_free(codec);
}

size_t odess_zstd_compress(struct odess_codec *codec, int level, const void *in, size_t bytes,
			   void *out, size_t room)
{
	zstd_parameters parameters = zstd_get_params(level, bytes);
	size_t length = zstd_compress_cctx(codec->compressor, out, room, in, bytes, &parameters);

	return zstd_is_error(length) ? 0 : length;
}

size_t odess_zstd_decompress(struct odess_codec *codec, const void *in, size_t bytes, void *out,
			     size_t room)
{
	size_t length = zstd_decompress_dctx(codec->decompressor, out, room, in, bytes);

	return zstd_is_error(length) ? 0 : length;
}

size_t odess_lz4_compress(struct odess_codec *codec, const void *in, size_t bytes, void *out,
			  size_t room)
{
	size_t length = LZ4_compress_default(in, codec->lz4_output, bytes,
					     sizeof(codec->lz4_output), codec->lz4);

	if (length > room)
		return 0;
	memcpy(out, codec->lz4_output, length);
	return length;
}

size_t odess_lz4_decompress(const void *in, size_t bytes, void *out, size_t room)
{
	int length = LZ4_decompress_safe(in, out, bytes, room);

	return max(length, 0);
}
