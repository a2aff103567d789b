#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The boot after install.sh.

# shellcheck source=tests/system/guest/system.sh
. "$(dirname "$0")/system.sh"

test_mounted_with_its_data()
{
	equal "$(findmnt --noheadings --output SOURCE /srv/vms)" /dev/mapper/vms
	pattern verify /srv/vms/flushed text 1 0 8M
	pattern verify /srv/vms/cached text 1 0 8M
	equal "$(systemctl --failed --no-legend)" ''
}

test_shutdown_unmounted_and_then_stopped()
{
	matches "$(journalctl --boot=-1 --output=cat)" 'Unmounted srv-vms.*stopped vms'
}

test_scrub_service()
{
	systemctl start odess-scrub.service
	eventually journalctl --quiet --identifier=odess --grep='vms: all data is intact'
}

test_purge()
{
	umount /srv/vms
	odess stop vms
	dpkg --purge odess-tools odess-dkms
	equal "$(find /etc /usr/{lib,libexec,sbin,src} /var/lib/dkms -name '*odess*')" ''
}

run_tests
