// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: discard DEVICE OFFSET
 *
 * Discards from OFFSET to the end and flushes. Prints when that began and ended, as starting a
 * program in User-Mode Linux can take many times as long.
 */
#include <linux/fs.h>
#include <sys/ioctl.h>

#include "../kselftest/common.h"
#include "clock.h"

int main(int argc, char **argv)
{
	u64 range[2];
	double start;
	int fd;

	if (argc != 3)
		errx(BAD_SETUP, "usage: discard DEVICE OFFSET");
	fd = open_or_exit(argv[1], O_WRONLY);
	range[0] = number_in(argv[2]);
	range[1] = lseek(fd, 0, SEEK_END) - range[0];

	start = seconds_on(CLOCK_REALTIME);
	if (ioctl(fd, BLKDISCARD, range))
		err(IO_ERROR, "discard");
	sync_or_exit(fd);
	printf("%.6f %.6f\n", start, seconds_on(CLOCK_REALTIME));
	return 0;
}
