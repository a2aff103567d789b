# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Host tests of the tool, on image files only. They borrow the kselftests' assertions, but need
# neither root nor a module, and so have a runner of their own.

# shellcheck source=tests/kselftest/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../kselftest/lib.sh"

# shellcheck disable=SC2034 # For the tests.
TOP=$(realpath "$HERE/../..")
# A sanitizer's finding must not pass for an expected failure.
export ASAN_OPTIONS=exitcode=99 UBSAN_OPTIONS=exitcode=99

run_tests()
{
	local tests=("${SELECTED[@]}") number=0 failed=0 name status

	((${#tests[@]})) || mapfile -t tests < <(sed -n 's/^test_\(.*\)()$/\1/p' "$0")
	echo "1..${#tests[@]}"
	for name in "${tests[@]}"; do
		WORK=$(mktemp -d -t odess-test.XXXXXX)
		run_body "$name"
		status=$?
		((status == 0)) || { tail -n 30 "$WORK/output" | sed 's/^/# /' && printf 'not '; }
		echo "ok $((++number)) odess ${name//_/ }"
		failed=$((failed | status))
		rm -rf "$WORK"
	done
	return $((failed != 0))
}

# new_image FILE [FORMAT-OPTION]...
new_image()
{
	truncate -s 256M "$1"
	odess format "${@:2}" -- "$1" >/dev/null
}

# field JSON-PATH COMMAND...
field()
{
	"${@:2}" --json | jq -r "$1"
}

# damage FILE OFFSET BYTES
damage()
{
	fixture random 99 "$3" | dd of="$1" seek="$2" oflag=seek_bytes conv=notrunc status=none
}

# Changes whenever a file is written to.
stamp()
{
	stat -c '%i %s %b %y' "$1"
}
