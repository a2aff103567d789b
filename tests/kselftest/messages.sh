#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# dm messages.

# shellcheck source=tests/kselftest/lib.sh
. "$(dirname "$0")/lib.sh"

test_bad_messages()
{
	new_volume
	refused 'Unknown message' message frobnicate
	refused 'Usage: set' message set zero
	refused 'Usage: grow' message grow 1
	refused 'compression takes' message set compression gzip
	refused 'decimal numbers' message scrub 0 -1
	refused 'no such phase' message scrub $((1 << 32)) 0
	refused 'from 0 to 19' message compact 0 0 20
	refused 'multiples of 4096' message clone 0 8192 512
	refused 'overlap' message clone 0 4096 8192
	refused 'beyond the volume' message clone 0 $((GiB - 4096)) 8192
	refused 'beyond the volume' message find_data 8192 18446744073709547520
}

# The position comes back from the caller, who may have mangled it.
test_odd_job_positions()
{
	local phase

	new_volume
	put text 1 0 1M
	for phase in 0 1 2 3 99; do
		message scrub "$phase" 18446744073709551615 || true
		message compact "$phase" 18446744073709551615 0 || true
	done
	equal "$(value mode)" read-write
	expect text 1 0 1M
}

test_set_is_live_and_saved()
{
	new_volume compression none
	message set compression lz4
	message set sector_size 4096
	dmsetup suspend "$NAME"
	dmsetup resume "$NAME"
	equal "$(value compression) $(value sector_size)" 'lz4 512'
	restart_volume
	equal "$(value compression) $(blockdev --getss "$DEV")" 'lz4 4096'
	restart_volume compression zstd-2
	equal "$(value compression)" zstd-2
}

test_grow()
{
	new_volume
	grow_disk 1G
	message grow
	holds "$(value device_bytes) > 1000 * $MiB && $(value free_bytes) > 900 * $MiB"
	stop_and_check
}

test_clone_and_find_data()
{
	local from=0 left=$((400 * MiB)) step written

	new_volume
	put random 1 0 1M
	put text 2 $((399 * MiB)) 1M
	put text 3 $((600 * MiB)) 4k
	equal "$(message find_data $((512 * MiB)) $((400 * MiB)))" "$((600 * MiB)) 4096"
	equal "$(message find_data "$MiB" $((398 * MiB)))" '0 0'
	written=$(value device_written_bytes)
	while ((left)); do
		step=$(message clone "$from" $((from + 512 * MiB)) "$left")
		holds "$step > 0 && $step <= 256 * $MiB"
		from=$((from + step)) left=$((left - step))
	done
	sync "$DEV"
	holds "$(value device_written_bytes) - $written < $MiB / 2"
	trim 0 $((400 * MiB))
	restart_volume
	expect random 1 512M 1M
	expect zero 0 600M 4k
	expect text 2 911M 1M
	stop_and_check
}

test_compact_releases_bases()
{
	new_volume
	put random 1 0 4M
	put similar 1 4M 4M
	trim 0 $((4 * MiB))
	sync "$DEV"
	holds "$(value pinned_bytes) > 3 * $MiB"
	run_job compact 0
	holds "$(value data_bytes) + $(value pinned_bytes) < 5 * $MiB"
	run_job compact 3
	expect similar 1 4M 4M
	stop_and_check
}

test_suspended_or_read_only()
{
	new_volume
	dmsetup suspend "$NAME"
	refused suspended message scrub 0 0
	refused suspended message set zero off
	dmsetup load "$NAME" --readonly --table "$(table)"
	dmsetup resume "$NAME"
	refused read-only message set zero off
	refused read-only message grow
	refused read-only message compact 0 0 0
	refused read-only message clone 0 4096 4096
	equal "$(message find_data 0 "$GiB")" '0 0'
}

keep_sending()
{
	while :; do
		message "$@" >/dev/null && echo >>"sent-$1"
	done 2>>errors
}

test_messages_against_suspend()
{
	local round

	new_volume
	put text 1 64M 4M
	start_load 1
	background keep_sending compact 0 0 0
	background keep_sending clone $((64 * MiB)) $((128 * MiB)) $((4 * MiB))
	eventually test -e sent-compact -a -e sent-clone
	for round in 1 2 3 4; do
		reload_volume low_space "$round"
	done
	stop_load
	check_load
	expect text 1 128M 4M
	equal "$(grep -cv -e 'resource busy' -e '^Command failed' errors)" 0
}

run_tests
