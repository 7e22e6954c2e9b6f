#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: filters select by fields, CPU, thread, name and priority

# shellcheck source=selftests/cases/recorder/common.bash
. "${0%/*}/common.bash"

modprobe evtrace_test
on_cpu 0

evtrace start numbers -e test:count -f 'value >= 2 && !(value & 1) && value < 7' \
	-e 'test:c*' -f 'value == 9'
evtrace start kinds -e test:types -f 'small == -128 && large > 0xfffffffffffffffe && yes == true' \
	-f 'colour == Red && access & APPEND && text ~ "tab*quoted*" && text != "tab"'
evtrace start none -e test:types -f 'small > -128 || access & WRITE || text ~ "!tab*"'
evtrace start cpu -e test:count -f 'cpu == 1'
evtrace start thread -e test:count -f "common_pid == $$ && comm ~ 'ba?h' && value < 2"
evtrace start urgent -e test:count -f 'priority < 100'
evtrace start nice -e test:count -f 'priority > 120'

log count 10
log types
taskset -c 1 sh -c "echo count 1 >$TEST/command"
chrt -f 5 sh -c "echo count 2 >$TEST/command"
nice sh -c "echo count 1 >$TEST/command"

assert_eq "$(held numbers)" "2 4 6 9"
assert_eq "$(held kinds .fields.small)" -128
assert_eq "$(held none .fields.small)" ""
assert_eq "$(held cpu .cpu)" 1
assert_eq "$(held thread)" "0 1"
assert_eq "$(held urgent)" "0 1"
assert_eq "$(held nice)" 0
