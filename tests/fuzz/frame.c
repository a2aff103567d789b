// SPDX-License-Identifier: GPL-2.0
/* Input: uses, which frame of the specimen it replaces, a codec, the directory and the records. */
#include "fuzz.h"
#include "store/frame.h"
#include "store/item.h"

/* Buffers are exactly as long as promised, so that one byte too many is seen. */
static bool parses(const void *item)
{
	static struct odess_codec *codec;
	struct odess_frame frame;
	u32 costs = 0;
	u8 *content;

	if (odess_frame_parse(&frame, item))
		return false;
	for (unsigned int i = 0; i < frame.nr_records; i++) {
		require(frame.records[i].cost && frame.records[i].cost < BIT(ODESS_REFS_COST_BITS));
		costs += frame.records[i].cost;
	}
	require(costs == odess_item_bytes(item));

	codec = codec ?: must(odess_codec_create());
	content = must(malloc(frame.content_bytes));
	odess_frame_decode(&frame, codec, content);
	free(content);
	return true;
}

static void run(const u8 *data, size_t bytes)
{
	struct subject *subject = subject_get(false);
	struct odess_disk_item *item;
	const struct organ *organ;
	size_t length = sizeof(*item) + bytes - 3;

	if (bytes < 3 || length > ODESS_CHANGES_MAX_BYTES)
		return;
	item = must(malloc(length));
	memcpy(item + 1, data + 3, bytes - 3);
	odess_item_seal(item, length, ODESS_ITEM_FRAME, data[2], subject->anatomy->salt);
	organ = nth_organ(subject->anatomy, ORGAN_FRAME, data[1]);
	if (parses(item) && data[0] & USE_ALL && organ && length <= organ->bytes) {
		odess_item_bind(item, organ->address);
		memcpy(subject_change(subject, organ->address), item, length);
		subject_use(subject, data[0]);
	}
	free(item);
}

static void make_seeds(seed_fn emit)
{
	struct subject *subject = subject_get(false);
	const size_t skip = offsetof(struct odess_disk_item, codec);
	const struct organ *organ;

	for (unsigned int n = 0;
	     n <= U8_MAX && (organ = nth_organ(subject->anatomy, ORGAN_FRAME, n)); n += 3)
		emit_with_uses(emit, n, subject->original + organ->address + skip,
			       organ->bytes - skip);
}

const struct fuzz_target frame_target = { "frame", run, make_seeds };
