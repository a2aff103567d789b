# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The rows of make bench, for speed-guest. Every write is timed up to the end of a final flush.

# Where things lie on the volume, in MiB. The files of a VM disk fill the range DENSE of it.
FIRST=0 CLONE=1024 SIMILAR=2048 DENSE_START=32 DENSE=400 RANDOM_AREA=256

# in_memory DISK [MIB]: prints the path of a copy, so that reading the source costs little.
in_memory()
{
	local copy=/tmp/${1##*/}-${2:-1024}

	[[ -e $copy ]] ||
		dd "if=$1" "of=$copy" bs=1M "count=${2:-1024}" iflag=fullblock conv=sparse status=none
	echo "$copy"
}

# timed COMMAND...: sets $START and $END, in seconds.
timed()
{
	START=$EPOCHREALTIME
	"$@"
	END=$EPOCHREALTIME
}

# timed_dd OPERAND...: sets $ELAPSED by dd's own clock, which leaves out the start of the program.
timed_dd()
{
	ELAPSED=$(LC_ALL=C dd bs=4M "$@" 2>&1 | grep -oP 'copied, \K\S+')
}

# timed_discard OFFSET: from there to the end of the volume. Sets $START and $END.
timed_discard()
{
	local times

	times=$("$B/release/tests/bench/discard" "$VOLUME" "$1")
	read -r START END <<<"$times"
}

# Sets $TICKS to the CPU time of the kernel's threads, which are the children of process 2.
kernel_ticks()
{
	TICKS=$({ cat /proc/[0-9]*/stat 2>/dev/null || true; } |
		awk '{ sub(/.*\) /, "") } $2 == 2 { ticks += $13 } END { print ticks }')
}

# Waits until the kernel is quiet and prints the CPU time that it took till then, in ms.
background_work()
{
	local start before

	kernel_ticks
	start=$TICKS
	for _ in {1..150}; do
		before=$TICKS
		sleep 0.2
		kernel_ticks
		((TICKS - before > 1)) || break
	done
	echo $((before > start ? (before - start) * 10 : 0))
}

# Empties the target's caches.
restart_volume()
{
	stop_volume
	start_volume
}

# write_file FILE OFFSET-MIB
write_file()
{
	timed_dd "if=$1" "of=$VOLUME" seek=$(($2 / 4)) oflag=direct conv=fsync
	sample "$(stat -c %s "$1") / 2 ^ 20 / $ELAPSED" "$(background_work)"
}

# run_fio JQ-FILTER OPTION...: 4 KiB direct requests of data that is unique and 60% compressible.
run_fio()
{
	fio --name=bench "--filename=$VOLUME" --direct=1 --bs=4k --clocksource=cpu --randseed=1 \
		--refill_buffers --buffer_compress_percentage=60 --buffer_compress_chunk=4k \
		--output-format=json --output=/tmp/fio.json "${@:2}" >&2
	jq -r ".jobs[0] | $1" /tmp/fio.json
}

# deep_fio read|write OPTION...: in batches, as system calls are slow in User-Mode Linux. On a RAM
# disk every side is fastest with whole queues; a slow device would stand idle between them.
deep_fio()
{
	local batch=32 iops

	[[ $KIND == ram ]] || batch=8
	iops=$(run_fio ".$1.iops" "--rw=rand$1" --ioengine=io_uring --iodepth=32 --gtod_reduce=1 \
		--iodepth_batch_submit=$batch --iodepth_batch_complete_min=$batch \
		--iodepth_batch_complete_max=32 --end_fsync=1 "${@:2}")
	sample "$iops" "$(background_work)"
}

# random_read OFFSET-MIB SIZE-MIB [OPTION]...: from cold caches, each block at most once.
random_read()
{
	restart_volume
	deep_fio read "--offset=$1M" "--size=$2M" --runtime=3 --randseed=2 "${@:3}"
}

row_first()
{
	use_volume disks
	write_file "$(in_memory "$DISK0")" $FIRST
}

row_clone()
{
	run_row first
	write_file "$(in_memory "$DISK0")" $CLONE
}

row_similar()
{
	run_row first
	write_file "$(in_memory "$DISK1")" $SIMILAR
}

row_read()
{
	run_row first
	restart_volume
	timed_dd "if=$VOLUME" of=/dev/null count=256 iflag=direct
	sample "1024 / $ELAPSED"
}

row_random_read()
{
	run_row first
	random_read $((FIRST + DENSE_START)) $DENSE
}

row_deep_read()
{
	run_row first
	random_read $((FIRST + DENSE_START)) $DENSE --iodepth=256
}

row_random_read_similar()
{
	run_row similar
	random_read $((SIMILAR + DENSE_START)) $DENSE
}

row_incompressible()
{
	use_volume noise
	write_file "$(in_memory /dev/urandom 256)" 0
}

row_random_write()
{
	use_volume scattered
	deep_fio write --size=${RANDOM_AREA}M
}

row_random_reread()
{
	run_row random-write
	random_read 0 $RANDOM_AREA
}

row_fsync()
{
	local iops

	use_volume synced
	iops=$(run_fio .write.iops --rw=randwrite --fsync=1 --size=1G --runtime=2 --gtod_reduce=1)
	sample "$iops" "$(background_work)"
}

row_discard()
{
	use_volume discarded
	dd "if=$(in_memory "$DISK0")" "of=$VOLUME" bs=4M count=64 oflag=direct conv=fsync status=none
	timed_discard 0
	sample "$SECTORS / 2 ^ 21 / ($END - $START)" "$(background_work)"
}

# latency COMMAND...: p50 and p99 of the reads, and then the writes, at depth 1 that overlap the
# time from $START to $END, which COMMAND sets.
latency()
{
	local direction percentiles value

	rm -f /tmp/bench_*.log
	run_fio empty --rw=randrw --size=${RANDOM_AREA}M --time_based --runtime=4 --randseed=$RANDOM \
		--write_lat_log=/tmp/bench --log_unix_epoch=1 &
	sleep 1.5
	"$@" >/dev/null
	wait $!
	for direction in 0 1; do
		percentiles=$(awk -F , -v "start=$START" -v "end=$END" -v direction=$direction \
			'$3 == direction && $1 / 1e3 >= start && $1 / 1e3 - $2 / 1e9 <= end { print $2 }' \
			/tmp/bench_clat.1.log | jq -s 'sort | .[length * (0.5, 0.99) | floor] / 1000')
		for value in $percentiles; do
			sample "$value"
		done
	done
}

row_latency()
{
	run_row random-write
	latency timed sleep 2
}

# Only odess has a cleaner. Overwriting a random half leaves every segment half dead.
row_cleaning()
{
	[[ $SIDE == odess* ]] || return 0
	run_row random-write
	run_fio empty --rw=randwrite --ioengine=libaio --iodepth=32 --size=${RANDOM_AREA}M \
		--io_size=$((RANDOM_AREA / 2))M --end_fsync=1 --randseed=3
	latency timed odess compact bench
}

# odess passes over what is unmapped, so there the whole range is filled with clones.
row_discarding()
{
	local gib

	run_row random-write
	dd "if=$(in_memory "$DISK0")" "of=$VOLUME" bs=4M seek=$((CLONE / 4)) oflag=direct conv=fsync \
		status=none
	for ((gib = 2; gib < SECTORS >> 21; gib++)); do
		[[ $SIDE != odess* ]] || odess clone bench ${CLONE}M ${gib}G 1G
	done
	latency timed_discard ${CLONE}M
}

# On a disk, since a RAM disk neither has a write cache nor counts its I/O.
row_fsync_cost()
{
	local writes=512 before after

	use_volume synced disk
	# The first write to a range also allocates its part of the map; leave that out.
	run_fio empty --rw=write --size=8M --end_fsync=1
	background_work >/dev/null
	read -ra before <"/sys/class/block/${BELOW##*/}/stat"
	run_fio empty --rw=randwrite --fsync=1 --size=8M --number_ios=$writes --end_fsync=1 --randseed=2
	read -ra after <"/sys/class/block/${BELOW##*/}/stat"
	sample "(${after[15]} - ${before[15]}) / $writes"
	sample "(${after[6]} - ${before[6]}) / 2 / $writes"
}

# Pages on the per-CPU lists are free too, though MemFree leaves them out.
free_kib()
{
	echo 3 >/proc/sys/vm/drop_caches
	awk '$1 == "nr_free_pages" || $1 == "count:" { pages += $2 } END { print pages * 4 }' \
		/proc/zoneinfo
}

# On a disk, since a RAM disk's pages would count.
row_memory()
{
	local before

	drop_volume
	before=$(free_kib)
	use_volume measured disk
	dd "if=$DISK0" "of=$VOLUME" bs=4M iflag=direct oflag=direct conv=fsync status=none
	dd "if=$VOLUME" of=/dev/null bs=4M count=256 iflag=direct status=none
	sample "($before - $(free_kib)) / 1024"
}

sample_ms()
{
	timed "$@" >/dev/null
	sample "1000 * ($END - $START)"
}

# The commands, on a volume that holds one VM disk. dm-vdo has only the first three.
row_tool()
{
	local gib

	[[ $SIDE != linear ]] || return 0
	use_volume managed
	stop_volume
	sample_ms format_volume $((2 * SIZE))
	start_volume
	dd "if=$(in_memory "$DISK0")" "of=$VOLUME" bs=4M oflag=direct conv=fsync status=none
	sample_ms stop_volume
	sample_ms start_volume
	[[ $SIDE == odess* ]] || return 0

	sample_ms odess stats bench
	sample_ms odess scrub bench
	sample_ms odess compact bench
	stop_volume
	sample_ms odess check "$BELOW"
	sample_ms odess export "$BELOW" /tmp/exported
	rm /tmp/exported
	sample_ms odess estimate --tmpdir /tmp "$(in_memory "$DISK0")" 2>/dev/null
	start_volume
	for gib in {1..9}; do
		odess clone bench 0 "${gib}G" 1G
	done
	sample_ms odess clone bench 0 10G 10G
}

# with_cpus N: writes the start of a VM disk to a new volume with N CPUs online.
with_cpus()
{
	local online

	drop_volume
	for online in /sys/devices/system/cpu/cpu[1-9]*/online; do
		echo $((${online//[^0-9]/} < $1)) >"$online"
	done
	use_volume scaled
	write_file "$(in_memory "$DISK0" 192)" 0
}

row_cpus()
{
	local one

	with_cpus 1
	one=$ELAPSED
	with_cpus 2
	sample "$one / $ELAPSED"
	echo 1 | tee /sys/devices/system/cpu/cpu[1-9]*/online >/dev/null
}
