#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: events= wakes the events that it names, and refuses a glob that names none

# shellcheck source=selftests/cases/sources/common.bash
. "${0%/*}/common.bash"

assert_fails 'Invalid argument' load_sources 'sched:*,shed:*'
assert_dmesg 'events="shed:\*" matches no event'
assert_not grep -q 'sched:\*" matches' <(dmesg)

load_sources ''
collect
sleep 0.1
collect
assert_eq "$(wc -l <events.json)" 0 "dormant events"
rmmod evtrace_sources

load_sources ' sched:sched_sw?tch , sched_process_exec,'
sleep 0.1
collect
assert_eq "$(jq -r .event events.json | sort -u | xargs)" 'sched:sched_process_exec sched:sched_switch'
