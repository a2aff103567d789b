# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What the scripts share: messages, the cache, and a private apt.

set -euo pipefail
shopt -s inherit_errexit

SCRIPTS=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
TOP=$(dirname "$SCRIPTS")
CACHE=$(realpath -m "${ODESS_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/dm-odess}")
BUILD=$(cd "$TOP" && realpath -m "${B:-build}")
PATH=$PATH:/usr/sbin:/sbin
export SCRIPTS TOP CACHE BUILD

say()
{
	echo "${0##*/}: $*" >&2
}

die()
{
	say "$@"
	exit 1
}

# Prints the comment that opens the calling script and exits with status $1.
usage()
{
	sed -n '3,/^$/s/^# \?//p' "$0" >&$(($1 ? 2 : 1))
	exit "$1"
}

# bytes SIZE: 10g, 10G and 10GiB all are 10 * 2^30.
bytes()
{
	local size=${1^^}

	size=${size%B}
	numfmt --from=iec "${size%I}" 2>/dev/null || die "'$1' is not a size such as 512M or 10G"
}

# cached ENTRY KEY COMMAND...: runs COMMAND in the folder $CACHE/ENTRY, emptied first, unless it
# has succeeded there with the same KEY. The stamp comes last, so an interrupted entry is made
# again. Renaming a finished folder would not do, as kernel trees record their own path.
cached()
{
	local dir=$CACHE/$1 key=$2

	shift 2
	[[ -e $dir.done && $(<"$dir.done") == "$key" ]] && return
	mkdir -p "${dir%/*}"
	(
		flock 9
		[[ -e $dir.done && $(<"$dir.done") == "$key" ]] && exit
		rm -rf "$dir.done" "$dir"
		mkdir "$dir"
		cd "$dir"
		"$@" >&2 9>&-
		echo "$key" >"$dir.done"
	) 9>"$dir.lock"
}

host_suite()
{
	sed -n 's/^VERSION_CODENAME=//p' /etc/os-release
}

# The address from which this machine gets its own suite, or with "-security" the updates to it.
mirror()
{
	local suite uri

	suite=$(host_suite)${1-}
	# shellcheck disable=SC2016 # apt expands these.
	uri=$(apt-get indextargets --no-release-info --format '$(RELEASE) $(REPO_URI)' |
		awk -v suite="$suite" '$1 == suite && !seen++ { print $2 }')
	[[ $uri ]] || die "apt has no source for $suite, from which to derive a Debian mirror"
	echo "${uri%/}"
}

# apt_sources SUITE...: prints a sources.list.
apt_sources()
{
	local suite uri

	for suite; do
		if [[ $suite == *-security ]]; then
			uri=$(mirror -security)
		else
			uri=$(mirror)
		fi
		echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $uri $suite main"
	done
}

# apt_use ARCH SUITE...: points the apt_* functions at fresh package lists of these suites, kept in
# the current folder until apt_done. The machine's own apt state is neither read nor changed.
apt_use()
{
	local state=$PWD/.apt arch=$1

	shift
	mkdir -p "$state"/{lists/partial,archives/partial,empty}
	apt_sources "$@" >"$state/sources.list"
	APT_OPTIONS=(-qq
		-o "APT::Architecture=$arch" -o "APT::Architectures=$arch"
		-o "APT::Sandbox::User=$(id -un)" -o APT::Default-Release=
		-o Acquire::Languages=none -o Acquire::Retries=3
		-o "Dir::Etc::SourceList=$state/sources.list" -o "Dir::Etc::SourceParts=$state/empty"
		-o Dir::Etc::Preferences=/dev/null -o "Dir::Etc::PreferencesParts=$state/empty"
		-o "Dir::State=$state" -o Dir::State::status=/dev/null
		-o "Dir::Cache=$state" -o Dir::Cache::pkgcache=pkgcache.bin)
	apt_get update --error-on=any
}

apt_done()
{
	rm -rf .apt
}

apt_get()
{
	apt-get "${APT_OPTIONS[@]}" "$@"
}

apt_cache()
{
	apt-cache "${APT_OPTIONS[@]}" "$@"
}

# apt_unpack FOLDER PACKAGE...: downloads these packages alone and unpacks them.
apt_unpack()
{
	local folder=$1 debs deb

	shift
	if (($# > 4)); then
		say "downloading $# packages"
	else
		say "downloading $*"
	fi
	debs=$(mktemp -d -p .)
	(cd "$debs" && apt_get download "$@")
	mkdir -p "$folder"
	for deb in "$debs"/*.deb; do
		dpkg-deb --fsys-tarfile "$deb" | tar -x --keep-directory-symlink -C "$folder"
	done
	rm -r "$debs"
}

# apt_closure [OPTION]... PACKAGE...: prints NAME=VERSION for all that apt would install.
apt_closure()
{
	apt_get install --simulate --no-install-recommends "$@" |
		sed -n 's/^Inst \([^ ]*\) [^(]*(\([^ ]*\) .*/\1=\2/p'
}

# image_disks SPARE-BYTES IMAGE...: sets DISKS to the options of scripts/guest that images.sh
# expects: a scratch disk that would hold the images unreduced, then the images.
image_disks()
{
	local room=$1 image size

	shift
	DISKS=()
	for image; do
		[[ -f $image || -b $image ]] || die "'$image' is not an image or a block device"
		[[ -r $image ]] || die "cannot read '$image'"
		if [[ -b $image ]]; then
			size=$(blockdev --getsize64 "$image")
		else
			size=$(stat -L -c %s -- "$image")
		fi
		((size)) || die "'$image' is empty"
		! cmp -s -n 4 -- "$image" <(printf 'QFI\xfb') ||
			die "'$image' is a qcow2 image; convert it first: qemu-img convert -O raw IN OUT"
		room=$((room + size + size / 8))
		DISKS+=(--disk "$image")
	done
	DISKS=(--disk "$((room >> 20))M" "${DISKS[@]}")
}
