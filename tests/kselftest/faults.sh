#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A device below that fails, lies, rots or is slow.

# shellcheck source=tests/kselftest/lib.sh
. "$(dirname "$0")/lib.sh"

# recovers: from the crash that the device below has just caused under load.
recovers()
{
	switch_back
	start_volume
	check_load
	stop_and_check
}

test_cut_under_load()
{
	local round

	new_switched_volume
	for round in 1 2 3; do
		start_load
		sleep "0.$((round * 3))"
		switch_to error
		await_load_errors
		stop_volume
		switch_back
		start_volume
		check_load
	done
	stop_and_check
}

test_flakey_write_errors_under_load()
{
	new_switched_volume
	start_load
	switch_to flakey "$LOOP" 0 0 1 1 error_writes
	await_load_errors
	stop_volume
	recovers
}

# All that comes after the last flush that the device honoured is lost, and nothing before it.
test_flakey_dropped_writes()
{
	new_switched_volume
	start_load
	stop_load
	switch_to flakey "$LOOP" 0 0 1 1 drop_writes
	put random 1 0 16M
	stop_volume
	recovers
}

test_failed_write_fails_fsync_and_names_the_cause()
{
	local events

	new_switched_volume
	put text 1 0 1M
	events=$(dmsetup info -c --noheadings -o events "$NAME")
	mark_log
	switch_to flakey "$LOOP" 0 0 1 1 error_writes
	fails 'Input/output error' put text 2 1M 4k
	timeout 300 dmsetup wait "$NAME" "$events"
	matches "$(dmsetup status "$NAME")" " odess failed .* [a-z-]*(write|flush)[a-z-]*$"
	logged "odess: .*Failed \($(value failure)\)"
	holds "$(value write_errors) > 0"

	# It stays failed, and readable, when the device is well again.
	switch_back
	reload_volume
	fails 'Input/output error' sync "$DEV"
	fails 'Input/output error' put text 2 1M 4k
	expect text 1 0 1M
	dmsetup load "$NAME" --readonly --table "$(table)"
	dmsetup resume "$NAME"
	fails 'Input/output error' sync "$DEV"
	restart_volume
	put text 2 1M 4k
}

# dm-delay sends flushes to a device of their own.
test_failed_flush_fails_fsync()
{
	new_switched_volume
	dmsetup create "$NAME-error" --table "0 $LOOP_SECTORS flakey $LOOP 0 0 1 1 error_writes"
	switch_to delay "$LOOP" 0 0 "$LOOP" 0 0 "$DEV-error" 0 0
	fails 'fsync: Input/output error' put text 1 0 4k
	equal "$(value mode)" failed
	matches "$(value failure)" flush
}

test_read_errors_are_contained()
{
	new_switched_volume
	put text 1 0 4M
	restart_volume
	switch_to error
	fails 'Input/output error' expect text 1 0 4M
	holds "$(value read_errors) > 0"
	switch_back
	expect text 1 0 4M
	put text 2 4M 1M
}

# Random blocks are stored as they are, so the first bytes of one lead to it.
rot_block_16()
{
	local offset

	printf 'ROT-HERE' | dd of="$DEV" bs=4k seek=16 conv=notrunc,fsync status=none
	stop_volume
	offset=$(grep -abo -m 1 ROT-HERE "$IMAGE")
	printf r | dd of="$DISK" bs=1 seek="${offset%%:*}" conv=notrunc,fsync status=none
	start_volume
}

test_flipped_bit_fails_only_its_blocks()
{
	new_volume delta off compression none
	put random 1 0 1M
	rot_block_16
	fails 'Input/output error' expect random 1 0 1M
	equal "$(awkward neighbours "$DEV")" ................X...............
	holds "$(value checksum_errors) > 0"
	equal "$(run_job scrub | awk '$7 { print $7, $8, $9 }')" '1 65536 4096'
	put random 1 0 68k
	expect random 1 0 1M
}

test_second_superblock_stands_in()
{
	local bytes

	new_volume
	put text 1 0 4M
	for bytes in 4k 1M; do
		stop_volume
		pattern write "$DISK" zero 0 0 "$bytes"
		start_volume
		expect text 1 0 4M
	done
	stop_and_check
}

test_no_storm_of_flushes()
{
	local before

	new_switched_volume
	switch_to delay "$LOOP" 0 0 "$LOOP" 0 0 "$LOOP" 0 200
	before=$(value device_flushes) SECONDS=0
	pattern write-unflushed "$DEV" random 1 0 16M 16k
	holds "$(value device_flushes) - $before <= 4 + $SECONDS"
}

test_idle_volume_writes_out_and_falls_silent()
{
	local before

	new_switched_volume
	before=$(disk_changes)
	pattern write-unflushed "$DEV" text 1 0 64k
	sleep 10
	holds "$(disk_changes) > $before"
	before="$(disk_changes) $(disk_stat 1) $(value device_flushes)"
	sleep 6
	equal "$(disk_changes) $(disk_stat 1) $(value device_flushes)" "$before"
	crash
	start_volume
	expect text 1 0 64k
}

run_tests
