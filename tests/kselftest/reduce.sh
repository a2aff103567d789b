#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What each stage saves, and that the figures are true.

# shellcheck source=tests/kselftest/lib.sh
. "$(dirname "$0")/lib.sh"

SIZE=$((4 * MiB))
BLOCKS=$((SIZE / 4096))

# One extent for each stage, and the original of the duplicates and deltas.
EXTENTS=("random 1" "zero 0" "random 1" "similar 1" "text 2")

# each_extent put|expect START
each_extent()
{
	local i

	for i in "${!EXTENTS[@]}"; do
		# shellcheck disable=SC2086 # A kind and a seed.
		"$1" ${EXTENTS[i]} $(($2 + i * SIZE)) "$SIZE"
	done
}

savings()
{
	local stage

	for stage in zero dedup delta compression; do
		echo "$stage $(value "${stage}_blocks") $(value "${stage}_saved_bytes")"
	done
}

test_each_stage_saves()
{
	local before

	new_volume
	each_extent put 0
	equal "$(value logical_bytes)" $((5 * SIZE))
	equal "$(value zero_blocks) $(value zero_saved_bytes)" "$BLOCKS $SIZE"
	equal "$(value dedup_blocks) $(value dedup_saved_bytes)" "$BLOCKS $SIZE"
	holds "$(value delta_blocks) > $BLOCKS * 95 / 100"
	holds "$(value delta_saved_bytes) > $SIZE * 9 / 10"
	holds "$(value compression_saved_bytes) > $SIZE / 2"
	holds "$(value data_bytes) < $SIZE * 16 / 10"
	sums_add_up
	before=$(savings)
	restart_volume
	equal "$(savings)" "$before"
	each_extent expect 0
}

test_each_stage_can_be_switched_off()
{
	local option key

	for option in 'zero off' 'dedup off' 'delta off' 'compression none'; do
		key=${option% *}
		new_volume "$key" "${option#* }"
		equal "$key $(value "$key")" "$option"
		each_extent put 0
		equal "$key $(value "${key}_blocks")" "$key 0"
		each_extent expect 0
		stop_volume
	done
}

test_old_data_reads_whatever_the_options()
{
	new_volume
	each_extent put 0
	reload_volume compression lz4
	put text 3 $((64 * MiB)) "$SIZE"
	reload_volume compression zstd-19
	put text 4 $((80 * MiB)) 256k
	restart_volume zero off dedup off delta off compression none
	each_extent expect 0
	expect text 3 $((64 * MiB)) "$SIZE"
	expect text 4 $((80 * MiB)) 256k
}

# copies_cost_little COMMAND...: which leaves the volume stopped.
copies_cost_little()
{
	local before

	new_switched_volume
	put random 1 0 "$SIZE"
	"$@"
	start_volume
	before=$(value data_bytes)
	put random 1 $((64 * MiB)) "$SIZE"
	put similar 1 $((128 * MiB)) "$SIZE"
	holds "$(value data_bytes) - $before < $SIZE / 10"
	expect random 1 $((64 * MiB)) "$SIZE"
	expect similar 1 $((128 * MiB)) "$SIZE"
}

test_old_data_is_found_after_a_restart()
{
	copies_cost_little stop_volume
}

test_old_data_is_found_after_a_crash()
{
	copies_cost_little crash
}

# The checker recounts the totals from which sysfs takes its figures.
test_figures_survive_a_crash()
{
	local before

	new_switched_volume
	each_extent put 0
	before=$(savings)
	crash
	odess check "$DISK"
	start_volume
	equal "$(savings)" "$before"
	sums_add_up
	stop_and_check
}

test_io_counters_match_diskstats()
{
	local before

	new_disk
	format_disk
	before=$(disk_stat 7)
	start_volume
	each_extent put 0
	dmsetup suspend "$NAME"
	equal "$(value written_bytes)" $((5 * SIZE))
	equal "$(value device_written_bytes)" $((($(disk_stat 7) - before) * 512))
}

run_tests
