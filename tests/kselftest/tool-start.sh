#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The odess tool: starting, naming, finding and stopping volumes.

# shellcheck source=tests/kselftest/lib.sh
. "$(dirname "$0")/lib.sh"

uuid_of()
{
	odess info --udev "$1" | sed -n 's/^ODESS_UUID=//p'
}

test_an_image_runs_on_a_loop_device_that_goes_with_it()
{
	truncate -s $((256 * MiB + 100)) 'an image'
	odess format --label "$NAME" 'an image'
	equal "$(odess start -o delta=off 'an image')" "$DEV"
	equal "$(dmsetup info -c --noheadings -o uuid "$NAME")" "ODESS-$(uuid_of 'an image')"
	matches "$(dmsetup table "$NAME")" ' 2 delta off$'
	put text 1 0 "$MiB"
	matches "$(odess list)" "$NAME +1.00 GiB .* read-write +$WORK/an image"
	exits 3 "is active as $NAME" odess format --force 'an image'
	odess stop 'an image'
	odess export "an image" out
	equal "$(losetup --associated 'an image')" ''

	odess start --read-only 'an image'
	cmp -n $((2 * MiB)) out "$DEV"
	equal "$(value mode)" read-only
	exits 1 'kernel: .*read-only.*without --read-only' odess set "$NAME" delta=off
	odess stop "$NAME"
}

test_a_volume_is_found_by_name_path_uuid_or_label()
{
	local uuid word

	new_disk
	odess format --label "$NAME x" "$DISK"
	uuid=$(uuid_of "$DISK")
	matches "$(odess list --all)" "\($NAME x\) .* stopped +$IMAGE"
	odess start "$uuid" "$NAME"
	for word in "$NAME" "$DEV" "$DISK" "UUID=${uuid^^}" "LABEL=$NAME x"; do
		matches "$(odess stats "$word")" "^$NAME: 1.00 GiB on"
	done
	matches "$(odess info "$DEV")" "$uuid.*active as $NAME"
	odess stop "$uuid"

	dmsetup create "$NAME" --table "$(odess table "LABEL=$NAME x")"
	odess stop "$uuid"
	exits 4 'not an active odess volume' odess stats "$uuid"
}

# start_as_uuid DEVICE
start_as_uuid()
{
	local name

	name=odess-$(uuid_of "$1")
	defer dmsetup remove "$name"
	equal "$(odess start "$1")" "/dev/mapper/$name"
	odess stop "$name"
}

test_a_label_cannot_take_another_name()
{
	local first

	new_disk
	first=$DISK
	odess format --label "$NAME" "$first"
	new_disk
	odess format --label "$NAME" "$DISK"
	start_as_uuid "$DISK"
	exits 2 'both .* match' odess start "LABEL=$NAME"
	odess format --force --label "odess-$(uuid_of "$first")" "$DISK"
	start_as_uuid "$DISK"
	odess format --force --label ../sda "$DISK"
	start_as_uuid "$DISK"

	dmsetup create "$NAME" --table '0 8 zero'
	start_as_uuid "$first"
	exits 3 'exists already' odess start "$first" "$NAME"
	exits 4 'not an active odess volume' odess stop "$NAME"
}

test_what_is_in_use_is_left_alone()
{
	new_volume
	exits 3 "is active as $NAME" odess start "$DISK" "$NAME-again"
	exits 3 "is active as $NAME" odess export "$NAME" out
	cp --sparse=always "$IMAGE" copy
	exits 3 "has the UUID of $NAME" odess start copy "$NAME-copy"
	make_fs ext4
	mount_fs
	exits 3 "is mounted on $WORK/mnt" odess format --force "$DEV"
	exits 3 'is mounted' odess clone "$NAME" 0 512M 1M
	exits 3 "is mounted on $WORK/mnt" odess stop "$NAME"
	umount mnt
	odess stop "$NAME"
	exits 3 "is behind $DISK" odess export --force "$DISK" "$IMAGE"
}

test_a_reused_device_is_not_started()
{
	new_disk
	format_disk
	dd if=/dev/zero of="$DISK" bs=4K count=1 status=none
	mkswap "$DISK"
	exits 3 'only the remains' odess start "$DISK" "$NAME"
	wipefs --all "$DISK"
	matches "$(odess start "$DISK" "$NAME" 2>&1)" 'one of the two superblocks'
}

test_the_kernels_reason_is_shown()
{
	new_disk
	format_disk
	exits 1 'kernel: .*Not enough memory' odess start -o index_size=1T "$DISK" "$NAME"
	[[ ! -e $DEV ]]
}

test_stop_reports_a_failed_last_write()
{
	new_switched_volume
	pattern write-unflushed "$DEV" random 1 0 "$MiB"
	switch_to error
	exits 1 'stopped, but not cleanly.*kernel: ' odess stop "$NAME"
	[[ ! -e $DEV ]]
}

run_tests
