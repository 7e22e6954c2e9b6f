# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
#
# Helpers for the cases that selftests/host/isolation.sh runs. CPUs 0 and 1 are on node 0, and 2
# and 3 on node 1. CPUs 2 and 3 are isolated, and 3 is nohz_full. A case runs on CPU 0.

# shellcheck source=selftests/cases/command/common.bash
. "${BASH_SOURCE[0]%/*}/../cases/command/common.bash"

hardware_parameters=/sys/module/evtrace_test_hardware/parameters

taskset -pc 0 $$ >/dev/null
modprobe evtrace minimal=0
modprobe -a evtrace_test evtrace_test_hardware evtrace_recorder evtrace_sources

# assert_status_json NAME JQ: the expression is true for the recording's status.
assert_status_json() {
	assert_eq "$(evtrace status --json "$1" | jq "$2")" true "$2"
}
