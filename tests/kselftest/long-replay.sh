#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Records the writes below a filesystem's volume, and crashes it at $REPLAY_POINTS places.

# shellcheck source=tests/kselftest/lib.sh
. "$(dirname "$0")/lib.sh"

POINTS=${REPLAY_POINTS:-200}
KINDS=(random similar text random)
FILES=60
FILE_BYTES=5M

mark()
{
	dmsetup message "$NAME-below" 0 mark "$1-$2"
}

# file_pattern ACTION NUMBER. Neighbours share a seed, and so make deltas and duplicates.
file_pattern()
{
	pattern "$1" "mnt/file$2" "${KINDS[$2 % 4]}" $(($2 / 2)) 0 "$FILE_BYTES"
}

# A mark follows the flush that makes a file durable, and precedes its removal.
workload()
{
	local file

	for ((file = 0; file < FILES; file++)); do
		file_pattern write "$file"
		mark have "$file"
		cp -r "$HERE"/*.sh mnt
		if ((file >= 6)); then
			mark drop $((file - 6))
			rm "mnt/file$((file - 6))"
		fi
		((file % 7)) || fstrim mnt
		((file % 20 != 19)) || run_job compact 0
		((file % 25 != 24)) || reload_volume compression lz4
	done
}

# Leaves the log in ./log, and the device as it was before the log began in ./base.
record()
{
	new_disk
	format_disk
	start_volume
	make_fs "$1"
	stop_volume
	cp --sparse=always "$IMAGE" base
	truncate -s 2G log
	add_switch
	switch_to log-writes "$LOOP" "$(loop_device log)"
	start_volume
	mount_fs
	workload
	umount mnt
	stop_volume
	dmsetup remove --retry "$NAME-below"
	DISK=$LOOP
}

check_point()
{
	local file

	cp --sparse=always base "$IMAGE"
	blockdev --flushbufs "$DISK"
	odess check "$DISK"
	start_volume index_size 1m cache_size 8m
	mount_fs
	for file in "${!durable[@]}"; do
		file_pattern verify "$file"
	done
	umount mnt
	check_fs
	stop_and_check
}

replay_all()
{
	local entries point from=0 to word file durable=() verified=0

	record "$1"
	entries=$(replay log)
	holds "$entries >= $POINTS"
	for ((point = 1; point <= POINTS; point++, from = to)); do
		to=$((entries * point / POINTS))
		echo "entries up to $to"
		replay log base "$from" "$to" >marks
		while IFS=- read -r word file; do
			case $word in
			have) durable[file]=1 ;;
			drop) unset 'durable[file]' ;;
			esac
		done <marks
		check_point
		verified=$((verified + ${#durable[@]}))
	done
	holds "$verified > $POINTS"
	note "$1: $POINTS points in $entries entries, $verified files compared"
}

test_ext4()
{
	replay_all ext4
}

test_xfs()
{
	replay_all xfs
}

run_tests
