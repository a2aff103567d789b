#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Reads, writes, discards and flushes of every shape.

# shellcheck source=tests/kselftest/lib.sh
. "$(dirname "$0")/lib.sh"

# fio_verify SMALLEST-REQUEST [OPTION]...
fio_verify()
{
	fio --name=mixed --filename="$DEV" --direct=1 --ioengine=libaio --iodepth=16 --rw=randwrite \
		--bsrange="$1-300k" --blockalign="$1" --size=12m --numjobs=2 --offset_increment=12m \
		--buffer_compress_percentage=50 --verify=crc32c --verify_interval="$1" \
		--verify_fatal=1 --randseed=7 --thread --serialize_overlap=1 --minimal "${@:2}"
}

test_queue_limits()
{
	local file limits=()

	new_volume
	sysfs_folder "$DEV"
	for file in logical_block_size physical_block_size discard_granularity discard_max_bytes fua; do
		limits+=("$(<"$FOLDER/queue/$file")")
	done
	equal "${limits[*]}" "512 4096 4096 $((4 * GiB - 4096)) 1"
}

test_fio_from_512_bytes()
{
	new_volume
	fio_verify 512 --fsync=32
	restart_volume
	fio_verify 512 --verify_only
	stop_and_check
}

test_4096_byte_sectors()
{
	new_volume sector_size 4096
	equal "$(blockdev --getss "$DEV")" 4096
	fio_verify 4k
	fails 'Invalid argument' put text 1 512 4096
}

test_concurrent_sectors_of_one_block()
{
	new_volume
	awkward race "$DEV"
}

test_512_byte_sectors_over_a_4kn_device()
{
	new_disk 256M --sector-size 4096
	format_disk
	start_volume
	equal "$(blockdev --getss "$DEV")" 512
	awkward race "$DEV"
	start_load
	stop_load
	restart_volume
	check_load
}

test_scattered_and_changing_buffers()
{
	new_volume
	awkward scatter "$DEV"
	awkward unstable "$DEV"
	restart_volume
	dd if="$DEV" iflag=direct bs=1M count=25 of=/dev/null
	equal "$(value checksum_errors)" 0
}

test_large_requests_and_the_last_sector()
{
	new_volume
	SECTORS=$((SECTORS + 1))
	reload_volume
	put text 1 512 $((16 * MiB)) 8M
	put random 2 $((GiB - 4096)) $((4096 + 512))
	restart_volume
	expect text 1 512 $((16 * MiB)) 4M
	expect random 2 $((GiB - 4096)) $((4096 + 512))
}

test_discarded_sectors_read_as_zeros()
{
	new_volume
	put random 1 0 $((4 * MiB))
	put random 2 $((4 * MiB)) 4096
	trim 1536 $((4 * MiB - 1536))
	restart_volume
	expect random 1 0 1536
	expect zero 0 1536 $((4 * MiB - 1536))
	expect random 2 $((4 * MiB)) 4096
	trim 0 "$GiB"
	equal "$(value logical_bytes)" 0
}

# So little would stay in memory otherwise.
test_flush_and_fua_are_durable()
{
	new_switched_volume
	put text 2 1M 4k
	crash
	start_volume
	expect text 2 1M 4k
	awkward fua "$DEV"
	crash
	start_volume
	expect text 1 0 128k
}

# Behind a slow flush, the others pile up.
test_waiting_flushes_share_one()
{
	new_switched_volume
	switch_to delay "$LOOP" 0 0 "$LOOP" 0 0 "$LOOP" 0 1000
	awkward fua "$DEV"
	holds "$(value flushes) >= 1 && $(value flushes) <= 4"
}

# delay_reads MS
delay_reads()
{
	switch_to delay "$LOOP" 0 "$1" "$LOOP" 0 0
	defer eval "LOOP=$LOOP LOOP_SECTORS=$LOOP_SECTORS switch_back"
}

reads_below_reach()
{
	local reads

	read -r _ _ _ reads _ < <(dmsetup status "$NAME-below")
	((reads >= $1))
}

# One large read, while the device below holds on to all that it is sent, on any number of CPUs.
test_device_latency_overlaps()
{
	local reader

	new_switched_volume
	put random 1 0 4M
	restart_volume
	expect random 1 0 4k
	delay_reads 100000
	expect random 1 0 4M 4M &
	reader=$!
	eventually reads_below_reach 6
	switch_back
	wait "$reader"
}

# More reads wait below than there are workers, and each gets its own data, also if they overlap.
test_deep_queues_reach_the_device()
{
	local job=(--name=deep --filename="$DEV" --direct=1 --ioengine=libaio --size=16m --bs=8k
		--verify=pattern --verify_pattern=%o --verify_fatal=1 --thread)
	local reader began took

	new_switched_volume compression none
	began=$SECONDS
	fio "${job[@]}" --rw=write --iodepth=32 --do_verify=0
	took=$((SECONDS - began))
	restart_volume
	# However slow the guest is, it must be able to fill the queue within one delay.
	delay_reads $((1000 + took * 250))
	fio "${job[@]}" --rw=randread --norandommap --iodepth=256 &
	reader=$!
	eventually reads_below_reach 100
	switch_back
	wait "$reader"
}

test_io_goes_on_beside_a_large_discard()
{
	new_disk
	format_disk $((10 * TiB))
	start_volume
	put text 1 "$TiB" $((16 * MiB))
	start_load 1
	trim "$GiB" $((10 * TiB - GiB))
	stop_load
	check_load
	expect zero 0 "$TiB" $((16 * MiB))
}

run_tests
