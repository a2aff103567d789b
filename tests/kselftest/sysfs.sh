#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# sysfs, the counter table and docs/sysfs.md must agree.

# shellcheck source=tests/kselftest/lib.sh
. "$(dirname "$0")/lib.sh"

# Prints "name KIND help" for each counter.
counter_table()
{
	sed -n 's/^\tX(\(.*\), \(GAUGE\|EVENT\), "\(.*\)").*/\1 \2 \3/p' "$HERE/counters.h"
}

# The same from the manual, where the heading above a row gives its kind.
documented_counters()
{
	awk -F ' *[|] *' '
		/^## / { kind = $0 == "## Gauges" ? "GAUGE" : $0 == "## Events" ? "EVENT" : "" }
		kind && gsub(/`/, "", $2) { print $2, kind, $3 }' "$HERE/sysfs.md"
}

test_manual_matches_the_counter_table()
{
	holds "$(counter_table | wc -l) > 0"
	diff -u <(counter_table) <(documented_counters)
}

test_manual_lists_every_file()
{
	new_volume
	sysfs_folder "$DEV"
	# shellcheck disable=SC2016 # Markdown's backquotes.
	diff -u <(ls "$FOLDER/odess") <(sed -n 's/^| `\([a-z_]*\)` |.*/\1/p' "$HERE/sysfs.md" | sort)
}

test_values()
{
	local name

	new_volume low_space 5
	sysfs_folder "$DEV"
	for name in $(counter_table | cut -d ' ' -f 1); do
		matches "$(<"$FOLDER/odess/$name")" '^[0-9]+$'
	done
	equal "$(value mode) $(value failure) $(value size_bytes)" "read-write - $GiB"
	equal "$(value low_space) $(value compression) $(value dedup)" '5 zstd-1 on'
	equal "$(value uuid)" "$(odess info --json "$DISK" | jq -r .uuid)"
}

test_reading_while_the_volume_comes_and_goes()
{
	local round

	new_volume
	sysfs_folder "$DEV"
	background bash -c "while :; do read -r _ <$FOLDER/odess/used_bytes; done 2>/dev/null"
	for round in 1 2 3; do
		reload_volume low_space "$round"
		equal "$(value low_space)" "$round"
		restart_volume
	done
}

run_tests
