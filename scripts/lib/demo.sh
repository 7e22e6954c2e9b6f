# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# What the demos share.

set -euo pipefail

if [[ -z ${EVTRACE_KERNEL:-} ]]; then
	echo "scripts/${0##*/} loads modules, so it runs only in the VM; use: make ${0##*/}" >&2
	exit 2
fi
exec 2>&1

# Prints a command as one would type it, then runs it.
run() {
	printf '\n$ %s\n' "$1"
	eval "$1"
}
