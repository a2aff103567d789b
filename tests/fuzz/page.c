// SPDX-License-Identifier: GPL-2.0
/*
 * Input: uses, which page of the specimen, a codec, and the page's payload. If that decodes, it
 * takes the page's place in the cache, which is where any sound copy would have put it.
 */
#include "fuzz.h"
#include "store/item.h"
#include "store/volume.h"

static int decode(struct odess_page_id id, u8 codec, const u8 *payload, size_t bytes, void *page)
{
	struct odess_disk_page *item = must(malloc(sizeof(*item) + bytes));
	u8 *scratch = must(malloc(ODESS_PAGE_SCRATCH_BYTES));
	int error;

	*item = (struct odess_disk_page){
		.index = cpu_to_le64(id.index),
		.table = id.table,
		.level = id.level,
	};
	memcpy(item + 1, payload, bytes);
	odess_item_seal(item, sizeof(*item) + bytes, ODESS_ITEM_PAGE, codec, 0);
	error = odess_page_decode(id, item, scratch, page);
	free(scratch);
	free(item);
	return error;
}

static void replace_page(struct odess_volume *vol, struct odess_page_id id, const void *page)
{
	struct odess_worker *w;

	odess_lock(&vol->lock);
	w = odess_worker_get(vol);
	require(!odess_retry(odess_table_touch(w, id)));
	memcpy(odess_table_cached(&vol->tables, id)->data, page, ODESS_PAGE_SIZE);
	odess_worker_put(w);
	odess_unlock(&vol->lock);
}

static void run(const u8 *data, size_t bytes)
{
	static u64 page[ODESS_PAGE_SIZE / 8];
	struct subject *subject = subject_get(false);
	const struct organ *organ;

	if (bytes < 3 || bytes > ODESS_PAGE_MAX_BYTES)
		return;
	organ = nth_organ(subject->anatomy, ORGAN_PAGE, data[1]);
	if (!organ || decode(organ->page, data[2], data + 3, bytes - 3, page))
		return;
	require(!specimen_open(&subject->specimen));
	replace_page(subject->specimen.vol, organ->page, page);
	/* Repair sees the page only once a checkpoint has stored it. */
	if (data[0] & USE_REPAIR)
		specimen_start(&subject->specimen);
	subject_use(subject, data[0]);
}

/* Each page as it is stored, and without its compression, which mutations would only break. */
static void make_seeds(seed_fn emit)
{
	struct subject *subject = subject_get(false);
	u8 seed[1 + ODESS_PAGE_SCRATCH_BYTES];
	const struct organ *organ;

	for (unsigned int n = 0;
	     n <= U8_MAX && (organ = nth_organ(subject->anatomy, ORGAN_PAGE, n)); n++) {
		const u8 *payload = subject->original + organ->address +
				    sizeof(struct odess_disk_page);
		size_t bytes = organ->bytes - sizeof(struct odess_disk_page);

		/* The pages above these differ only in their level. */
		if (organ->page.level > 3 && organ->page.level < ODESS_TOP_LEVEL)
			continue;
		seed[0] = organ->codec;
		memcpy(seed + 1, payload, bytes);
		if (organ->codec == ODESS_CODEC_NONE || !organ->page.level)
			emit_with_uses(emit, n, seed, 1 + bytes);
		if (organ->codec == ODESS_CODEC_NONE)
			continue;
		seed[0] = ODESS_CODEC_NONE;
		emit_with_uses(emit, n, seed,
			       1 + odess_lz4_decompress(payload, bytes, seed + 1,
							sizeof(seed) - 1));
	}
}

const struct fuzz_target page_target = { "page", run, make_seeds };
