#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Follows docs/vms.md to make a VM's disk, and serves it to the machine that runs vm.sh.

# shellcheck source=tests/system/guest/system.sh
. "$(dirname "$0")/system.sh"

# Not $DEV, which is removed after each test.
VOLUME=/dev/mapper/vms
TEMPLATE=/dev/disk/by-id/virtio-template

used()
{
	value used_bytes $VOLUME
}

# first_byte LOGICAL-VOLUME
first_byte()
{
	dmsetup table "$1" | awk 'NR == 1 { printf "%.0f\n", $5 * 512 }'
}

test_import_a_template()
{
	odess format --size 100G --label vms "$A"
	odess start "$A"
	vgcreate guests $VOLUME
	lvcreate --contiguous y --size 3G --name template guests
	qemu-img convert -n --target-is-zero -t none -f raw -O raw $TEMPLATE /dev/guests/template
	note "the template: $(($(value logical_bytes $VOLUME) / MiB)) MiB in $(($(used) / MiB)) MiB"
}

test_clone_it()
{
	local before

	before=$(used)
	lvcreate --contiguous y --size 3G --name web guests
	odess clone vms "$(first_byte /dev/guests/template)" "$(first_byte /dev/guests/web)" 3G
	holds "$(used)" '<' $((before + 8 * MiB))
}

test_space_comes_back_when_the_vm_trims()
{
	local before full relay

	before=$(used)
	qemu-nbd --fork "--socket=$WORK/socket" --format=raw --cache=none --discard=unmap \
		"--pid-file=$WORK/nbd.pid" /dev/guests/web
	background socat -b 262144 /dev/virtio-ports/nbd UNIX-CONNECT:socket
	relay=$!
	until has_signal /dev/guests/web written; do
		kill -0 $relay
		sleep 2
	done
	full=$(used)
	holds "$full" '>=' $((before + 64 * MiB))
	send_signal /dev/guests/web measured
	wait $relay
	eventually nbd_server_has_ended
	eventually uses_less_than $((full - 60 * MiB))
	note "MiB used: $((before / MiB)), written $((full / MiB)), trimmed $(($(used) / MiB))"
}

uses_less_than()
{
	(($(used) < $1))
}

test_everything_is_intact()
{
	e2fsck -fn /dev/guests/web
	qemu-img compare -T none -f raw -F raw $TEMPLATE /dev/guests/template
}

install_tree
run_tests
