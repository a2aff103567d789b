#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Large volumes, and discards of much data.

# shellcheck source=tests/kselftest/lib.sh
. "$(dirname "$0")/lib.sh"

# default_mkfs ext4|xfs. The discard of the whole volume must cost next to nothing below.
default_mkfs()
{
	new_disk 1G
	format_disk $((10 * TiB))
	start_volume
	SECONDS=0
	make_fs "$1"
	note "mkfs.$1 on 10 TiB: $SECONDS s, $(($(value device_written_bytes) / MiB)) MiB written below"
	holds "$(value discarded_bytes) >= 10 * $TiB && $(value device_written_bytes) < 128 * $MiB"
	mount_fs
	pattern write mnt/file text 1 0 4M
}

test_mkfs_ext4_on_10_tib()
{
	default_mkfs ext4
}

test_mkfs_xfs_on_10_tib()
{
	default_mkfs xfs
}

# Fills 64 GiB from the second GiB on with references to 256 MiB of data.
map_much()
{
	local offset

	new_disk 2G
	format_disk $((65 * GiB))
	add_switch
	start_volume
	put text 1 1G 256M
	for ((offset = GiB + 256 * MiB; offset < 65 * GiB; offset += 256 * MiB)); do
		message clone "$GiB" "$offset" $((256 * MiB)) >/dev/null
	done
	sync "$DEV"
	equal "$(value logical_bytes)" $((64 * GiB))
}

discard_has_begun()
{
	(($(value logical_bytes) < 63 * GiB))
}

# The small job must start and end within the discard.
test_small_io_overtakes_a_long_discard()
{
	local memory pid

	map_much
	memory=$(value memory_bytes)
	trim "$GiB" $((64 * GiB)) &
	pid=$!
	eventually discard_has_begun
	put text 2 0 256k 4k
	expect text 2 0 256k 4k
	holds "$(value logical_bytes) > $GiB"
	wait "$pid"
	equal "$(value logical_bytes) $(value memory_bytes)" "$((256 * KiB)) $memory"
}

test_crash_within_a_long_discard()
{
	map_much
	put text 2 0 1M
	trim "$GiB" $((64 * GiB)) &
	eventually discard_has_begun
	switch_to error
	wait
	crash
	start_volume
	note "recovery read $(($(value device_read_bytes) / KiB)) KiB"
	holds "$(value logical_bytes) > $GiB && $(value device_read_bytes) < 256 * $MiB"
	expect text 2 0 1M
	stop_and_check
}

test_random_overwrites_near_full()
{
	new_disk 512M
	format_disk
	start_volume
	fio --name=overwrite --filename="$DEV" --direct=1 --ioengine=libaio --iodepth=32 --bs=4k \
		--rw=randwrite --size=$(($(value free_bytes) * 85 / 100 / 4096 * 4096)) --loops=3 \
		--refill_buffers --randrepeat=0 --verify=crc32c --verify_fatal=1 --end_fsync=1
	note "write amplification: $(($(value device_written_bytes) * 100 / $(value written_bytes)))%"
	holds "$(value cleaned_segments) > 0"
	stop_and_check
}

run_tests
