#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: a started recording is stopped, saved, cleared and destroyed, and then costs nothing

# shellcheck source=selftests/cases/recorder/common.bash
. "${0%/*}/common.bash"

modprobe evtrace_test
evtrace start flight -e test:count,test:routed
evtrace start first --no-context --cpu 1 -e test:count
on_cpu 0 && log count 2
on_cpu 1 && log count 3

evtrace snapshot flight -o one
assert_eq "$(saved one)" "0 1 0 1 2"
assert_eq "$(babeltrace2 one | grep -c test:count)" 5
assert_fails 'already holds a trace' evtrace snapshot flight -o one
assert_eq "$(held first '[.cpu, .tid]')" "[1,null] [1,null] [1,null]"

evtrace clear flight --cpu 1
log count 1
assert_eq "$(held flight)" "0 1 0" "after a snapshot, and clearing one CPU"

assert_not routed_is_off
evtrace stop flight
log count 5
assert routed_is_off
assert status_is flight '.state == "stopped" and .lost.stopped == null'
assert_eq "$(held flight)" "0 1 0" "while stopped"

evtrace clear flight
evtrace start flight
log count 2
assert_eq "$(held flight)" "0 1" "after starting again"

evtrace destroy flight
assert routed_is_off
assert_eq "$(evtrace status --json | jq -r .name)" first
