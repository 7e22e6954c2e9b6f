#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: with clock=cycles, report restores CLOCK_MONOTONIC

# shellcheck source=selftests/cases/command/common.bash
. "${0%/*}/common.bash"

# An NTP daemon would bend the clock by less than this.
tolerance=100000

monotonic() {
	awk '$1 == "now" { print $3; exit }' /proc/timer_list
}

modprobe evtrace clock=cycles
modprobe evtrace_test
start_record --channel minimal
assert grep -q '"name":"cycles"' trace/metadata
for cpu in 0 1 1 0 0 1; do
	before=$(monotonic)
	log_on $cpu count 1
	echo "$before $(monotonic)"
	sleep 0.3
done >bounds
stop_record

evtrace report trace --json -e test:count | jq .time_ns | paste - bounds >rows
assert_eq "$(wc -l <rows)" 6
while read -r time before after; do
	assert test $((before - tolerance)) -le "$time" -a "$time" -le $((after + tolerance))
done <rows
assert_eq "$(babeltrace2 trace | grep -c test:count)" 6
