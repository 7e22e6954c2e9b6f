#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: triggers fire from an NMI while full buffers are being overwritten

# shellcheck source=selftests/cases/recorder/common.bash
. "${0%/*}/common.bash"

modprobe evtrace_test
# Only x86 lets the test module send NMIs. By the nth such event, buffers have gone round.
level=2 name=hardirq nth=5000
[[ $(uname -m) != x86_64 ]] || level=3 name=nmi nth=500

load=(-e 'test:fixed,test:sized' -b 64K)
condition="test:* if level == $level"
evtrace start stop "${load[@]}" --stop-on "$condition" --nth "$nth"
evtrace start shots "${load[@]}" --snapshot-on "$condition && sequence >= 150" --after 20
evtrace start begin "${load[@]}" --mode stop-when-full --start-on "$condition" --nth 10
echo 1 >"$TEST/load"
evtrace watch shots -o shots --count 3 --interval 0s
wait_until status_is stop '.state == "stopped" and .lost.overwritten > 0'
echo 0 >"$TEST/load"

evtrace snapshot stop -o stop
evtrace snapshot begin -o begin
for trace in stop begin shots/00000{1,2,3}; do
	evtrace report --json "$trace" -e 'test:*' -f "level == $level" >events
	assert_match "$(values .level <events)" "^$name( $name)*$" "$trace"
	babeltrace2 "$trace" -o dummy
done
# Each firing is saved or missed, but for one that is under way.
# shellcheck disable=SC2016
wait_until status_is shots '.triggers[0].state == "counting" or (.triggers[0] as $t
	| $t.saved == 3 and $t.fired == $t.saved + $t.missed + (if .snapshot_waiting then 1 else 0 end))'
