#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: several channels go to sibling folders, which report merges

# shellcheck source=selftests/cases/command/common.bash
. "${0%/*}/common.bash"

modprobe evtrace_test
modprobe evtrace_test_mux
start_record --channel one --channel minimal
log_on 0 count 4
stop_record
assert has_count 4 test:count trace/one
assert has_count 4 test:count trace/minimal
assert_eq "$(evtrace report trace --json -e test:count | jq -j '.fields.value')" 00112233
assert_match "$(evtrace report trace)" '^one: .*test:count: value=3$'
assert_fails 'no channel .minimla.; did you mean .minimal.' evtrace record --channel minimla
