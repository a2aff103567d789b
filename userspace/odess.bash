# SPDX-License-Identifier: GPL-2.0
# Bash completion for odess. Commands and flags come from the tool's own help.

# _odess_offer WORD...: adds those that start with what has been typed, without expanding any.
_odess_offer()
{
	local word

	for word; do
		[[ $word != "$cur"* ]] || COMPREPLY+=("$word")
	done
}

_odess_volumes()
{
	local folder

	for folder in /sys/block/dm-*/odess; do
		[[ ! -d $folder ]] || _odess_offer "$(<"${folder%/*}/dm/name")"
	done
}

_odess_options()
{
	local key=${cur%%=*}

	if [[ $cur != *=* ]]; then
		_odess_offer {zero,dedup,delta,compression,discard_passdown}= \
			{low_space,sector_size,index_size,cache_size}=
		compopt -o nospace 2>/dev/null
		return
	fi
	cur=${cur#*=}
	case $key in
	zero | dedup | delta | discard_passdown) _odess_offer on off ;;
	compression) _odess_offer none lz4 zstd-{1..19} ;;
	sector_size) _odess_offer 512 4096 ;;
	index_size | cache_size) _odess_offer auto ;;
	esac
}

# _odess_from_help SED-SCRIPT [COMMAND]
_odess_from_help()
{
	local found

	mapfile -t found < <("${words[0]}" "${@:2}" --help 2>/dev/null | sed -n "$1")
	_odess_offer "${found[@]}"
}

_odess()
{
	local cur prev words cword

	_init_completion -n = || return
	if ((cword == 1)) || [[ ${words[1]} == help ]]; then
		_odess_from_help '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p'
		return
	fi
	case $prev in
	-o | --option) _odess_options; return ;;
	-T | --tmpdir) _filedir -d; return ;;
	-[sLlic] | --*size | --label | --features | --group | --level | --interval | --count | \
		--offset | --length) return ;;
	esac
	case ${words[1]}:$cur in
	*:-*) _odess_from_help 's/^  ... \(--[a-z-]*\) .*/\1/p' "${words[1]}" ;;
	set:*) if ((cword > 2)); then _odess_options; else _odess_volumes && _filedir; fi ;;
	resize:* | clone:*) if ((cword == 2)) || [[ $prev == -* ]]; then _odess_volumes; fi ;;
	stop:* | stats:* | scrub:* | compact:*) _odess_volumes ;;
	info:* | table:*) _odess_volumes && _filedir ;;
	list:*) ;;
	*) _filedir ;;
	esac
}

complete -F _odess odess
