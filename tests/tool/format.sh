#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2016 # Some text must look like an expansion.
# format, info, table and set, on image files.

# shellcheck source=tests/tool/lib.sh
. "$(dirname "$0")/lib.sh"

test_format_records_what_it_is_told()
{
	new_image 'a b' --size 1.5t --label vms --features 12 --group 4 -o compression=lz4 -o delta=off
	equal "$(field '[.size_bytes, .label, .features, .group, .state] | join(" ")' odess info 'a b')" \
		"$((3 * TiB / 2)) vms 12 4 clean"
	equal "$(field '.saved_options | tojson' odess info 'a b')" '{"delta":"off","compression":"lz4"}'
	matches "$(odess info 'a b')" 'Logical size +1.50 TiB.*compression +lz4 \(saved\)'
	equal "$(odess table -o zero=off 'a b')" "0 $((3 * TiB / 1024)) odess a\\ b 2 zero off"
}

test_format_takes_any_length_from_256_MiB()
{
	truncate -s $((256 * MiB - 1)) small
	exits 1 'too small' odess format small
	truncate -s $((300 * MiB + 77)) odd
	ln -s odd link
	odess format link
	equal "$(field .size_bytes odess info odd)" $((1200 * MiB))
	odess format --force --size 1000000 odd
	equal "$(field .size_bytes odess info odd)" $((245 * 4096))
	truncate -s 8T large
	odess format large
	holds "$(du -k large | cut -f 1)" '<' 4096
}

test_format_refuses_bad_requests_before_writing()
{
	truncate -s 256M a
	exits 2 'more than 0' odess format --size 0 a
	exits 2 'at most 1.00 EiB' odess format --size 2E a
	exits 2 'the most is 63' odess format --label "$(printf %064d 0)" a
	exits 2 'whole groups' odess format --features 12 a
	exits 2 'neither a block device nor an image' odess format .
	exits 4 'No such file' odess format missing
	equal "$(stat -c %b a)" 0
}

test_format_needs_force_over_a_filesystem_and_wipes_it()
{
	local before

	truncate -s 256M a
	mkfs.ext4 -q a
	before=$(stamp a)
	exits 3 'signature of ext4.*--force' odess format a
	exits 4 'not an odess volume: it has a signature of ext4' odess info a
	equal "$(stamp a)" "$before"
	odess format --force a
	equal "$(wipefs a)" ''
}

# A GPT has a second copy at the end of the disk, where format itself writes nothing.
test_format_wipes_a_partition_table()
{
	truncate -s 256M a
	echo 'label: gpt' | sfdisk -q a
	exits 3 'partition table' odess format a
	odess format --force a
	equal "$(wipefs a)" ''
}

test_format_knows_a_volume_by_its_second_superblock()
{
	local uuid

	new_image a
	uuid=$(field .uuid odess info a)
	dd if=/dev/zero of=a bs=1M count=1 conv=notrunc status=none
	exits 3 "an odess volume \(UUID $uuid" odess format a
	equal "$(field .good_superblocks odess info a)" 1
	odess format --force a
	[[ $(field .uuid odess info a) != "$uuid" ]]
}

test_a_reused_device_is_not_written_to()
{
	local before

	new_image a
	dd if=/dev/zero of=a bs=4K count=1 conv=notrunc status=none
	mkswap --quiet a
	before=$(stamp a)
	exits 3 'signature of swap, and only the remains' odess set a delta=off
	equal "$(stamp a)" "$before"
}

test_format_refuses_a_truncated_volume()
{
	truncate -s 1G a
	odess format a
	truncate -s 512M a
	exits 5 'a: .*(short|trunc|small)' odess info a
	exits 3 'an odess volume' odess format a
}

test_format_refuses_an_image_that_is_open()
{
	new_image a
	mkfifo pipe
	fixture write a 0 <pipe &
	exec 4>pipe
	eventually grep -q "OFDLCK.*:$(stat -c %i a) " /proc/locks
	exits 3 'is in use' odess format --force a
	exec 4>&-
	wait $!
}

test_info_keeps_a_label_as_data()
{
	local label=$'../x y\nRUN="$(z)"\e é'

	new_image a --label "$label"
	equal "$(field .label odess info a)" "$label"
	odess info a | grep -Fx 'Label             ../x y\x0aRUN="$(z)"\x1b é'
	odess info --udev a >properties
	equal "$(grep -cvE '^ODESS_[A-Z_]+=([A-Za-z0-9_-]|\\x[0-9a-f]{2})*$' properties || true)" 0
	equal "$(printf %b "$(sed -n 's/^ODESS_LABEL_ENC=//p' properties)")" "$label"
}

test_set_changes_a_stopped_volume_and_keeps_its_data()
{
	new_image a --size 1M -o low_space=30
	fixture random 1 1M >data
	fixture crash a 0 <data
	odess set a index_size=2m compression=zstd-3
	equal "$(field '.saved_options | tojson' odess info a)" \
		'{"compression":"zstd-3","low_space":"30","index_size":"2M"}'
	odess export a out
	cmp data out
	exits 4 'neither an active volume nor a device' odess set missing delta=off
}

run_tests
