#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Everything at once, for $STRESS_SECONDS, and meant for the debug kernel.

# shellcheck source=tests/kselftest/lib.sh
. "$(dirname "$0")/lib.sh"

DURATION=${STRESS_SECONDS:-1200}
JOBS=4
RANGE=$((24 * MiB))
SPARE=$((JOBS * RANGE))
CODECS=(none lz4 zstd-1 zstd-5)
SWITCH=(on on off)
RANDOM=${STRESS_SEED:-1}
declare -A RESUME_AT

suspend_and_resume()
{
	dmsetup suspend --noflush --nolockfs "$NAME"
	dmsetup resume "$NAME"
}

reload_and_grow()
{
	SECTORS=$((SECTORS + 2048))
	reload_volume compression "${CODECS[RANDOM % 4]}" delta "${SWITCH[RANDOM % 3]}"
}

set_an_option()
{
	message set dedup "${SWITCH[RANDOM % 3]}"
}

clone_and_trim()
{
	local seed=$RANDOM

	put random "$seed" "$SPARE" 24M
	message clone "$SPARE" $((SPARE + 64 * MiB)) $((24 * MiB))
	trim "$SPARE" $((64 * MiB))
	expect random "$seed" $((SPARE + 64 * MiB)) 24M
}

# some_steps JOB [LEVEL]: goes on from where the last call left off, to leave time for the rest.
some_steps()
{
	local state phase position damage step

	for ((step = 0; step < 4; step++)); do
		read -r phase position <<<"${RESUME_AT[$1]-0 0}"
		message "$1" "$phase" "$position" "${@:2}" >reply
		read -r state phase position _ damage <reply
		[[ $1 != scrub ]] || equal "$damage" '0 0 0'
		RESUME_AT[$1]="$phase $position"
		[[ $state == running ]] || RESUME_AT[$1]='0 0'
	done
}

scrub()
{
	some_steps scrub
}

compact()
{
	some_steps compact $((RANDOM % 2))
}

slow_device()
{
	switch_to delay "$LOOP" 0 $((RANDOM % 20))
	sleep 3
	switch_back
}

read_statistics()
{
	odess stats --json "$NAME"
	sums_add_up
}

ACTIONS=(suspend_and_resume reload_and_grow set_an_option clone_and_trim scrub compact slow_device
	read_statistics)

test_mixed_stress()
{
	local end=$((SECONDS + DURATION)) rounds=0 written=0 cleaned=0 i

	new_switched_volume
	while ((SECONDS < end)); do
		start_load "$JOBS" "$RANGE"
		for ((i = 0; i < 10 && SECONDS < end; i++)); do
			"${ACTIONS[RANDOM % ${#ACTIONS[@]}]}"
		done
		if ((++rounds % 2)); then
			switch_to error
			await_load_errors
		else
			stop_load
		fi
		written=$((written + $(value written_bytes)))
		cleaned=$((cleaned + $(value cleaned_segments)))
		stop_volume
		switch_back
		odess check "$DISK"
		start_volume
		check_load
	done
	note "$rounds rounds, $((written / MiB)) MiB written, $cleaned segments cleaned"
}

test_each_allocation_may_fail()
{
	local failures

	# It keeps the slabs of dm's bios alive: SLUB leaks a name if it fails to make one.
	new_volume
	new_disk
	format_disk
	echo 0 >/sys/kernel/debug/failslab/verbose
	echo N >/sys/kernel/debug/failslab/ignore-gfp-wait
	failures=$(starve "$NAME-starved" "$SECTORS" "$DISK")
	note "$failures starts failed for want of memory"
	holds "$failures > 10"
	restart_volume
	put text 1 0 1M
	stop_and_check
}

run_tests
