// SPDX-License-Identifier: GPL-2.0
/*
 * replay LOG                  prints the number of entries in a dm-log-writes log
 * replay LOG IMAGE FROM TO    applies entries FROM to TO - 1 to a file, and prints their marks
 */
#include "common.h"

#define LOG_MAGIC 0x6a736677736872ULL
#define LOG_VERSION 1
#define LOG_DISCARD BIT(2)
#define LOG_MARK BIT(3)

/* In the first sector. Each entry then takes a sector, and its data follows. */
struct log_super {
	__le64 magic;
	__le64 version;
	__le64 entries;
	__le32 sector_bytes;
};

struct log_entry {
	__le64 sector;
	__le64 sectors;
	__le64 flags;
	__le64 text_bytes;
	char text[SECTOR - 4 * sizeof(__le64)];
};

static int log_fd, image_fd;

static void apply(const struct log_entry *entry, u64 data_offset)
{
	u64 offset = le64_to_cpu(entry->sector) * SECTOR;
	u64 bytes = le64_to_cpu(entry->sectors) * SECTOR;
	u64 flags = le64_to_cpu(entry->flags);

	if (flags & LOG_MARK) {
		printf("%.*s\n", (int)le64_to_cpu(entry->text_bytes), entry->text);
	} else if (flags & LOG_DISCARD) {
		if (fallocate(image_fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset, bytes))
			err(IO_ERROR, "fallocate");
	} else if (bytes) {
		void *data = new_buffer(bytes);

		read_or_exit(log_fd, data, bytes, data_offset);
		write_or_exit(image_fd, data, bytes, offset);
		free(data);
	}
}

static void replay(u64 from, u64 to)
{
	u64 offset = SECTOR;

	for (u64 number = 0; number < to; number++) {
		struct log_entry entry;

		read_or_exit(log_fd, &entry, sizeof(entry), offset);
		offset += sizeof(entry);
		if (number >= from)
			apply(&entry, offset);
		if (!(le64_to_cpu(entry.flags) & LOG_DISCARD))
			offset += le64_to_cpu(entry.sectors) * SECTOR;
	}
}

int main(int argc, char **argv)
{
	struct log_super super;

	if (argc != 2 && argc != 5)
		errx(BAD_SETUP, "usage: LOG [IMAGE FROM TO]");
	log_fd = open_or_exit(argv[1], O_RDONLY);
	read_or_exit(log_fd, &super, sizeof(super), 0);
	if (le64_to_cpu(super.magic) != LOG_MAGIC || le64_to_cpu(super.version) != LOG_VERSION ||
	    le32_to_cpu(super.sector_bytes) != SECTOR)
		errx(BAD_SETUP, "%s is not a log with sectors of 512 bytes", argv[1]);
	if (argc == 2) {
		printf("%llu\n", (unsigned long long)le64_to_cpu(super.entries));
		return 0;
	}
	if (number_in(argv[4]) > le64_to_cpu(super.entries))
		errx(BAD_SETUP, "the log is not that long");
	image_fd = open_or_exit(argv[2], O_WRONLY);
	replay(number_in(argv[3]), number_in(argv[4]));
	return 0;
}
