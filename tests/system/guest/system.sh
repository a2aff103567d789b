# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What the guests' scripts add to the kselftests' library.

# shellcheck source=tests/kselftest/lib.sh
. "$(dirname "$0")/lib.sh"

# shellcheck disable=SC2034 # For the tests.
A=/dev/disk/by-id/virtio-a B=/dev/disk/by-id/virtio-b C=/dev/disk/by-id/virtio-c \
	D=/dev/disk/by-id/virtio-d E=/dev/disk/by-id/virtio-e
export LVM_SUPPRESS_FD_WARNINGS=1

# Puts the files of "make install" in place. depmod would take a minute, so tell modprobe instead.
install_tree()
{
	local module

	module=$(echo "$HERE"/tree/lib/modules/*/updates/dm-odess.ko)
	cp -r "$HERE/tree/usr" /
	cat >/etc/modprobe.d/dm-odess.conf <<-END
		install dm_odess modprobe -a $(modinfo -F depends "$module" | tr , ' ') && \
			{ [ -d /sys/module/dm_odess ] || insmod $module || [ -d /sys/module/dm_odess ]; }
	END
	udevadm control --reload
	udevadm trigger --subsystem-match=block --settle
}

# Waits until udev, and all that it has set off, is done.
settle()
{
	udevadm settle
	while [[ $(systemctl list-jobs --no-legend 'odess-*') ]]; do
		udevadm settle
	done
}

# LVM's own service would remove the volumes before ours, and so hide a fault in it.
leave_shutdown_to_odess()
{
	systemctl stop blk-availability.service
}

# The names of the active volumes, in one line.
volumes()
{
	dmsetup ls --target odess | sed '/^No devices/d' | cut -f 1 | sort | paste -s -d ' '
}

# device_below NAME
device_below()
{
	local below

	sysfs_folder "/dev/mapper/$1"
	below=("$FOLDER"/slaves/*)
	echo "/dev/${below[0]##*/}"
}

# use_disks DISK...: they are emptied when the test ends.
use_disks()
{
	local disk

	for disk; do
		defer blkdiscard --force "$disk"
	done
	defer settle
}

# make_crypt DEVICE: LUKS, with the key in /etc/key.
make_crypt()
{
	echo key >/etc/key
	cryptsetup luksFormat --batch-mode --pbkdf pbkdf2 --pbkdf-force-iterations 1000 \
		--luks2-keyslots-size 256k "$1" /etc/key
}

# make_array NAME LEVEL [OPTION]... MEMBER...: of members that hold only zeros.
make_array()
{
	local members

	members=$(printf '%s\n' "${@:3}" | grep -c ^/)
	mdadm --create "/dev/md/$1" --quiet --run --assume-clean "--level=$2" \
		"--raid-devices=$members" "${@:3}"
	settle
}

# serve_nbd PATH: exports it on this guest's loopback, and connects /dev/nbd0 to it.
serve_nbd()
{
	modprobe nbd nbds_max=1
	qemu-nbd --fork --bind=127.0.0.1 --format=raw --cache=none --discard=unmap --export-name=disk \
		"--pid-file=$WORK/nbd.pid" "$1"
	nbd-client -name disk 127.0.0.1 /dev/nbd0
	defer end_nbd
	settle
}

# The server leaves with its only client.
end_nbd()
{
	[[ -e /sys/block/nbd0/pid ]] || return 0
	nbd-client -disconnect /dev/nbd0
	eventually nbd_server_has_ended
}

nbd_server_has_ended()
{
	[[ ! -d /proc/$(<"$WORK/nbd.pid") ]]
}

# send_signal DISK WORD: machines that share a disk talk through a block beyond its filesystem.
send_signal()
{
	printf %s "$2" | dd "of=$1" bs=4k seek=2560M oflag=direct,seek_bytes conv=sync status=none
}

# has_signal DISK WORD
has_signal()
{
	[[ $(dd "if=$1" bs=4k skip=2560M count=1 iflag=direct,skip_bytes status=none | tr -d '\0') == "$2" ]]
}
