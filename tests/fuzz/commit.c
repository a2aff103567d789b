// SPDX-License-Identifier: GPL-2.0
/*
 * Input: uses, a spare byte, then items without padding, which become the whole journal. Each
 * checksum, and each field of a header, is the right value XORed with what the input has there.
 */
#include "fuzz.h"
#include "store/item.h"
#include "store/journal.h"

/* Seeds stop here, as short inputs mutate better. */
#define MAX_SEED_BYTES 12000

struct writer {
	struct subject *subject;
	const struct odess_disk_super *super;
	struct odess_disk_position position;
	/* The header of the commit being laid out, as the input has it. */
	struct odess_disk_commit given;
	u32 frame_bytes;
	u32 frame_sum;
};

static void xor_into(void *to, const void *from, size_t bytes)
{
	for (size_t i = 0; i < bytes; i++)
		((u8 *)to)[i] ^= ((const u8 *)from)[i];
}

static u32 room_at(u64 address)
{
	return ODESS_MIN_SEGMENT_BYTES - address % ODESS_MIN_SEGMENT_BYTES;
}

/* Returns the checksum. */
static u32 seal(struct writer *writer, struct odess_disk_item *item, u32 bytes, u64 address)
{
	__le32 spoiler = item->checksum;
	u32 checksum = odess_item_seal(item, bytes, item->type, item->codec,
				       le64_to_cpu(writer->super->salt));

	odess_item_bind(item, address);
	item->checksum ^= spoiler;
	return checksum;
}

static void end_commit(struct writer *writer, u64 changes_at, u32 change_bytes)
{
	u64 address = le64_to_cpu(writer->position.address);
	struct odess_disk_changes *changes = (void *)subject_change(writer->subject, changes_at);
	struct odess_disk_commit *header = (void *)subject_change(writer->subject, address);
	__le64 flushed = cpu_to_le64(le64_to_cpu(writer->position.sequence) - 1);

	writer->position.sequence = cpu_to_le64(le64_to_cpu(writer->position.sequence) + 1);
	writer->position.address =
		cpu_to_le64(round_up(changes_at + change_bytes, ODESS_BLOCK_SIZE));
	changes->nonce ^= writer->super->nonce;
	changes->next_sequence ^= writer->position.sequence;
	*header = (struct odess_disk_commit){
		.nonce = writer->super->nonce,
		.next = writer->position,
		.flushed = flushed,
		.frame_bytes = cpu_to_le32(writer->frame_bytes),
		.frame_sum = cpu_to_le32(writer->frame_sum),
		.change_bytes = cpu_to_le32(change_bytes),
		.change_checksum =
			cpu_to_le32(seal(writer, &changes->item, change_bytes, changes_at)),
	};
	xor_into(header, &writer->given, sizeof(*header));
	seal(writer, &header->item, sizeof(*header), address);
	writer->frame_bytes = 0;
	writer->frame_sum = 0;
}

static bool add_item(struct writer *writer, const struct odess_disk_item *item, u32 bytes)
{
	u64 start = le64_to_cpu(writer->position.address);
	u64 address = start + sizeof(writer->given) + writer->frame_bytes;
	void *copy;

	if (item->type == ODESS_ITEM_COMMIT) {
		memcpy(&writer->given, item, min_t(size_t, bytes, sizeof(writer->given)));
		return true;
	}
	if (address - start + bytes + 2 * ODESS_BLOCK_SIZE > room_at(start))
		return false;
	copy = memcpy(subject_change(writer->subject, address), item, bytes);
	if (item->type == ODESS_ITEM_CHANGES) {
		end_commit(writer, address, bytes);
	} else {
		writer->frame_sum = odess_frame_sum(writer->frame_sum,
						    seal(writer, copy, bytes, address));
		writer->frame_bytes += bytes;
	}
	return true;
}

static void run(const u8 *data, size_t bytes)
{
	struct subject *subject = subject_get(true);
	const struct odess_disk_super *super = (void *)subject->original;
	struct writer writer = { .subject = subject, .super = super, .position = super->journal };
	u64 start = le64_to_cpu(super->journal.address);
	u64 successor = ODESS_SEGMENTS_START +
			(u64)le32_to_cpu(super->journal.successor) * ODESS_MIN_SEGMENT_BYTES;

	if (bytes < 2)
		return;
	memset(subject_change(subject, start), 0, room_at(start));
	memset(subject_change(subject, successor), 0, room_at(successor));
	for (size_t at = 2, length; at + sizeof(struct odess_disk_item) <= bytes; at += length) {
		length = clamp_t(size_t, odess_item_bytes(data + at),
				 sizeof(struct odess_disk_item), bytes - at);
		if (!add_item(&writer, (const void *)(data + at), length))
			break;
	}
	subject_use(subject, data[0]);
}

/* Leaves zeros in all that run() fills in. */
static void blank(struct odess_disk_item *item)
{
	item->checksum = 0;
	if (item->type == ODESS_ITEM_COMMIT)
		memset(item + 1, 0, sizeof(struct odess_disk_commit) - sizeof(*item));
	else if (item->type == ODESS_ITEM_CHANGES)
		memset(item + 1, 0, sizeof(struct odess_disk_changes) - sizeof(*item));
}

/* The real journal up to each of its commits, and again with its first commit rotten. */
static void make_seeds(seed_fn emit)
{
	struct subject *subject = subject_get(true);
	const struct odess_disk_super *super = (void *)subject->original;
	static u8 seed[MAX_SEED_BYTES + ODESS_CHANGES_MAX_BYTES];
	const struct organ *organ;
	size_t bytes = 0;

	for_each_organ(organ, subject->anatomy) {
		if (organ->address < le64_to_cpu(super->journal.address))
			continue;
		if (bytes > MAX_SEED_BYTES)
			break;
		blank(memcpy(seed + bytes, subject->original + organ->address, organ->bytes));
		bytes += organ->bytes;
		for (u8 spoiler = 0; organ->kind == ORGAN_CHANGES && spoiler < 4; spoiler++) {
			seed[0] = spoiler;
			emit_with_uses(emit, 0, seed, bytes);
		}
		seed[0] = 0;
	}
}

const struct fuzz_target commit_target = { "commit", run, make_seeds };
