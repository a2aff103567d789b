#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The odess tool on a running volume.

# shellcheck source=tests/kselftest/lib.sh
. "$(dirname "$0")/lib.sh"

test_stats_shows_sysfs_to_any_user()
{
	new_volume
	put random 1 0 "$MiB"
	put random 1 "$MiB" "$MiB"
	matches "$(odess stats --json "$NAME")" "\"dedup_saved_bytes\": $MiB,"
	matches "$(odess stats --prometheus)" "odess_written_bytes_total\{name=\"$NAME\"\} $((2 * MiB))"
	chmod a+x .
	cp "$(command -v odess)" .
	matches "$(setpriv --reuid 65534 ./odess stats "$NAME")" 'dedup saved +1.00 MiB .* 50.0%'
	background odess stats --count 3 "$NAME" >rates
	eventually test -s rates
	put random 2 0 "$MiB"
	wait $!
	grep -E "^$NAME +[0-9.]+ [KM]?i?B +[0-9.]+ [KM]iB " rates
}

test_set_is_live_and_outlasts_a_reload_and_a_restart()
{
	new_volume compression lz4 delta off
	matches "$(odess set "$NAME" compression=none sector_size=4096 2>&1)" 'sector_size .* next started'
	matches "$(dmsetup table "$NAME")" ' 2 delta off$'
	put text 1 0 "$MiB"
	equal "$(value compression_saved_bytes)" 0
	restart_volume
	put text 2 "$MiB" "$MiB"
	equal "$(value compression_saved_bytes)" 0
	equal "$(blockdev --getss "$DEV")" 4096
}

test_resize_grows_the_image_and_the_volume()
{
	local before

	new_volume delta off
	put text 1 0 "$MiB"
	before=$(value free_bytes)
	truncate -s 512M "$IMAGE"
	matches "$(odess resize "$NAME")" '1.00 GiB, as before.*up from 256 MiB'
	holds "$(value free_bytes) > $before + 200 * MiB"
	odess resize "$NAME" +1g
	equal "$(blockdev --getsize64 "$DEV")" $((2 * GiB))
	matches "$(dmsetup table "$NAME")" ' 2 delta off$'
	exits 3 'cannot shrink' odess resize --size 1G "$NAME"
	put text 2 $((2 * GiB - MiB)) "$MiB"
	odess stop "$NAME"
	odess start "$DISK" "$NAME"
	expect text 1 0 "$MiB"
	expect text 2 $((2 * GiB - MiB)) "$MiB"
}

# A device's page cache lasts only while something has it open.
test_clone_is_coherent_with_the_page_caches()
{
	new_volume
	dmsetup create "$NAME-above" --table "0 4096 linear $DEV $((512 * 2048))"
	exec 4<"$DEV" 5<"$DEV-above"
	cmp -n "$MiB" -i $((512 * MiB)):0 "$DEV" "$DEV-above"
	head -c "$MiB" /dev/urandom >data
	dd if=data of="$DEV" bs=1M status=none
	odess clone "$NAME" 0 512M 300M
	cmp -n "$MiB" -i $((512 * MiB)):0 "$DEV" data
	cmp -n "$MiB" "$DEV-above" data
	equal "$(value written_bytes)" "$MiB"

	exits 3 "holds data, from byte $((512 * MiB)) " odess clone "$NAME" 4M 510M 4M
	exits 2 overlap odess clone "$NAME" 0 1M 2M
	exits 2 'destination ends beyond' odess clone "$NAME" 0 1023M 2M
	odess clone --force "$NAME" 4M 510M 4M
	cmp -n "$MiB" "$DEV-above" /dev/zero
}

test_clone_takes_no_time_for_what_is_empty()
{
	new_disk
	format_disk $((1024 * TiB))
	start_volume
	put random 1 $((300 * TiB)) "$MiB"
	put random 2 $((600 * TiB)) "$MiB"
	timeout 30 odess clone --force "$NAME" 0 512T 512T
	expect random 1 $((812 * TiB)) "$MiB"
	expect zero 0 $((600 * TiB)) "$MiB"
}

test_compact_releases_and_recompresses()
{
	local before

	new_volume compression none
	put random 1 0 $((2 * MiB))
	put similar 1 $((2 * MiB)) $((2 * MiB))
	put text 1 $((4 * MiB)) $((2 * MiB))
	trim 0 $((2 * MiB))
	before=$(value used_bytes)
	matches "$(odess compact --level 3 "$NAME")" "^$NAME: occupies"
	holds "$(value used_bytes) < $before - MiB / 2"
	expect similar 1 $((2 * MiB)) $((2 * MiB))
	expect text 1 $((4 * MiB)) $((2 * MiB))
}

test_a_job_waits_for_a_suspended_volume_and_can_be_interrupted()
{
	local pid status=0

	new_volume
	dmsetup suspend "$NAME"
	defer dmsetup resume "$NAME"
	background odess scrub "$NAME" &>said
	pid=$!
	eventually grep -q 'is suspended' said
	kill "$pid"
	wait "$pid" || status=$?
	equal "$status" 143
	grep 'interrupted: the scrub is incomplete' said
}

test_scrub_and_export_agree_on_the_damage()
{
	local at source

	new_volume
	{ printf 'spoil me' && head -c $((MiB - 8)) /dev/urandom; } >data
	dd if=data of="$DEV" bs=1M seek=5 conv=fsync status=none
	equal "$(odess scrub "$NAME")" "$NAME: all data is intact"
	stop_volume
	at=$(head -c 32M "$IMAGE" | grep -abo 'spoil me')
	printf X | dd of="$DISK" bs=1 seek="${at%%:*}" conv=fsync,notrunc status=none
	start_volume
	exits 5 'cannot be read' sh -c 'odess scrub --all >scrubbed'
	grep "^unreadable: offset $((5 * MiB)) length " scrubbed
	stop_volume

	source=$DISK
	new_disk 8M
	head -c 8M /dev/urandom >"$DISK"
	exits 1 'the image needs' odess export --force "$source" "$DISK"
	exits 5 'could not be read' sh -c "odess export --force --length 8M $source $DISK >exported"
	equal "$(<exported)" "$(grep ^unreadable scrubbed)"
	cmp -n $((5 * MiB)) "$DISK" /dev/zero
	cmp -n $((MiB - 16384)) -i $((5 * MiB + 16384)):16384 "$DISK" data
}

test_estimate_is_within_five_percent_of_the_module()
{
	local real guess

	new_volume
	put random 1 0 $((2 * MiB))
	put similar 1 $((2 * MiB)) $((2 * MiB))
	put text 1 $((4 * MiB)) $((4 * MiB))
	restart_volume
	real=$(value used_bytes)
	dmsetup create "$NAME-above" --table "0 $((8 * 2048)) linear $DEV 0"
	guess=$(odess estimate --json "$DEV-above" | sed -n 's/.*"used_bytes": \([0-9]*\).*/\1/p')
	holds "$guess * 100 > $real * 95 && $guess * 100 < $real * 105"
}

run_tests
