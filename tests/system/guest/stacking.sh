#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The stacking matrix of docs/vms.md.

# shellcheck source=tests/system/guest/system.sh
. "$(dirname "$0")/system.sh"

SMALL=/dev/disk/by-id/virtio-4kn

# volume_on DEVICE
volume_on()
{
	odess format --size 2G "$1"
	odess start "$1" "$NAME"
	defer remove_dm_devices
}

# restart DEVICE-BELOW
restart()
{
	odess stop "$NAME"
	odess check "$1"
	odess start "$1" "$NAME"
}

# fill DEVICE: 4 MiB of text twice, then 8 MiB that does not shrink, then a lone sector.
fill()
{
	pattern write "$1" text 1 0 4M
	pattern write "$1" text 1 4M 4M
	pattern write "$1" random 2 8M 8M
	printf sector | dd "of=$1" bs=512 seek=40001 oflag=direct conv=sync,fsync
	holds "$(value dedup_saved_bytes)" '>=' $((4 * MiB))
}

# trim_and_verify DEVICE: the discard must reach the volume.
trim_and_verify()
{
	local before

	pattern verify "$1" random 2 8M 8M
	before=$(value logical_bytes)
	blkdiscard --force --offset 8M --length 8M "$1"
	equal $((before - $(value logical_bytes))) $((8 * MiB))
	pattern verify "$1" text 1 0 4M
	pattern verify "$1" text 1 4M 4M
	pattern verify "$1" zero 0 8M 8M
	equal "$(dd "if=$1" bs=512 skip=40001 count=1 iflag=direct | tr -d '\0')" sector
}

# works_below DEVICE [DISK]: released space must also be discarded on DISK.
works_below()
{
	local before

	volume_on "$1"
	fill "$DEV"
	restart "$1"
	DISK=${2-}
	[[ ! $DISK ]] || before=$(discarded)
	trim_and_verify "$DEV"
	odess compact "$NAME"
	[[ ! $DISK ]] || eventually has_discarded $((before + 4 * MiB))
	odess scrub "$NAME"
}

discarded()
{
	local fields

	read -ra fields <"/sys/block/$(basename "$(realpath "$DISK")")/stat"
	echo $((fields[13] * 512))
}

has_discarded()
{
	(($(discarded) >= $1))
}

test_below_loop()
{
	new_disk 256M
	works_below "$DISK" "$DISK"
}

test_below_lvm()
{
	use_disks "$A"
	vgcreate below "$A"
	defer vgremove --force below
	lvcreate --size 256M --name store below
	works_below /dev/below/store "$A"
	lvextend --size 512M below/store
	odess resize "$NAME"
	equal "$(value device_bytes)" $((512 * MiB))
}

test_below_dm_crypt()
{
	use_disks "$A"
	make_crypt "$A"
	cryptsetup open --allow-discards --key-file /etc/key "$A" secret
	defer cryptsetup close secret
	works_below /dev/mapper/secret "$A"
}

test_below_raid1()
{
	use_disks "$A" "$B"
	make_array mirror 1 --metadata=1.2 "$A" "$B"
	defer mdadm --stop /dev/md/mirror
	works_below /dev/md/mirror "$A"
	mdadm /dev/md/mirror --fail "$A"
	odess scrub "$NAME"
	put text 3 0 1M
}

test_below_raid5()
{
	use_disks "$A" "$B" "$C"
	make_array parity 5 "$A" "$B" "$C"
	defer mdadm --stop /dev/md/parity
	works_below /dev/md/parity
	mdadm /dev/md/parity --fail "$A"
	odess scrub "$NAME"
}

test_below_4kn_disk()
{
	equal "$(blockdev --getss $SMALL)" 4096
	use_disks $SMALL
	works_below $SMALL $SMALL
	equal "$(blockdev --getss "$DEV")" 512
}

test_below_nbd()
{
	use_disks "$A"
	serve_nbd "$A"
	works_below /dev/nbd0 "$A"
}

# new_volume_group DEVICE-BELOW
new_volume_group()
{
	use_disks "$1"
	volume_on "$1"
	vgcreate above "$DEV"
	defer vgchange --activate n above
}

test_above_lvm()
{
	new_volume_group "$A"
	lvcreate --size 1G --name disk above
	fill /dev/above/disk
	vgchange --activate n above
	restart "$A"
	eventually test -e /dev/above/disk
	trim_and_verify /dev/above/disk
}

# QEMU pauses a machine on this error and no other.
test_above_lvm_passes_enospc_to_qemu()
{
	new_volume_group $SMALL
	lvcreate --size 16M --name disk above
	lvcreate --size 1G --name filler above
	odess set "$NAME" compression=none delta=off
	fails 'No space' pattern write /dev/above/filler random 1 0 1G
	pattern write data random 2 0 16M
	fails 'No space left' qemu-img convert -n -t none -f raw -O raw data /dev/above/disk
	blkdiscard --force /dev/above/filler
	qemu-img convert -n -t none -f raw -O raw data /dev/above/disk
}

test_above_partitions()
{
	use_disks "$A"
	volume_on "$A"
	printf 'label: gpt\nsize=100M\nsize=100M\n' | sfdisk --quiet --no-reread --no-tell-kernel "$DEV"
	kpartx -a -s -p -part "$DEV"
	fill "$DEV-part2"
	kpartx -d -p -part "$DEV"
	restart "$A"
	kpartx -a -s -p -part "$DEV"
	trim_and_verify "$DEV-part2"
}

# works_above FILESYSTEM
works_above()
{
	local before

	use_disks "$A"
	volume_on "$A"
	make_fs "$1"
	mount_fs
	pattern write mnt/kept text 1 0 4M
	pattern write mnt/deleted random 2 0 8M
	umount mnt
	restart "$A"
	mount_fs
	pattern verify mnt/kept text 1 0 4M
	before=$(value data_bytes)
	rm mnt/deleted
	trim_fs
	umount mnt
	check_fs
	odess compact "$NAME"
	holds "$(value data_bytes)" '<' $((before - 7 * MiB))
}

test_above_ext4()
{
	works_above ext4
}

test_above_xfs()
{
	works_above xfs
}

test_above_nbd_export()
{
	use_disks "$A"
	volume_on "$A"
	serve_nbd "$DEV"
	fill /dev/nbd0
	end_nbd
	restart "$A"
	serve_nbd "$DEV"
	trim_and_verify /dev/nbd0
}

install_tree
run_tests
