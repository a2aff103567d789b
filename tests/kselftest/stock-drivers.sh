#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What needs a distribution's kernel: loading by name, and null_blk's odd devices.

# shellcheck source=tests/kselftest/lib.sh
. "$(dirname "$0")/lib.sh"

test_dmsetup_loads_the_module()
{
	new_disk
	format_disk
	modprobe -r dm-odess
	[[ ! -d /sys/module/dm_odess ]]
	start_volume
	put text 1 0 "$MiB"
}

# null_disk PARAMETER...
null_disk()
{
	modprobe --first-time null_blk gb=1 "$@"
	defer 'eval' 'remove_dm_devices; udevadm settle; modprobe -r null_blk'
	DISK=/dev/nullb0
}

test_zoned_device()
{
	null_disk zoned=1 zone_size=64
	SECTORS=2048
	refused 'Zoned' start_volume
}

test_device_without_discard_or_cache()
{
	null_disk memory_backed=1
	format_disk
	start_volume
	sysfs_folder "$DEV"
	equal "$(<"$FOLDER/queue/write_cache")" 'write back'
	put random 1 0 $((16 * MiB))
	trim 0 $((12 * MiB))
	run_job compact 0
	expect zero 1 0 $((12 * MiB))
	equal "$(value mode) $(value write_errors)" 'read-write 0'
}

run_tests
