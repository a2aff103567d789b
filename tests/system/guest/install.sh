#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The first steps of docs/install.md, on a system that has nothing of odess but its packages.

# shellcheck source=tests/system/guest/system.sh
. "$(dirname "$0")/system.sh"

test_dkms_builds_and_signs_the_module()
{
	matches "$(dkms status)" '^odess/.*: installed$'
	exits 1 '' grep -i warning: /var/lib/dkms/odess/kernel-*/log/make.log
	matches "$(modinfo -F signer dm-odess)" DKMS
}

test_scrub_timer_runs()
{
	equal "$(systemctl is-enabled odess-scrub.timer)" enabled
	equal "$(systemctl is-active odess-scrub.timer)" active
}

test_format_and_mount_from_fstab()
{
	leave_shutdown_to_odess
	modprobe -r dm-odess
	odess format --size 10G --label vms "$A"
	settle
	odess start "$A"
	mkfs.ext4 -q /dev/mapper/vms
	mkdir /srv/vms
	echo '/dev/mapper/vms /srv/vms ext4 defaults 0 2' >>/etc/fstab
	systemctl daemon-reload
	mount /srv/vms
	pattern write /srv/vms/flushed text 1 0 8M
	# Nothing but the shutdown writes this one out.
	cp /srv/vms/flushed /srv/vms/cached
}

test_upgrade_leaves_the_volume_running()
{
	dpkg --install "$HERE"/odess-tools_*.deb
	settle
	equal "$(systemctl is-active odess-shutdown.service) $(volumes)" 'active vms'
}

DEBIAN_FRONTEND=noninteractive dpkg --install "$HERE"/*.deb 2>&1 | sed 's/^/# /'
((PIPESTATUS[0] == 0)) && run_tests
