#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: record picks up a lone event, new event types and new CPUs as they come

# shellcheck source=selftests/cases/command/common.bash
. "${0%/*}/common.bash"

last=$(($(nproc) - 1))
echo 0 >/sys/devices/system/cpu/cpu$last/online
start_record --channel minimal
assert_not test -e /sys/kernel/debug/evtrace/minimal/cpu$last

modprobe evtrace_test
wait_until has_count 1 test:life

echo 1 >/sys/devices/system/cpu/cpu$last/online
log_on $last count 1
wait_until has_count 1 test:count
assert_eq "$(evtrace report trace --json -e test:count | jq .cpu)" $last
stop_record
