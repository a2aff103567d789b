#!/bin/bash
# SPDX-License-Identifier: GPL-2.0

# shellcheck source=tests/tool/lib.sh
. "$(dirname "$0")/lib.sh"

# 2 MiB each of zeros, random blocks, their duplicates, their near copies, and text.
make_mixture()
{
	fixture random 1 2M >noise
	{
		head -c 2M /dev/zero
		cat noise noise
		printf shifted && head -c -7 noise
		seq -f %07g 262144
	} >mixture
}

test_estimate_credits_each_stage()
{
	make_mixture
	odess estimate --json mixture >result
	equal "$(jq .logical_bytes result)" $((10 * MiB))
	equal "$(jq .zero_saved_bytes result)" $((2 * MiB))
	equal "$(jq .dedup_saved_bytes result)" $((2 * MiB))
	holds "$(jq .delta_saved_bytes result) > 3 * MiB / 2"
	holds "$(jq .compression_saved_bytes result) > MiB / 2"
	holds "$(jq .memory_bytes result) > MiB"
	equal "$(field .delta_saved_bytes odess estimate -o delta=off mixture)" 0
	matches "$(odess estimate mixture)" '10.0 MiB in 1 file would take.*dedup saved +2.00 MiB.*of RAM'
}

test_estimate_agrees_with_a_real_volume_from_a_file_or_a_pipe()
{
	local real guess

	make_mixture
	new_image a
	real=$(fixture write a 0 <mixture)
	for guess in "$(field .used_bytes odess estimate mixture)" \
		"$(dd if=mixture bs=1000 status=none | field .used_bytes odess estimate -)"; do
		holds "$guess * 100 > $real * 95 && $guess * 100 < $real * 105"
	done
}

test_estimate_lays_a_folder_out_like_a_filesystem()
{
	mkdir -p 'a b/c'
	fixture random 1 5000 | tee 'a b/one' >'a b/c/copy'
	ln 'a b/one' 'a b/hard'
	ln -s one 'a b/soft'
	mkfifo 'a b/fifo'
	touch 'a b/empty'
	echo x | gzip >'a b/small.gz'
	equal "$(field '[.files, .logical_bytes, .dedup_saved_bytes] | join(" ")' odess estimate 'a b')" \
		"4 $((5 * 4096)) $((2 * 4096))"
	equal "$(field .files odess estimate 'a b/empty')" 1
}

test_estimate_passes_over_holes()
{
	fixture random 1 1M | dd of=sparse bs=1M seek=500000 iflag=fullblock status=none
	truncate -s $((TiB + 5)) sparse
	equal "$(field '[.input_bytes, .logical_bytes] | join(" ")' odess estimate sparse)" \
		"$((TiB + 5)) $MiB"
}

test_estimate_recognises_containers()
{
	local format

	mkdir images
	for format in qcow2 qed vmdk vhdx vpc vdi parallels; do
		qemu-img create -q -f "$format" images/disk 16M
		exits 3 "qemu-img convert -f $format -O raw" odess estimate images/disk
	done
	exits 3 'images/disk is a Parallels image' odess estimate images
	exits 3 'standard input is a Parallels image' odess estimate - <images/disk
	odess estimate --raw images
	echo x | tee machine.ovf | xz >disk.xz
	exits 3 'xzcat FILE \| odess estimate -' odess estimate disk.xz
	tar cf machine.ova machine.ovf
	exits 3 'OVA archive' odess estimate machine.ova
}

test_estimate_explains_bad_input()
{
	echo x >one
	exits 4 'missing: No such file' odess estimate one missing
	exits 2 'character device' odess estimate /dev/zero
	exits 1 'cannot make a file in missing.*--tmpdir' odess estimate --tmpdir missing one
}

test_estimate_uses_a_folder_in_memory_only_if_told_to()
{
	echo x >one
	equal "$(stat -f -c %T /dev/shm)" tmpfs
	matches "$(odess estimate --tmpdir /dev/shm one 2>&1)" '/dev/shm is in RAM'
	[[ $(TMPDIR=/dev/shm odess estimate one 2>&1) != */dev/shm* ]]
}

test_estimate_stays_within_its_room_and_leaves_nothing()
{
	mkdir scratch
	exits 1 'trial volume of 256 MiB in scratch was full' \
		odess estimate --tmpdir scratch --device-size 256M -o delta=off -o compression=none \
		<(fixture random 1 300M)
	equal "$(ls -A scratch)" ''
}

run_tests
