#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What volumes take of memory, and what happens when there is too little.

# shellcheck source=tests/kselftest/lib.sh
. "$(dirname "$0")/lib.sh"

available()
{
	sync
	echo 3 >/proc/sys/vm/drop_caches
	meminfo MemFree
}

test_ten_volumes_take_what_was_predicted()
{
	local disks=() i predicted before taken

	for i in {0..9}; do
		new_disk 1G
		format_disk
		disks+=("$DISK")
	done
	predicted=$(odess info --json "$DISK" | jq .memory_bytes)
	before=$(available)
	for i in {0..9}; do
		dmsetup create "$NAME-$i" --table "0 $SECTORS odess ${disks[i]}"
		pattern write "$DEV-$i" zero 0 0 4M
	done
	taken=$(((before - $(available)) / 10))
	note "each volume: $((predicted / KiB)) KiB predicted, $((taken / KiB)) KiB taken"
	# The tool's zstd is another version, with other workspaces.
	holds "($(value memory_bytes "$DEV-0") - $predicted) / $MiB == 0"
	holds "$taken > $predicted * 9 / 10 && $taken < $predicted * 11 / 10 + 2 * $MiB"
	holds "$taken <= 96 * $MiB"
}

# Memory runs out between the table's load, which checks it, and the resume, which allocates.
test_start_without_memory_fails_cleanly()
{
	local share=$(($(available) * 6 / 10 / MiB))

	new_disk
	format_disk
	dmsetup create "$NAME" --notable
	dmsetup load "$NAME" --table "$(table cache_size "${share}m")"
	mkdir mnt
	mount -t tmpfs -o size=100% tmpfs mnt
	defer unmount_leftover
	fallocate -l "${share}M" mnt/ballast
	refused memory dmsetup resume "$NAME"
	rm mnt/ballast
	dmsetup resume "$NAME"
	put text 1 0 1M
}

run_tests
