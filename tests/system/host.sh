# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Boots the system of ./image and runs scripts of guest/ in it. A machine's root disk and other
# disks last from one boot to the next. Its console is kept in $B/logs.

# shellcheck source=scripts/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../../scripts/lib.sh"

HERE=$TOP/tests/system
SYSTEM=$("$HERE/image")
RUN=$(mktemp -d -t odess-system.XXXXXX)
PAYLOAD=$RUN/payload
CPUS=1 MEMORY=1G TIMEOUT=3600 DEVICES=()
ROOT_DRIVE=file=$RUN/root.qcow2,cache=unsafe

clean_up()
{
	local pid

	for pid in "$RUN"/*.pid; do
		[[ ! -s $pid ]] || kill "$(<"$pid")" 2>/dev/null || true
	done
	wait
	rm -rf "$RUN"
}

trap clean_up EXIT
mkdir -p "$PAYLOAD" "$BUILD/logs"
cp "$HERE"/guest/* "$TOP/tests/kselftest/lib.sh" "$BUILD/release/tests/kselftest/pattern" "$PAYLOAD"
qemu-img create -q -f qcow2 -F raw -b "$SYSTEM/root.img" "$RUN/root.qcow2"

# attach SERIAL DRIVE-OPTIONS [DEVICE-OPTIONS]: the guest gets /dev/disk/by-id/virtio-SERIAL.
attach()
{
	DEVICES+=(-drive "if=none,id=disk-$1,format=raw,$2"
		-device "virtio-blk-pci,drive=disk-$1,serial=$1${3:+,$3}")
}

# add_disk SERIAL SIZE [DEVICE-OPTIONS]: an empty one, in the file $RUN/SERIAL.
add_disk()
{
	truncate -s "$2" "$RUN/$1"
	attach "$1" "file=$RUN/$1,cache=unsafe,discard=unmap" "${3-}"
}

# Spares the guest a build under emulation: it gets the files that "make install" lays out.
add_installed_tree()
{
	make -s --no-print-directory -C "$TOP" install "KDIR=$SYSTEM/build" "DESTDIR=$PAYLOAD/tree"
	strip --strip-debug "$PAYLOAD"/tree/lib/modules/*/updates/dm-odess.ko
}

# start_machine NAME
start_machine()
{
	timeout --foreground "$TIMEOUT" qemu-system-x86_64 -nodefaults -no-user-config -display none \
		-no-reboot -pidfile "$RUN/$1.pid" -machine q35,sata=off,smbus=off,pit=off \
		-accel "${ACCEL:-tcg}" -cpu max,la57=off -smp "$CPUS" -m "$MEMORY" -kernel "$SYSTEM/kernel" \
		-append "root=/dev/nvme0n1 rw rootwait console=ttyS0 mitigations=off no_timer_check \
			norandmaps tsc=reliable nowatchdog cryptomgr.notests panic=-1 oops=panic loglevel=5 \
			systemd.show_status=1 systemd.default_timeout_start_sec=600" \
		-serial "file:$BUILD/logs/$1.console" -serial stdio \
		-drive "if=none,id=root,$ROOT_DRIVE" -device nvme,drive=root,serial=root \
		-drive "if=none,id=payload,format=raw,readonly=on,file=$RUN/$1.tar" \
		-device virtio-blk-pci,drive=payload,serial=payload "${DEVICES[@]}" </dev/null
}

# boot SCRIPT [TEST]...: runs guest/SCRIPT.sh, powers off, and fails unless all its tests passed.
boot()
{
	local name=$1 console=$BUILD/logs/$1.console planned

	shift
	mkdir -p "$RUN/$name.run"
	printf '#!/bin/bash\nexec env --default-signal ./%s.sh %s\n' "$name" "${*@Q}" >"$RUN/$name.run/run"
	chmod +x "$RUN/$name.run/run"
	tar -c -f "$RUN/$name.tar" --owner=0 --group=0 -C "$PAYLOAD" . -C "$RUN/$name.run" run
	start_machine "$name" | sed -u 's/\r$//' | tee "$RUN/$name.out" ||
		die "QEMU failed or ran out of time; see $console"
	planned=$(sed -n 's/^1\.\.//p' "$RUN/$name.out")
	[[ $planned && $(grep -c '^ok ' "$RUN/$name.out") == "$planned" ]] ||
		die "not every test of $name passed; see $console"
	! grep -aE '\] +(WARNING:|BUG:|Kernel panic)|ordering cycle' "$console" ||
		die "the guest reported trouble; see $console"
}

# check NAME COMMAND...: one test on the host. COMMAND runs under "set -e"; a failure ends the run.
check()
{
	local status

	set +e
	(
		set -eE
		trap 'echo "line $LINENO: failed: $BASH_COMMAND"' ERR
		"${@:2}"
	) &>"$RUN/output"
	status=$?
	set -e
	if ((status)); then
		tail -n 40 "$RUN/output" | sed 's/^/# /'
		echo "not ok - $1"
		exit 1
	fi
	echo "ok - $1"
}

# is_clean SERIAL: the superblock of that disk says that its volume was stopped.
is_clean()
{
	"$BUILD/odess" info "$RUN/$1" | tee /dev/stderr | grep -x 'State  *clean'
}
