# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What the kselftests share. A test file sources this, defines functions named test_*, and ends
# with run_tests. Each function runs under "set -e" in a fresh folder, with its output shown only
# if it fails, and what it set up through this library is taken down afterwards. Arguments to the
# file pick tests by name.
#
# Devices are loop devices on sparse files under $TMPDIR: no real disk is touched.

HERE=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
PATH=$HERE:$PATH:/usr/sbin:/sbin
SELECTED=("$@")
export LC_ALL=C

# shellcheck disable=SC2034 # For the tests.
KiB=1024 MiB=$((1 << 20)) GiB=$((1 << 30)) TiB=$((1 << 40))

# Every dm device of a test has a name that starts with this. It also names the main volume.
NAME=odess-test-$$
DEV=/dev/mapper/$NAME

# ---- Running

# defer COMMAND...: runs it when the test ends, the last deferred first.
defer()
{
	echo "${*@Q}" >>"$WORK/deferred"
}

# note TEXT...: a figure or remark that is shown even if the test passes.
note()
{
	echo "# $*" >&3
}

fail()
{
	echo "$*" >&2
	exit 1
}

# Devices may be stacked in any order, so each round removes those that have become free.
remove_dm_devices()
{
	local round path

	for ((round = 0; round < 5; round++)); do
		for path in "$DEV" "$DEV"-*; do
			[[ ! -e $path ]] || dmsetup remove "${path##*/}"
		done
		compgen -G "$DEV-*" >/dev/null || [[ -e $DEV ]] || return 0
		udevadm settle
	done
	return 1
}

clean_up()
{
	local commands=() i

	[[ ! -e $WORK/deferred ]] || mapfile -t commands <"$WORK/deferred"
	for ((i = ${#commands[@]} - 1; i >= 0; i--)); do
		eval "${commands[i]}"
	done
	remove_dm_devices
}

run_body()
(
	set -eEuo pipefail
	shopt -s inherit_errexit
	trap 'echo "${BASH_SOURCE[0]##*/}:$LINENO: failed: $BASH_COMMAND" >&2' ERR
	cd "$WORK"
	"test_$1"
) 3>&1 &>"$WORK/output"

run_test()
{
	local start=$SECONDS taint status

	WORK=$(mktemp -d -t odess-test.XXXXXX)
	read -r taint </proc/sys/kernel/tainted
	echo "$NAME: $2" >/dev/kmsg
	run_body "$2"
	status=$?
	clean_up &>>"$WORK/output" || status=1
	# Bad page, oops, warning, soft lockup
	((($(</proc/sys/kernel/tainted) & ~taint & (1 << 5 | 1 << 7 | 1 << 9 | 1 << 14)) == 0)) ||
		status=1
	if ((status)); then
		{ tail -n 40 "$WORK/output" && log_since "$NAME: $2" | tail -n 20; } | sed 's/^/# /'
		echo "not ok $1 $2"
	else
		echo "ok $1 $2 # $((SECONDS - start)) s"
	fi
	rm -rf --one-file-system "$WORK"
	return "$status"
}

run_tests()
{
	local tests=("${SELECTED[@]}") number=0 failed=0 name

	((${#tests[@]})) || mapfile -t tests < <(sed -n 's/^test_\(.*\)()$/\1/p' "$0")
	echo "KTAP version 1"
	echo "1..${#tests[@]}"
	if ((EUID != 0)) || ! { [[ -d /sys/module/dm_odess ]] || modprobe dm-odess; }; then
		echo "Bail out! These tests need root and the dm-odess module."
		exit 1
	fi
	for name in "${tests[@]}"; do
		# Not on the left of ||, which would switch "set -e" off within.
		run_test $((++number)) "$name"
		failed=$((failed | $?))
	done
	return "$failed"
}

# ---- Assertions

# equal ACTUAL EXPECTED
equal()
{
	[[ $1 == "$2" ]] || fail "line ${BASH_LINENO[0]}: got '$1', expected '$2'"
}

# matches TEXT REGEX
matches()
{
	[[ $1 =~ $2 ]] || fail "line ${BASH_LINENO[0]}: '$1' does not match '$2'"
}

# holds ARITHMETIC
holds()
{
	(($*)) || fail "line ${BASH_LINENO[0]}: does not hold: $*"
}

# fails REGEX COMMAND...: the command must fail, and say this.
fails()
{
	local output

	! output=$("${@:2}" 2>&1) || fail "line ${BASH_LINENO[0]}: did not fail: ${*:2}"
	[[ $output =~ $1 ]] || fail "line ${BASH_LINENO[0]}: ${*:2}: '$output' lacks '$1'"
}

# exits STATUS REGEX COMMAND...: the command must end with this status, and say this.
exits()
{
	local output status=0

	output=$("${@:3}" 2>&1) || status=$?
	[[ $status == "$1" && $output =~ $2 ]] ||
		fail "line ${BASH_LINENO[0]}: ${*:3}: got $status and '$output', expected $1 and '$2'"
}

# eventually COMMAND...: it must succeed within five minutes.
eventually()
{
	local deadline=$((SECONDS + 300))

	until "$@"; do
		((SECONDS < deadline)) || fail "line ${BASH_LINENO[0]}: never happened: $*"
		sleep 0.2
	done
}

# log_since TEXT: the kernel's log since the last line that ends so.
log_since()
{
	dmesg -t | sed -n "/$1\$/{h;d}; H; \${x;p}"
}

# Starts the stretch of the kernel's log that `logged` looks at.
mark_log()
{
	MARK=$NAME-mark-$SRANDOM
	echo "$MARK" >/dev/kmsg
}

# logged REGEX
logged()
{
	[[ $(log_since "$MARK") =~ $1 ]]
}

# refused REGEX COMMAND...: the command must fail, and the kernel's log must give this cause.
refused()
{
	mark_log
	! "${@:2}" || fail "line ${BASH_LINENO[0]}: was not refused: ${*:2}"
	logged "odess: [^"$'\n'"]*$1" || fail "line ${BASH_LINENO[0]}: ${*:2}: no '$1' in the log"
}

# ---- Devices

# loop_device FILE [LOSETUP-OPTION]...: prints the device, which goes when its last user does.
loop_device()
{
	local loop

	loop=$(losetup --find --show "${@:2}" "$1")
	defer losetup --detach "$loop"
	echo "$loop"
}

# new_disk [SIZE [LOSETUP-OPTION]...]: an empty device $DISK on the sparse file $IMAGE.
new_disk()
{
	IMAGE=$WORK/disk-$SRANDOM
	truncate -s "${1:-256M}" "$IMAGE"
	DISK=$(loop_device "$IMAGE" "${@:2}")
}

# grow_disk SIZE
grow_disk()
{
	truncate -s "$1" "$IMAGE"
	losetup --set-capacity "$DISK"
}

# format_disk [LOGICAL-BYTES]: formats $DISK, and sets $SECTORS.
format_disk()
{
	SECTORS=$((${1:-$GiB} / 512))
	odess format --size $((SECTORS * 512)) "$DISK" >/dev/null
}

# table [KEY VALUE]...: the line for $DISK.
table()
{
	echo "0 $SECTORS odess $DISK${1:+ $# $*}"
}

# start_volume [KEY VALUE]...: makes $DEV of $DISK.
start_volume()
{
	dmsetup create "$NAME" --table "$(table "$@")" || return
	[[ -b $DEV ]]
}

stop_volume()
{
	dmsetup remove --retry "$NAME"
}

# restart_volume [KEY VALUE]...
restart_volume()
{
	stop_volume
	start_volume "$@"
}

# reload_volume [KEY VALUE]...
reload_volume()
{
	dmsetup load "$NAME" --table "$(table "$@")"
	dmsetup resume "$NAME"
}

# new_volume [KEY VALUE]...: 1 GiB at $DEV, on a new disk of 256 MiB.
new_volume()
{
	new_disk 256M
	format_disk "$GiB"
	start_volume "$@"
}

message()
{
	dmsetup message "$NAME" 0 -- "$@"
}

# run_job scrub | compact LEVEL: prints the reply to each step.
run_job()
{
	local state=running phase=0 position=0 reply

	while [[ $state == running ]]; do
		reply=$(message "$1" "$phase" "$position" "${@:2}")
		read -r state phase position _ <<<"$reply"
		echo "$reply"
	done
	equal "$state" finished
}

# ---- Faults

# Puts a dm device between the loop device and the volume to come, and makes that $DISK.
add_switch()
{
	LOOP=$DISK
	LOOP_SECTORS=$(blockdev --getsz "$LOOP")
	dmsetup create "$NAME-below" --table "0 $LOOP_SECTORS linear $LOOP 0"
	DISK=$DEV-below
}

# switch_to TARGET [ARGUMENT]...: swaps the table below, without a flush.
switch_to()
{
	dmsetup load "$NAME-below" --table "0 $LOOP_SECTORS $*"
	dmsetup resume --noflush --nolockfs "$NAME-below"
}

switch_back()
{
	switch_to linear "$LOOP" 0
}

# new_switched_volume [KEY VALUE]...
new_switched_volume()
{
	new_disk 256M
	format_disk "$GiB"
	add_switch
	start_volume "$@"
}

# Leaves the volume stopped, as a power cut would.
crash()
{
	switch_to error
	stop_volume
	switch_back
}

# ---- Figures

# sysfs_folder DEVICE: sets $FOLDER, without the cost of a process.
sysfs_folder()
{
	local name

	FOLDER=/sys/block/${1##*/}
	[[ ! -d $FOLDER ]] || return 0
	for FOLDER in /sys/block/dm-*; do
		read -r name 2>/dev/null <"$FOLDER/dm/name" || continue
		[[ $name != "${1##*/}" ]] || return 0
	done
	fail "$1 is not in /sys/block"
}

# value FILE [DEVICE]: one of the volume's files in sysfs.
value()
{
	sysfs_folder "${2:-$DEV}"
	echo "$(<"$FOLDER/odess/$1")"
}

mode_is()
{
	[[ $(value mode) == "$1" ]]
}

# meminfo FIELD: in bytes.
meminfo()
{
	awk -v field="$1:" '$1 == field { printf "%.0f\n", $2 * 1024 }' /proc/meminfo
}

# disk_stat FIELD: a field of $DISK's stat file, counted from 1.
disk_stat()
{
	local fields

	sysfs_folder "$DISK"
	read -ra fields <"$FOLDER/stat"
	echo "${fields[$1 - 1]}"
}

# The sectors written to $DISK and discarded from it so far.
disk_changes()
{
	echo $(($(disk_stat 7) + $(disk_stat 14)))
}

# The three sums of docs/sysfs.md. Background work may come between two reads, so suspend.
sums_add_up()
{
	local -A n
	local file

	sysfs_folder "$DEV"
	dmsetup suspend "$NAME"
	for file in "$FOLDER"/odess/*_bytes; do
		read -r "n[${file##*/}]" <"$file"
	done
	dmsetup resume "$NAME"
	equal $((n[zero_saved_bytes] + n[dedup_saved_bytes] + n[delta_saved_bytes] +
		n[compression_saved_bytes] + n[data_bytes])) "${n[logical_bytes]}"
	equal $((n[data_bytes] + n[pinned_bytes] + n[metadata_bytes])) "${n[used_bytes]}"
	equal $((n[used_bytes] + n[free_bytes] + n[reserved_bytes])) "${n[device_bytes]}"
}

# Stops the volume and recounts it offline.
stop_and_check()
{
	stop_volume
	odess check "$DISK"
}

# ---- Workloads

# put KIND SEED OFFSET BYTES [REQUEST-BYTES]: writes and flushes; see pattern.c.
put()
{
	pattern write "$DEV" "$@"
}

# expect KIND SEED OFFSET BYTES [REQUEST-BYTES]
expect()
{
	pattern verify "$DEV" "$@"
}

# trim OFFSET BYTES
trim()
{
	blkdiscard --force --offset "$1" --length "$2" "$DEV"
}

end_process()
{
	[[ $(readlink "/proc/$1/cwd") != "$WORK" ]] || kill "$1"
	while [[ $(readlink "/proc/$1/cwd") == "$WORK" ]]; do sleep 0.1; done
}

# background COMMAND...: sets $!, and ends the process with the test.
background()
{
	"$@" &
	defer end_process $!
}

# start_load [JOBS [BYTES]]: each job keeps checked, mixed I/O going on its own range; see ledger.c.
start_load()
{
	local job

	LOAD=() LOAD_BYTES=${2:-$((8 * MiB))} LOAD_SEED=$((${LOAD_SEED:-0} + 100))
	for ((job = 0; job < ${1:-3}; job++)); do
		rm -f "ledger$job"
		background ledger run "$DEV" $((LOAD_SEED + job)) $((job * LOAD_BYTES)) "$LOAD_BYTES" \
			"ledger$job"
		LOAD+=($!)
	done
	for job in "${!LOAD[@]}"; do
		eventually test -e "ledger$job"
	done
}

# Ends the jobs with a flush. None may have seen an error.
stop_load()
{
	local pid

	kill "${LOAD[@]}"
	for pid in "${LOAD[@]}"; do
		wait "$pid"
	done
}

# Each job must end by itself with an I/O error, not with wrong data.
await_load_errors()
{
	local pid status

	for pid in "${LOAD[@]}"; do
		wait "$pid" && status=0 || status=$?
		equal "$status" 2
	done
}

# All that was flushed must be there, and nothing that was never written.
check_load()
{
	local job

	for job in "${!LOAD[@]}"; do
		ledger check "$DEV" $((LOAD_SEED + job)) $((job * LOAD_BYTES)) "$LOAD_BYTES" "ledger$job"
	done
}

# ---- Filesystems

# make_fs ext4|xfs
make_fs()
{
	FS=$1
	"mkfs.$FS" -q "$DEV"
}

unmount_leftover()
{
	! mountpoint -q "$WORK/mnt" || umount "$WORK/mnt"
}

# Mounts it at ./mnt.
mount_fs()
{
	[[ -d mnt ]] || { mkdir mnt && defer unmount_leftover; }
	mount -t "$FS" "$DEV" mnt
}

# XFS frees removed files, and completes its discards, in the background; unmounting waits.
trim_fs()
{
	umount mnt
	mount_fs
	fstrim mnt
	umount mnt
	mount_fs
}

check_fs()
{
	if [[ $FS == xfs ]]; then xfs_repair -n "$DEV"; else e2fsck -fn "$DEV"; fi
}
