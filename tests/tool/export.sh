#!/bin/bash
# SPDX-License-Identifier: GPL-2.0

# shellcheck source=tests/tool/lib.sh
. "$(dirname "$0")/lib.sh"

# store write|crash OFFSET: puts standard input in the volume a and in the plain file expected.
store()
{
	cat >piece
	fixture "$1" a "$2" <piece >/dev/null
	dd if=piece of=expected bs=1M seek="$2" oflag=seek_bytes conv=notrunc,sparse status=none
}

new_pair()
{
	new_image a --size 64M "$@"
	truncate -s 64M expected
}

test_export_is_exact_and_sparse()
{
	new_pair -o zero=off
	fixture random 1 3M | store write 512
	head -c 8M /dev/zero | store write $((10 * MiB))
	seq -f %07g 131072 | store write $((63 * MiB))
	odess export a 'out put'
	cmp expected 'out put'
	holds "$(du -k 'out put' | cut -f 1)" '<' 4500
	odess export --offset 1M --length 1000K a part
	cmp part <(tail -c +$((MiB + 1)) expected | head -c 1000K)
	exits 2 'beyond the volume' odess export --offset 63M --length 2M a none
	exits 2 'beyond the volume' odess export --offset 65M a none
}

test_export_reads_a_crashed_volume_without_writing_to_it()
{
	local before

	new_pair
	fixture random 1 2M | store write 0
	fixture random 2 2M | store crash "$MiB"
	equal "$(field .state odess info a)" unclean
	before=$(stamp a)
	odess export a out
	cmp expected out
	equal "$(stamp a)" "$before"
}

test_export_takes_no_time_for_holes()
{
	new_image a --size 1P
	fixture random 1 1M >data
	fixture write a $((900 * TiB)) <data
	odess export --offset 899T --length 2T a out
	cmp -n "$MiB" -i 0:"$TiB" data out
	holds "$(du -k out | cut -f 1)" '<' 2048
}

# Random blocks are stored as they are, so one can be found in the image and spoiled.
test_export_names_exactly_what_it_could_not_read()
{
	local at offset length total=0

	new_pair
	{ fixture random 1 3M && printf 'spoil me' && fixture random 2 $((MiB - 8)); } | store write 0
	at=$(grep -abo -m 1 'spoil me' a)
	damage a "${at%%:*}" 1
	exits 5 'could not be read' odess export a out
	odess export --force a out >report || true
	while read -r _ _ offset _ length; do
		holds "$offset <= 3 * MiB && offset + $length > 3 * MiB"
		dd if=/dev/zero of=expected bs="$length" count=1 seek="$offset" oflag=seek_bytes \
			conv=notrunc status=none
		total=$((total + length))
	done <report
	holds "total > 0 && total <= 16384"
	cmp expected out
}

# All table pages of so small a write lie in the first segments, and their mirrors in the last.
test_export_passes_quickly_over_a_lost_map()
{
	new_image a --size 4T
	fixture random 1 4K | fixture write a 0
	damage a $((2 * MiB)) 16M
	damage a $((248 * MiB)) 8M
	exits 5 "unreadable: offset 0 length $((4 * TiB))" timeout 60 odess export a out
}

test_export_never_overwrites_its_source()
{
	local before name

	new_image a
	ln a hard
	ln -s a soft
	before=$(stamp a)
	for name in a ./a hard soft; do
		exits 3 "volume's own device" odess export --force a "$name"
	done
	equal "$(stamp a)" "$before"
}

test_export_overwrites_only_if_forced()
{
	new_pair
	fixture random 1 1M | store write "$MiB"
	fixture random 2 1M | tee old >out
	ln -s out link
	exits 3 'exists.*--force' odess export a link
	cmp old out
	odess export --force a link
	[[ -L link ]]
	cmp expected out
}

test_export_leaves_nothing_if_it_fails()
{
	new_image a
	mkdir folder
	echo old >folder/out
	exits 1 'File too large.*--length' \
		bash -c 'trap "" XFSZ; ulimit -f 1024; exec odess export --force a folder/out'
	equal "$(ls folder) $(<folder/out)" 'out old'
	exits 1 'cannot create' odess export a missing/out
	exits 2 'standard output' odess export a -
	truncate -s 256M empty
	exits 4 'not an odess volume' odess export empty folder/new
}

run_tests
