#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# ext4, XFS and qemu-img on top.

# shellcheck source=tests/kselftest/lib.sh
. "$(dirname "$0")/lib.sh"

# survives_a_restart ext4|xfs
survives_a_restart()
{
	local used

	new_volume
	make_fs "$1"
	mount_fs
	cp -r "$HERE" mnt/tree
	pattern write mnt/large random 1 0 16M
	pattern write mnt/similar similar 1 0 4M
	umount mnt
	restart_volume
	check_fs
	mount_fs
	diff -r "$HERE" mnt/tree
	pattern verify mnt/large random 1 0 16M

	used=$(value data_bytes)
	rm mnt/large
	trim_fs
	holds "$(value data_bytes) < $used - 15 * $MiB"
	pattern verify mnt/similar similar 1 0 4M
	umount mnt
	stop_and_check
}

# survives_a_cut ext4|xfs
survives_a_cut()
{
	new_switched_volume
	make_fs "$1"
	mount_fs
	pattern write mnt/synced text 1 0 4M
	pattern write-unflushed mnt/unsynced text 2 0 4M
	switch_to error
	umount mnt
	crash
	start_volume
	mount_fs
	pattern verify mnt/synced text 1 0 4M
	umount mnt
	check_fs
	stop_and_check
}

test_ext4()
{
	survives_a_restart ext4
}

test_xfs()
{
	survives_a_restart xfs
}

test_ext4_after_a_cut()
{
	survives_a_cut ext4
}

test_xfs_after_a_cut()
{
	survives_a_cut xfs
}

test_qemu_img()
{
	truncate -s 32M raw
	mkfs.ext4 -q -d "$HERE" raw
	qemu-img convert -O qcow2 raw qcow2
	new_disk
	format_disk $((32 * MiB))
	start_volume
	put random 1 0 $((8 * MiB))
	qemu-img convert -n -t none -f qcow2 -O raw qcow2 "$DEV"
	restart_volume
	qemu-img compare -f qcow2 -F raw qcow2 "$DEV"
}

run_tests
