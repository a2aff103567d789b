#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What udev starts when a device appears, and what it must leave alone.

# shellcheck source=tests/system/guest/system.sh
. "$(dirname "$0")/system.sh"

DRIVER=/sys/bus/virtio/drivers/virtio_blk

# replug DISK...: they go away, and come back in this order.
replug()
{
	local disk slots=() slot

	settle
	for disk; do
		slot=$(realpath "/sys/block/$(basename "$(realpath "$disk")")/device")
		slots+=("${slot##*/}")
		echo "${slot##*/}" >$DRIVER/unbind
	done
	for slot in "${slots[@]}"; do
		echo "$slot" >$DRIVER/bind
		settle
	done
}

# label_disk DEVICE LABEL: formats it, and sets $UUID.
label_disk()
{
	UUID=$(odess format --force --size 1G "--label=$2" "$1" | sed -n 's/^ *UUID *//p')
}

stop_all()
{
	/usr/local/libexec/odess/stop-stack
}

# declined DEVICE REASON: its unit ran, and said why it did nothing.
declined()
{
	eventually journalctl --quiet --identifier=odess "--grep=starting $(realpath "$1"): .*$2"
}

test_starts_when_plugged_in_but_not_after_format_or_stop()
{
	use_disks "$A"
	defer stop_all
	modprobe -r dm-odess
	label_disk "$A" vms
	settle
	equal "$(lsblk --noheadings --raw --output FSTYPE,LABEL,UUID "$A")" "odess vms $UUID"
	equal "$(volumes)" ''
	replug "$A"
	equal "$(volumes)" vms
	[[ ! -e /dev/disk/by-label/vms ]]

	odess stop vms
	udevadm trigger --action=change "$A"
	udevadm trigger --action=add "$A"
	settle
	equal "$(volumes)" ''
}

test_odd_labels_are_data()
{
	local label

	use_disks "$A"
	defer stop_all
	# shellcheck disable=SC2016 # They must not be expanded, here or later.
	for label in $'x\nSYSTEMD_WANTS=rescue.target\nDEVLINKS=/dev/injected' '../injected' control \
		'";$(touch /dev/injected) %k $env{X} `id` \x2f' --read-only; do
		label_disk "$A" "$label"
		replug "$A"
		equal "$(volumes)" "odess-$UUID"
		[[ ! -e /dev/injected && -c /dev/mapper/control ]]
		[[ ! $(udevadm info --query=property --property=SYSTEMD_WANTS "$A") ]]
		stop_all
	done
}

test_label_cannot_take_a_name()
{
	local first

	use_disks "$A" "$B"
	defer stop_all
	label_disk "$A" vms
	first=$UUID
	replug "$A"
	label_disk "$B" vms
	replug "$B"
	equal "$(volumes)" "odess-$UUID vms"
	[[ $(device_below vms) -ef $A ]]

	# Nor while its owner is stopped, nor the name that is made from another's UUID.
	stop_all
	replug "$B"
	equal "$(volumes)" "odess-$UUID"
	stop_all
	label_disk "$B" "odess-$first"
	replug "$B"
	equal "$(volumes)" "odess-$UUID"
}

test_copy_of_a_disk_is_not_chosen_by_chance()
{
	use_disks "$A" "$B"
	defer systemctl reset-failed
	defer stop_all
	label_disk "$A" vms
	dd "if=$A" "of=$B" bs=1M count=2 conv=fsync
	replug "$B"
	equal "$(volumes)" ''
	declined "$B" 'same UUID'
}

test_rule_can_exclude_a_volume()
{
	use_disks "$A"
	defer stop_all
	label_disk "$A" vms
	mkdir -p /etc/udev/rules.d
	echo "ENV{ODESS_UUID}==\"$UUID\", ENV{ODESS_AUTOSTART}=\"no\"" >/etc/udev/rules.d/71-odess.rules
	udevadm control --reload
	replug "$A"
	equal "$(volumes)" ''
	declined "$A" ODESS_AUTOSTART
}

test_partition_and_not_its_disk()
{
	use_disks "$A"
	defer stop_all
	sfdisk --quiet "$A" <<<'start=2048'
	settle
	label_disk "$A-part1" vms
	replug "$A"
	equal "$(volumes)" vms
	[[ $(device_below vms) -ef $A-part1 ]]
	exits 4 'not an odess volume' odess table "$A"
}

test_logical_volume_and_not_its_snapshot_or_successor()
{
	use_disks "$A"
	vgcreate below "$A"
	defer vgremove --force below
	defer stop_all
	lvcreate --size 256M --name store below
	label_disk /dev/below/store vms
	lvcreate --snapshot --size 16M --name backup below/store
	settle
	equal "$(volumes)" ''
	vgchange --activate n below
	replug "$A"
	eventually test -e /dev/mapper/vms
	settle
	equal "$(volumes)" vms
	[[ $(device_below vms) -ef /dev/below/store ]]
	declined /dev/below/backup snapshot

	# LVM wipes the start of a new volume, which leaves the old second superblock.
	stop_all
	lvremove --force below
	lvcreate --size 256M --name store below
	odess info /dev/below/store
	lvchange --activate n below/store
	lvchange --activate y below/store
	settle
	equal "$(volumes)" ''
}

# With its own metadata at the end, each member begins with the volume's superblock.
test_array_and_not_its_members()
{
	use_disks "$A" "$B"
	make_array mirror 1 --metadata=1.0 "$A" "$B"
	defer mdadm --stop --scan
	defer stop_all
	label_disk /dev/md/mirror vms
	settle
	equal "$(volumes)" ''
	mdadm --stop /dev/md/mirror
	odess info "$A"
	replug "$A" "$B"
	eventually test -e /dev/mapper/vms
	matches "$(device_below vms)" ^/dev/md
	equal "$(systemctl --failed --no-legend)" ''
}

test_multipath_device_and_not_its_paths()
{
	local hosts=/sys/bus/pseudo/drivers/scsi_debug/add_host

	modprobe -a dm-multipath sd_mod
	modprobe scsi_debug dev_size_mb=256 vpd_use_hostno=0
	defer modprobe -r scsi_debug
	udevadm wait /dev/sda
	label_disk /dev/sda vms
	multipath -a /dev/sda
	echo -1 >$hosts
	multipathd
	defer multipath -F
	defer multipathd shutdown
	defer stop_all
	eventually multipathd show daemon
	echo 2 >$hosts
	eventually test -e /dev/mapper/vms
	settle
	matches "$(dmsetup table "$(device_below vms)")" ' multipath '
	equal "$(systemctl --failed --no-legend)" ''
}

test_volume_of_a_guest_is_left_alone()
{
	use_disks "$A"
	defer stop_all
	label_disk "$A" vms
	odess start "$A"
	vgcreate guests /dev/mapper/vms
	lvcreate --size 256M --name disk guests
	label_disk /dev/guests/disk inner
	stop_all
	replug "$A"
	eventually test -e /dev/guests/disk
	declined /dev/guests/disk 'inside an odess volume'
	equal "$(volumes)" vms

	# The guest may have the whole volume, too.
	stop_all
	label_disk "$A" vms
	odess start "$A"
	label_disk /dev/mapper/vms inner
	stop_all
	replug "$A"
	declined /dev/mapper/vms 'inside an odess volume'
	equal "$(volumes)" vms
}

test_image_is_left_alone()
{
	defer stop_all
	truncate -s 256M image
	label_disk image vms
	loop_device image
	settle
	equal "$(volumes)" ''
}

test_network_device_needs_its_own_unit()
{
	use_disks "$A"
	label_disk "$A" vms
	serve_nbd "$A"
	defer stop_all
	equal "$(volumes)" ''
	systemctl start odess-remote@dev-nbd0.service
	equal "$(device_below vms)" /dev/nbd0
	systemctl stop odess-remote@dev-nbd0.service
	equal "$(volumes)" ''
}

# mount_at_boot DEVICE NAME
mount_at_boot()
{
	mkfs.ext4 -q -J size=4 "$1" 64M
	mkdir "/srv/$2"
	echo "UUID=$(blkid --probe --match-tag UUID --output value "$1") /srv/$2 ext4 defaults" >>/etc/fstab
	mount "$1" "/srv/$2"
	echo "$2" >"/srv/$2/name"
}

# This one stays up, for autostart-rebooted.sh.
test_stacks_for_the_next_boot()
{
	local name

	leave_shutdown_to_odess
	vgcreate below "$B"
	lvcreate --size 256M --name store below
	make_crypt "$C"
	echo "secret $C /etc/key luks,discard" >/etc/crypttab
	systemctl daemon-reload
	systemctl start systemd-cryptsetup@secret.service
	make_array mirror 1 --metadata=1.2 "$D" "$E"
	label_disk "$A" plain
	label_disk /dev/below/store lvm
	label_disk /dev/mapper/secret crypt
	label_disk /dev/md/mirror raid
	settle
	equal "$(volumes)" ''
	for name in plain lvm crypt raid; do
		odess start "LABEL=$name"
	done
	vgcreate above /dev/mapper/plain
	lvcreate --size 64M --name files above
	mount_at_boot /dev/above/files plain
	for name in lvm crypt raid; do
		mount_at_boot "/dev/mapper/$name" $name
	done
}

install_tree
run_tests
