#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2016 # Some text must look like an expansion.
# Command lines, help, the manual, completion, and output for programs.

# shellcheck source=tests/tool/lib.sh
. "$(dirname "$0")/lib.sh"

ODD=$'a "b" \\ $(c)\n\e[31m é \xff'

commands()
{
	odess --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p'
}

test_help_has_an_example_and_fits_the_screen()
{
	local command

	holds "$(commands | wc -l)" '>=' 14
	for command in $(commands); do
		odess "$command" --help >help
		matches "$(<help)" "^Usage: odess $command.*Example:.*odess $command"
		holds "$(wc -L <help)" '<=' 80
	done
	equal "$(odess help stop)" "$(odess stop -h)"
	matches "$(odess --version)" '^odess [0-9]+\.[0-9]+'
}

test_manual_is_well_formed_and_has_every_flag()
{
	local command flag section

	mandoc -T lint -W warning "$TOP/userspace/odess.8"
	for command in $(commands); do
		section=$(sed 's/\\-/-/g' "$TOP/userspace/odess.8" |
			sed -n "/^.SS odess $command /,/^.S[SH] /p")
		[[ $section ]] || fail "the manual lacks $command"
		for flag in $(odess "$command" --help | sed -n 's/^  ... \(--[a-z-]*\) .*/\1/p'); do
			[[ $flag == --help ]] || matches "$section" "$flag"
		done
	done
}

test_bad_command_lines_are_explained()
{
	exits 2 'Usage: odess' odess
	exits 2 "no command 'fromat'" odess fromat
	exits 2 'format needs DEVICE' odess format
	exits 2 "'b' is one argument too many" odess format a b
	exits 2 'has no option --bogus' odess format --bogus a
	exits 2 'has no option -x' odess format -x a
	exits 2 '--size needs a value' odess format a --size
	exits 2 '--force takes no value' odess format --force=no a
	exits 2 "'10GB'.*ambiguous" odess format --size 10GB a
	exits 2 'write KEY=VALUE' odess set a delta
	exits 2 'takes none, lz4' odess start -o compression=gzip a
	exits 2 'bad name' odess start a ../b
	exits 2 'cannot be combined' odess stats --json --prometheus
	exits 2 'either NAME or --all' odess scrub
	exits 2 'from 1 to 19' odess compact --level 20 a
	exits 2 'multiple of 4096' odess clone a 0 1M 512
	exits 4 'is not an active odess volume' odess stop no-such-volume
}

test_fails_if_its_output_is_lost()
{
	new_image a
	exits 1 'cannot write to standard output' sh -c 'odess table a >/dev/full'
}

# completions WORD...: what is offered for the last one.
completions()
(
	set +eEu
	trap - ERR
	# shellcheck source=/dev/null
	. /usr/share/bash-completion/bash_completion && . "$TOP/userspace/odess.bash"
	COMP_WORDS=(odess "$@") COMP_CWORD=$# COMP_LINE="odess $*"
	COMP_POINT=${#COMP_LINE}
	_odess
	echo "${COMPREPLY[*]}"
)

test_completion_offers_commands_flags_and_options()
{
	equal "$(completions '')" "$(commands | xargs)"
	equal "$(completions sta)" 'start stats'
	equal "$(completions format --f)" '--force --features'
	equal "$(completions set vms compression=l)" lz4
	new_image a
	equal "$(completions start -o '' | tr -d = | xargs -n 1 | sort)" \
		"$(odess info a | sed -n '/^Options/,$s/^  \([a-z_]*\) .*/\1/p' | sort)"
}

# Only the one program is unpacked: installing its package would start a server.
promtool()
{
	bash -c '. "$0"
		fetch() {
			apt_use "$(dpkg --print-architecture)" "$(host_suite)"
			apt_unpack all prometheus
			mv all/usr/bin/promtool . && rm -r all && apt_done
		}
		cached promtool 1 fetch </dev/null
		"$CACHE/promtool/promtool" "$@"' "$TOP/scripts/lib.sh" "$@"
}

test_metrics_pass_promtool_whatever_the_name()
{
	fixture metrics "$ODD" >out
	promtool check metrics <out
	grep -Fx 'odess_size_bytes{name="a \"b\" \\ $(c)\n'$'\e''[31m é \\xff"} 1099511627776' out
	grep -x '# TYPE odess_written_bytes_total counter' out
	matches "$(grep '^odess_mode.* 1$' out)" '^[^}]*mode="low-space"} 1$'
}

test_json_and_metrics_have_every_counter()
{
	local names

	names=$(sed -n 's/^\tX(\([a-z_]*\),.*/\1/p' "$TOP/kmod/store/counters.h")
	equal "$(fixture json a | jq -r 'keys_unsorted[4:][]')" "$names"
	equal "$(fixture metrics a | sed -n 's/_total{/{/; s/^odess_\(.*\){name="a"} .*/\1/p')" "$names"
	equal "$(fixture json "$ODD" | jq -r .name)" "${ODD%?}\\xff"
}

test_summary_cannot_drive_the_terminal()
{
	fixture summary "$ODD" >out
	grep -F 'a "b" \ $(c)\x0a\x1b[31m é \xff: 1.00 TiB on' out
	grep -E 'Used +1.00 TiB  #{16}\.{16}  50.0%' out
	grep 'Make room' out
	LC_ALL=C.UTF-8 fixture summary a | grep '█·'
}

run_tests
