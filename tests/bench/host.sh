# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What the benchmarks share on the host.

# shellcheck source=scripts/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../../scripts/lib.sh"

BENCH=$TOP/tests/bench
RESULTS=$BUILD/bench

unpack_vdo()
{
	local suite

	suite=$(host_suite)
	[[ $suite != bookworm ]] || suite+=-backports
	apt_use amd64 "$suite"
	apt_unpack . vdo
	apt_done
}

# bench_guest OPTION... COMMAND...: a guest for the sides in $SIDES.
bench_guest()
{
	local options=(--timeout 0)

	[[ $SIDES != *vdo* ]] || cached vdo 1 unpack_vdo
	[[ $SIDES == *odess* ]] || options+=(--no-module)
	"$SCRIPTS/guest" "${options[@]}" "$@"
}

# Each system call in User-Mode Linux switches between two processes, which is slow across CPUs.
stay_on_one_cpu()
{
	taskset -pc "$(grep -oP '^Cpus_allowed_list:.*\b\K\d+$' /proc/self/status)" $BASHPID >/dev/null
}

# check_choice VARIABLE CHOICES: its words, which commas may separate too, must be among these.
check_choice()
{
	local -n chosen=$1
	local word

	chosen=${chosen//,/ }
	for word in $chosen; do
		[[ " $2 " == *" $word "* ]] || die "$1 has '$word', which is none of: $2"
	done
}

[[ ${1-} != -h && ${1-} != --help ]] || usage 0
mkdir -p "$RESULTS"
export BENCH
