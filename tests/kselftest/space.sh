#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A volume that fills up, shrinks and grows.

# shellcheck source=tests/kselftest/lib.sh
. "$(dirname "$0")/lib.sh"

# fill PATH [OFFSET]: writes incompressible data until ENOSPC.
fill()
{
	fails 'No space left' pattern write "$1" random $((FILL_SEED = ${FILL_SEED:-100} + 1)) \
		"${2:-0}" "$GiB"
}

# A filesystem that fills its volume sees ENOSPC, after a warning, and can get the space back.
# fills_up ext4|xfs
fills_up()
{
	new_volume
	make_fs "$1"
	mount_fs
	pattern write mnt/kept text 1 0 4M
	mark_log
	fill mnt/filler
	eventually logged 'Low on space.*Out of space'
	pattern verify mnt/kept text 1 0 4M
	rm mnt/filler
	trim_fs
	pattern write mnt/more random 2 0 16M
	umount mnt
	check_fs
	stop_and_check
}

test_ext4_fills_up()
{
	fills_up ext4
}

test_xfs_fills_up()
{
	fills_up xfs
}

test_full_volume_restarts_trims_and_grows()
{
	local events

	new_volume
	put text 1 0 4M
	events=$(dmsetup info -c --noheadings -o events "$NAME")
	fill "$DEV" 4M
	timeout 300 dmsetup wait "$NAME" "$events"
	equal "$(value mode)" full
	holds "$(value no_space_errors) > 0 && $(value free_bytes) < 4 * $MiB"
	sync "$DEV"

	restart_volume
	expect text 1 0 4M
	put zero 0 900M 4M
	trim $((4 * MiB)) $((40 * MiB))
	put random 2 4M 24M
	fill "$DEV" 512M

	grow_disk 400M
	message grow
	eventually mode_is read-write
	put random 3 800M 16M
	expect random 2 4M 24M
	stop_and_check
}

allocated_bytes()
{
	echo $(($(stat -c '%b * %B' "$IMAGE")))
}

allocated_below()
{
	(($(allocated_bytes) < $1))
}

test_sparse_file_shrinks()
{
	new_volume discard_passdown off
	put random 1 0 32M
	trim 0 $((32 * MiB))
	run_job compact 0
	holds "$(allocated_bytes) >= 32 * $MiB && $(value device_discarded_bytes) == 0"
	stop_volume

	new_volume
	put random 1 0 48M
	trim 0 $((48 * MiB))
	sync "$DEV"
	eventually allocated_below $((20 * MiB))
}

test_hundredfold_growth()
{
	new_volume
	put text 1 0 1M
	grow_disk 26G
	SECTORS=$((SECTORS * 100))
	reload_volume
	holds "$(value free_bytes) > 24 * $GiB"
	put text 2 99G 1M
	restart_volume
	expect text 1 0 1M
	expect text 2 99G 1M
	stop_and_check
}

test_more_than_2_to_the_32_blocks()
{
	new_disk 17T
	format_disk $((1024 * TiB))
	start_volume index_size 8m cache_size 32m
	holds "$(value free_bytes) > 16 * $TiB"
	put text 1 0 1M
	put text 2 $((1024 * TiB - MiB)) 1M
	restart_volume index_size 8m cache_size 32m
	expect text 1 0 1M
	expect text 2 $((1024 * TiB - MiB)) 1M
	expect zero 0 16T 1M
}

run_tests
