#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# check, repair and export on damaged image files.

# shellcheck source=tests/tool/lib.sh
. "$(dirname "$0")/../tool/lib.sh"

# new_volume_with write|crash: the image a, which holds the file data. That is stored as it is, so
# its marker can be found.
new_volume_with()
{
	new_image a --size 2M
	{ fixture random 1 1M && printf 'spoil me' && fixture random 2 $((MiB - 8)); } >data
	fixture "$1" a 0 <data >/dev/null
}

# zero OFFSET BYTES
zero()
{
	head -c "$2" /dev/zero | dd of=a seek="$1" oflag=seek_bytes conv=notrunc status=none
}

expect_intact()
{
	exits 0 'no problems found; all data is intact' odess check a
	odess export --force a out
	cmp data out
}

test_check_and_repair_leave_a_sound_volume_alone()
{
	local ending before

	for ending in write crash; do
		rm -f a
		new_volume_with $ending
		before=$(stamp a)
		expect_intact
		exits 0 'no problems found' odess repair a
		equal "$(stamp a)" "$before"
	done
}

test_repair_names_a_lost_block_and_keeps_it_unreadable()
{
	local at before lost="unreadable: offset $MiB length 4096"

	new_volume_with write
	at=$(grep -abo -m 1 'spoil me' a)
	zero "${at%%:*}" 1
	before=$(stamp a)
	exits 4 "frame is damaged.*$lost.*1 problem found" odess check a
	exits 4 "$lost.*would be repaired" odess repair --dry-run a
	equal "$(stamp a)" "$before"

	exits 1 "$lost.*1 problem repaired" odess repair a
	exits 0 "^$lost.*no problems found" odess check a
	exits 5 "$lost" odess export a out
	fixture write a 0 <data >/dev/null
	expect_intact
}

test_repair_restores_a_superblock()
{
	new_volume_with crash
	zero 0 1M
	exits 4 'superblock at byte 0 is damaged' odess check a
	exits 1 'all data is intact' odess repair a
	expect_intact
}

test_repair_searches_when_both_superblocks_are_gone()
{
	new_volume_with crash
	zero 0 2M
	exits 8 'try odess repair --search' odess check a
	exits 8 'try odess repair --search' odess repair a
	exits 1 'using a spare.*unknown: ' odess repair --search a
	expect_intact
}

# The fixture's superblock says, at byte 168, where its journal goes on.
test_repair_gets_past_a_lost_commit_header()
{
	zstd -dq -o a "$TOP/tests/fixtures/crashed.img.zst"
	odess export --length 16M a before
	zero $(($(od -An -tu8 -j 168 -N 8 a))) 64
	exits 5 'flushed commit is damaged' odess export --length 16M a after
	exits 4 'cannot be started' odess check a
	exits 1 'all data is intact' odess repair a
	odess export --length 16M a after
	cmp before after
}

test_repair_spares_what_has_replaced_the_volume()
{
	local before

	new_volume_with write
	PATH=$PATH:/sbin mkfs.ext4 -qF -E nodiscard a
	before=$(stamp a)
	exits 8 'ext4, which a repair would destroy' odess repair --search a
	equal "$(stamp a)" "$before"
}

test_check_exits_like_fsck()
{
	truncate -s 256M empty
	exits 16 'DEVICE' odess check
	exits 8 'missing' odess check missing
	exits 8 'no superblock' odess check empty
	exits 8 'nothing to repair it from' odess repair --search empty
	new_image a
	truncate -s 100M a
	exits 4 'truncated.*old size' odess check a
}

run_tests
