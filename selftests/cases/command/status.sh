#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: record passes on its command's status, and signals to its command

# shellcheck source=selftests/cases/command/common.bash
. "${0%/*}/common.bash"

status_of() {
	local status=0

	evtrace record -o trace --force -- "$@" 2>summary || status=$?
	echo $status
}

assert_eq "$(status_of true)" 0
assert_eq "$(status_of sh -c 'exit 7')" 7
assert_match "$(<summary)" 'recorded 0 events'
assert_eq "$(status_of sh -c 'kill -KILL $$')" 137
assert_eq "$(status_of no-such-program)" 127
assert_eq "$(status_of /)" 126
# shellcheck disable=SC2016 # the inner shell expands it
assert_eq "$(status_of sh -c 'kill -TERM $PPID; exec sleep 600')" 143
assert_match "$(<summary)" 'recorded 0 events'
assert_eq "$(ulimit -Sn 500 && evtrace record -o limit -- sh -c 'ulimit -n')" 500
