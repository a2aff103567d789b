#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Runs in the machine whose root disk vm-host.sh serves. Odess is not installed here.

# shellcheck source=tests/system/guest/system.sh
. "$(dirname "$0")/system.sh"

set -eo pipefail

echo "KTAP version 1"
echo "1..2"
pattern write /kept text 1 0 8M
pattern write /deleted random 2 0 64M
pattern verify /deleted random 2 0 64M
echo "ok 1 boots_and_writes"

send_signal /dev/nvme0n1 written
eventually has_signal /dev/nvme0n1 measured
rm /deleted
sync
fstrim /
pattern verify /kept text 1 0 8M
echo "ok 2 trims"
