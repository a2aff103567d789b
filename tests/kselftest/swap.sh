#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Progress without free memory. It is for a small guest, and overwrites the disk $DISK0, because a
# loop device would itself need memory.

# shellcheck source=tests/kselftest/lib.sh
. "$(dirname "$0")/lib.sh"

test_swap_with_a_memory_hog()
{
	local memory

	memory=$(meminfo MemTotal)
	DISK=${DISK0:?names no disk to overwrite}
	format_disk $((8 * GiB))
	start_volume
	mkswap "$DEV"
	swapon --discard "$DEV"
	defer swapoff "$DEV"
	hog $((memory * 3 / 2))
	note "swapped out $(($(value written_bytes) / MiB)) MiB, in $(($(value read_bytes) / MiB)) MiB"
	holds "$(value written_bytes) > $memory"
	equal "$(value mode)" read-write
}

run_tests
