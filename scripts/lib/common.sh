# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
#
# Paths, messages and resumable steps. Every script sources this file, which
# loads the rest of the library.

set -euo pipefail
shopt -s inherit_errexit nullglob

checkout=$(realpath "${BASH_SOURCE[0]%/*}/../..")
out=$checkout/out
cache=$(realpath -m "${EVTRACE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/evtrace}")
export EVTRACE_CACHE=$cache

say() {
	printf 'evtrace: %s\n' "$*" >&2
}

die() {
	say "$@"
	exit "${failure_status:-1}"
}

# Prints the comment at the top of the calling script as its help text.
usage() {
	sed -n '4,/^$/s/^# \?//p' "$0"
}

# Prints a list file without its comments and blank lines.
entries() {
	sed 's/[[:space:]]*#.*//; /^[[:space:]]*$/d' "$@"
}

# Prints a short digest of stdin.
digest() {
	sha256sum | cut -c1-10
}

# Succeeds if Kbuild can cope with the path $1.
is_plain_path() {
	[[ $1 != *[[:space:]:,\"\'\\\$\#%\&\;\(\)]* ]]
}

# logged LOG WHAT COMMAND...
#
# Runs COMMAND with its output in LOG, and shows that only if it fails. Do not
# call this from a condition, which would switch off `set -e` inside COMMAND.
logged() {
	local log=$1 what=$2 status
	shift 2

	mkdir -p "${log%/*}"
	set +e
	(
		set -e
		"$@"
	) >"$log" 2>&1 </dev/null
	status=$?
	set -e
	if ((status != 0)); then
		tail -n 200 "$log" >&2
		die "$what failed; the whole log is in $log"
	fi
}

is_done() {
	[[ -e $cache/stamps/$1 ]]
}

# step STAMP WHAT COMMAND...
#
# Runs COMMAND once per cache. The stamp is written last, so COMMAND must cope
# with what an interrupted run of itself left behind. Stamps that differ only
# after an "@" share a lock.
step() {
	local stamp=$1 what=$2 lock start
	shift 2

	if is_done "$stamp"; then
		return
	fi
	mkdir -p "$cache"/{stamps,locks} ||
		die "cannot write to $cache; set EVTRACE_CACHE to a folder of yours"
	exec {lock}>"$cache/locks/${stamp%@*}"
	if ! flock -n "$lock"; then
		say "waiting for another process that is $what"
		flock "$lock"
	fi
	if ! is_done "$stamp"; then
		say "$what ..."
		start=$SECONDS
		logged "$cache/logs/$stamp.log" "$what" "$@"
		touch "$cache/stamps/$stamp"
		say "  done in $((SECONDS - start)) s"
	fi
	exec {lock}>&-
}

# shellcheck source=scripts/lib/debian.sh
. "$checkout/scripts/lib/debian.sh"
# shellcheck source=scripts/lib/toolchain.sh
. "$checkout/scripts/lib/toolchain.sh"
# shellcheck source=scripts/lib/cargo.sh
. "$checkout/scripts/lib/cargo.sh"
# shellcheck source=scripts/lib/arm64.sh
. "$checkout/scripts/lib/arm64.sh"
# shellcheck source=scripts/lib/kernel.sh
. "$checkout/scripts/lib/kernel.sh"
# shellcheck source=scripts/lib/build.sh
. "$checkout/scripts/lib/build.sh"
