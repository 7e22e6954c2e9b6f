#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: a mux routes to none, one and several channels, beside another mux
# debug: yes

# shellcheck source=selftests/core.sh
. "${0%/*}/../../core.sh"

start_core
modprobe evtrace_test_mux
for mask in 0 1 2 3 7 8; do
	log_on 1 routed $mask
done
log_on 0 routed 4
log_on 0 count 2
log_on 0 types

events() {
	copy_channel "$1" trace
	query trace 'map(.fields.mask // .event)'
}
assert_eq "$(events zero)" '[1,3,7]'
assert_eq "$(events one)" '[2,3,7,"test:count","test:count"]'
assert_eq "$(events two)" '[7]' "a channel for CPU 1 alone"
assert_eq "$(echo "$debugfs"/two/cpu*)" "$debugfs/two/cpu1"
assert_eq "$(events minimal)" '[0,1,2,3,7,8,4,"test:count","test:count","test:types"]'

# The clock is read once for all channels.
log_on 1 routed 3
for channel in zero one minimal; do
	copy_channel $channel trace
	query trace '.[0].time_ns'
done >stamps
assert_eq "$(sort -u stamps | wc -l)" 1 "different times"

rmmod evtrace_test_mux
assert_not test -e "$debugfs/zero"
log_on 1 routed 3
assert_eq "$(events minimal)" '[3]' "after the other mux has gone"
