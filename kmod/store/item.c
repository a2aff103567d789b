// SPDX-License-Identifier: GPL-2.0
#include "store/item.h"

static u32 content_checksum(const void *item, u32 bytes, u64 salt)
{
	size_t skip = offsetof(struct odess_disk_item, bytes);

	return xxh64((const u8 *)item + skip, bytes - skip, salt);
}

u32 odess_item_seal(void *item, u32 bytes, enum odess_item_type type, u8 codec, u64 salt)
{
	struct odess_disk_item *header = item;

	header->bytes = cpu_to_le16(bytes);
	header->type = type;
	header->codec = codec;
	header->checksum = cpu_to_le32(content_checksum(item, bytes, salt));
	return le32_to_cpu(header->checksum);
}

u32 odess_item_checksum(const void *item, u64 address)
{
	const struct odess_disk_item *header = item;

	return le32_to_cpu(header->checksum) ^ (address * 0x9e3779b97f4a7c15ULL) >> 32;
}

void odess_item_bind(void *item, u64 address)
{
	struct odess_disk_item *header = item;

	header->checksum = cpu_to_le32(odess_item_checksum(item, address));
}

bool odess_item_is_valid(const void *item, size_t room, u64 address, u64 salt)
{
	const struct odess_disk_item *header = item;
	u32 bytes;

	if (room < sizeof(*header))
		return false;
	if (header->type < ODESS_ITEM_FRAME || header->type > ODESS_ITEM_SPARE)
		return false;
	bytes = odess_item_bytes(item);
	if (bytes < sizeof(*header) || bytes > room || bytes > ODESS_CHANGES_MAX_BYTES)
		return false;
	return content_checksum(item, bytes, salt) == odess_item_checksum(item, address);
}

struct odess_disk_item *odess_scan_next(struct odess_scan *scan, u64 *address)
{
	for (; scan->at < scan->end; scan->at++, scan->address++) {
		struct odess_disk_item *item = (void *)scan->at;

		if (!odess_item_is_valid(item, scan->end - scan->at, scan->address, scan->salt))
			continue;
		*address = scan->address;
		scan->at += odess_item_bytes(item);
		scan->address += odess_item_bytes(item);
		return item;
	}
	return NULL;
}
