#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Suspend, resume, reload and growth.

# shellcheck source=tests/kselftest/lib.sh
. "$(dirname "$0")/lib.sh"

load()
{
	dmsetup load "$NAME" --table "$@"
}

test_loop_under_load()
{
	local round codecs=(lz4 none zstd-3)

	new_volume
	start_load
	for ((round = 1; round <= 3; round++)); do
		dmsetup suspend "$NAME"
		dmsetup resume "$NAME"
		dmsetup suspend --noflush --nolockfs "$NAME"
		grow_disk $((256 + 64 * round))M
		SECTORS=$((SECTORS * 2))
		reload_volume compression "${codecs[round - 1]}"
		equal "$(value size_bytes) $(blockdev --getsz "$DEV")" "$((SECTORS * 512)) $SECTORS"
		holds "$(value device_bytes) > (256 + 64 * $round - 8) * $MiB"
	done
	stop_load
	restart_volume
	check_load
	stop_and_check
}

test_suspend_is_durable_and_quiet()
{
	local before

	new_switched_volume
	pattern write-unflushed "$DEV" text 1 0 1M
	dmsetup suspend --noflush --nolockfs "$NAME"
	equal "$(value mode)" read-only
	before=$(disk_changes)
	stop_volume
	equal "$(disk_changes)" "$before"
	start_volume
	expect text 1 0 1M
}

test_reload_keeps_the_volume_open()
{
	new_volume delta off
	put text 1 0 1M
	reload_volume compression lz4
	equal "$(value written_bytes) $(value delta) $(value compression)" "$MiB on lz4"
}

test_bad_reloads_leave_the_table()
{
	new_volume
	put text 1 0 1M
	refused 'cannot shrink' load "0 $((SECTORS - 8)) odess $DISK"
	refused 'largest volume' load "0 $((1 << 52)) odess $DISK"
	refused 'read-only table cannot grow' load "0 $((SECTORS + 8)) odess $DISK" --readonly
	refused 'cannot change sector_size' load "$(table sector_size 4096)"
	new_disk
	format_disk
	refused 'cannot change the device' load "$(table)"
	expect text 1 0 1M
}

test_read_only_table_never_writes()
{
	local before

	new_switched_volume
	put text 1 0 1M
	crash
	before=$(disk_changes)
	dmsetup create "$NAME" --readonly --table "$(table)"
	equal "$(value mode)" read-only
	expect text 1 0 1M
	fails 'not permitted|Read-only|denied' put text 2 0 4k
	sync "$DEV"
	run_job scrub
	dmsetup suspend "$NAME"
	dmsetup resume "$NAME"
	equal "$(disk_changes)" "$before"

	reload_volume
	put text 2 0 1M
	load "$(table)" --readonly
	dmsetup resume "$NAME"
	before=$(disk_changes)
	expect text 2 0 1M
	stop_volume
	equal "$(disk_changes)" "$before"
}

test_error_table_and_back()
{
	new_volume
	pattern write-unflushed "$DEV" text 1 0 1M
	dmsetup wipe_table --force "$NAME"
	reload_volume
	expect text 1 0 1M
}

test_failed_resume_can_be_retried()
{
	new_disk
	format_disk
	add_switch
	dmsetup create "$NAME" --notable
	load "$(table)"
	switch_to error
	refused '' dmsetup resume "$NAME"
	switch_back
	dmsetup resume "$NAME"
	put text 1 0 1M
}

test_stop_during_background_work()
{
	new_volume
	put random 1 0 24M
	put random 2 0 16M
	trim $((16 * MiB)) $((8 * MiB))
	restart_volume
	restart_volume
	expect random 2 0 16M
	stop_and_check
}

run_tests
