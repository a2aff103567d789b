// SPDX-License-Identifier: GPL-2.0
/* Input: uses, which specimen, the superblock up to its padding, and then the postings. */
#include "fuzz.h"
#include "store/super.h"

static void run(const u8 *data, size_t bytes)
{
	struct subject *subject;
	size_t postings;

	if (bytes < 2 + ODESS_SPARE_BYTES)
		return;
	subject = subject_get(data[1] & 1);
	postings = min_t(size_t, bytes - 2 - ODESS_SPARE_BYTES, ODESS_BLOCK_SIZE);
	for (unsigned int copy = 0; copy < ODESS_NR_SUPERS; copy++) {
		struct odess_disk_super *super = (void *)subject_change(subject,
									ODESS_SUPER_OFFSET(copy));

		memcpy(super, data + 2, ODESS_SPARE_BYTES);
		memcpy(super->postings, data + 2 + ODESS_SPARE_BYTES, postings);
		if (le32_to_cpu(super->nr_postings) <= ODESS_MAX_POSTINGS)
			odess_super_seal(super);
	}
	subject_use(subject, data[0]);
}

static void make_seeds(seed_fn emit)
{
	for (unsigned int crashed = 0; crashed < 2; crashed++) {
		const struct odess_disk_super *super = (void *)subject_get(crashed)->original;
		size_t postings = le32_to_cpu(super->nr_postings) * sizeof(*super->postings);
		u8 seed[2 * ODESS_BLOCK_SIZE];

		memcpy(seed, super, ODESS_SPARE_BYTES);
		memcpy(seed + ODESS_SPARE_BYTES, super->postings, postings);
		emit_with_uses(emit, crashed, seed, ODESS_SPARE_BYTES + postings);
	}
}

const struct fuzz_target super_target = { "super", run, make_seeds };
