#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Tables: what is accepted, and that a refusal names its cause and writes nothing.

# shellcheck source=tests/kselftest/lib.sh
. "$(dirname "$0")/lib.sh"

create()
{
	dmsetup create "$NAME-other" <<<"$1"
}

# refuses CAUSE TABLE
refuses()
{
	local before

	before=$(disk_changes)
	refused "$1" create "$2"
	equal "$(disk_changes)" "$before"
}

test_status_and_table()
{
	local line

	new_volume compression lz4 delta off index_size 8m
	put text 1 0 "$MiB"
	line=$(dmsetup table "$NAME")
	matches "$line" "^0 $SECTORS odess 7:[0-9]+ 6 delta off compression lz4 index_size 8[mM]$"
	dmsetup load "$NAME" --table "$line"
	dmsetup resume "$NAME"
	equal "$(dmsetup table "$NAME")" "$line"
	matches "$(dmsetup status "$NAME")" \
		"^0 $SECTORS odess read-write [0-9]+/$(value device_bytes) [0-9]+ $MiB/$GiB -$"
	matches "$(dmsetup measure "$NAME")" \
		"target_name=odess,.*,uuid=$(value uuid),delta=off,compression=lz4,index_size=8[mM];"
}

test_table_that_is_never_resumed()
{
	local before

	new_disk
	format_disk
	before=$(disk_changes)
	dmsetup create "$NAME" --notable
	defer dmsetup remove "$NAME"
	dmsetup load "$NAME" --table "$(table)"
	dmsetup load "$NAME" --table "$(table zero off)"
	equal "$(dmsetup status --inactive "$NAME")" "0 $SECTORS odess inactive"
	dmsetup clear "$NAME"
	equal "$(disk_changes)" "$before"
	create "$(table)"
}

test_bad_arguments()
{
	local option

	new_disk
	format_disk
	refuses 'needs a device' "0 $SECTORS odess"
	refuses 'Cannot open the device' "0 $SECTORS odess $WORK/missing"
	refuses 'followed by the number' "$(table) zero off"
	refuses 'number of arguments differs' "$(table) 4 zero off"
	refuses 'a key and a value' "$(table zero)"
	refuses 'given twice' "$(table zero on zero off)"
	refuses 'the options are' "$(table colour blue)"
	for option in zero=yes dedup=1 delta=maybe discard_passdown=2 compression=gzip \
		compression=zstd-20 low_space=100 sector_size=1024 index_size=1GB cache_size=-1; do
		refuses "${option%=*}.* take" "$(table "${option%=*}" "${option#*=}")"
	done
}

test_bad_lengths()
{
	new_disk
	format_disk
	refuses 'shorter than the volume' "0 $((SECTORS - 1)) odess $DISK"
	refuses 'longer than the volume' "0 $((SECTORS + 1)) odess $DISK"
	refuses 'not a multiple of sector_size' "0 $((SECTORS + 1)) odess $DISK 2 sector_size 4096"
	refuses 'alone in table' "$(printf '%s\n' '0 8 error' "8 $SECTORS odess $DISK")"
}

test_unformatted_or_foreign_device()
{
	new_disk
	SECTORS=2048
	refuses 'Not an odess volume' "$(table)"
	mkfs.ext4 -q "$DISK"
	refuses 'Not an odess volume' "$(table)"
	mkdir mnt
	mount -o ro "$DISK" mnt
	defer unmount_leftover
	refuses 'in use' "$(table)"
}

test_truncated_device()
{
	new_disk 512M
	format_disk
	grow_disk 300M
	refuses '(truncated|shorter|smaller)' "$(table)"
}

test_unknown_feature_flag()
{
	new_disk
	format_disk
	future "$DISK"
	refuses '(newer|feature)' "$(table)"
}

test_already_active()
{
	new_volume
	put text 1 0 "$MiB"
	dmsetup suspend "$NAME"
	refuses 'already active under another name' "$(table)"
	refuses 'UUID is already active' "0 $SECTORS odess $(loop_device "$IMAGE")"
	dmsetup resume "$NAME"
	expect text 1 0 "$MiB"
}

test_too_little_memory()
{
	new_disk
	format_disk
	refuses 'Not enough memory' "$(table index_size 1t cache_size 1t)"
	start_volume
}

test_read_only_device()
{
	new_volume
	put text 1 0 "$MiB"
	stop_volume
	DISK=$(loop_device "$IMAGE" --read-only)
	dmsetup create "$NAME" --readonly --table "$(table)"
	expect text 1 0 "$MiB"
}

run_tests
