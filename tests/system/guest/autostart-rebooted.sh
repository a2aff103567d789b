#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The boot after autostart.sh.

# shellcheck source=tests/system/guest/system.sh
. "$(dirname "$0")/system.sh"

test_every_stack_is_mounted()
{
	local name

	equal "$(volumes)" 'crypt lvm plain raid'
	for name in plain lvm crypt raid; do
		equal "$(<"/srv/$name/name")" $name
	done
	equal "$(systemctl --failed --no-legend)" ''
}

test_shutdown_unmounted_and_then_stopped()
{
	local name log

	log=$(journalctl --boot=-1 --output=cat)
	for name in plain lvm crypt raid; do
		matches "$log" "Unmounted srv-$name.*stopped $name"
	done
}

test_scrub_service()
{
	systemctl start odess-scrub.service
	eventually journalctl --quiet --identifier=odess --grep='raid: all data is intact'
}

run_tests
