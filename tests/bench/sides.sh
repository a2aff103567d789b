# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# In the guest: makes $VOLUME on the device $BELOW, with the target and settings that $SIDE names.

VOLUME=/dev/mapper/bench
PATH=$PATH:$ODESS_CACHE/vdo/usr/bin

# format_volume LOGICAL-BYTES
format_volume()
{
	SECTORS=$(($1 >> 9))
	case $SIDE in
	odess*) odess format --force --size "$(($1 >> 20))M" "$BELOW" ;;
	vdo) vdoformat --force "--logical-size=$(($1 >> 20))M" "$BELOW" ;;
	linear) SECTORS=$(blockdev --getsz "$BELOW") ;;
	esac >/dev/null
	udevadm settle
}

# On one CPU dm-vdo is at its best with the fewest threads; on more, with one for each stage.
start_vdo()
{
	local blocks=$(($(blockdev --getsize64 "$BELOW") >> 12)) cpus threads="ack 0 bio 1"

	cpus=$(nproc)
	((cpus == 1)) || threads="cpu $cpus bio $cpus ack 1 hash 1 logical 1 physical 1"
	dmsetup create bench --table \
		"0 $SECTORS vdo V4 $BELOW $blocks 4096 32768 16380 compression on maxDiscard 1024 $threads"
	for _ in {1..600}; do
		[[ $(dmsetup status bench) != *" online online "* ]] || return 0
		sleep 0.1
	done
	echo "dm-vdo's index did not come online" >&2
	return 1
}

start_volume()
{
	case $SIDE in
	odess) odess start "$BELOW" bench ;;
	odess-lz4) odess start -o compression=lz4 "$BELOW" bench ;;
	odess-nodelta) odess start -o delta=off "$BELOW" bench ;;
	vdo) start_vdo ;;
	linear) dmsetup create bench --table "0 $SECTORS linear $BELOW 0" ;;
	esac >/dev/null
	udevadm settle
}

stop_volume()
{
	udevadm settle
	case $SIDE in
	odess*) odess stop bench ;;
	*) dmsetup remove --retry bench ;;
	esac >/dev/null
}

# For odess everything that it occupies, padding and dead bytes too; for dm-vdo its data blocks alone.
used_bytes()
{
	case $SIDE in
	odess*) (cd "/sys/block/$(basename "$(realpath $VOLUME)")/odess" &&
		echo $(($(<used_bytes) + $(<reclaimable_bytes)))) ;;
	vdo) echo $(($(dmsetup message bench 0 stats | grep -oP 'dataBlocksUsed : \K\d+') * 4096)) ;;
	esac
}
