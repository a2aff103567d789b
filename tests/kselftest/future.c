// SPDX-License-Identifier: GPL-2.0
/* future DEVICE: gives both superblocks an unknown feature flag, and valid checksums. */
#include "common.h"
#include "store/format.h"

int main(int argc, char **argv)
{
	const size_t summed_from = offsetof(struct odess_disk_super, nr_postings);
	struct odess_disk_super *super = new_buffer(ODESS_SUPER_MAX_BYTES);
	int fd;

	if (argc != 2)
		errx(BAD_SETUP, "usage: DEVICE");
	fd = open_or_exit(argv[1], O_RDWR);
	for (int copy = 0; copy < ODESS_NR_SUPERS; copy++) {
		size_t bytes = sizeof(*super) - summed_from;

		read_or_exit(fd, super, ODESS_SUPER_MAX_BYTES, ODESS_SUPER_OFFSET(copy));
		bytes += le32_to_cpu(super->nr_postings) * sizeof(*super->postings);
		super->flags |= cpu_to_le64(BIT_ULL(63));
		super->checksum = cpu_to_le64(xxh64((u8 *)super + summed_from, bytes, 0));
		write_or_exit(fd, super, sizeof(*super), ODESS_SUPER_OFFSET(copy));
	}
	sync_or_exit(fd);
	return 0;
}
