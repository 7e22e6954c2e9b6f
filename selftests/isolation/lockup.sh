#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: with a CPU locked up every subcommand returns, and that CPU's events are saved

# shellcheck source=selftests/isolation/common.bash
. "${0%/*}/common.bash"

is_locked_up() {
	[[ $(<"$hardware_parameters/locked_up") == Y ]]
}

end_lockup() {
	echo 0 >"$hardware_parameters/locked_up"
}

evtrace start flight -e 'hardware:*,test:count'
evtrace start doomed -e 'hardware:*'
evtrace start hunt -e 'hardware:*' --snapshot-on evtrace:mark
start_record -e 'hardware:*,test:count'
# A check that interrupted the busy CPUs in turn would spin after the one that is locked up.
taskset -c 3 sh -c 'while :; do :; done' &
defer kill $!
defer end_lockup
taskset -c 2 tee "$hardware_parameters/lock_up" <<<100 >/dev/null &
wait_until is_locked_up

log_on 1 count 7
wait_until has_count 100 hardware:step
wait_until has_count 7 test:count
assert_eq "$(evtrace show --channel flight | count_matches hardware:step)" 100
assert_match "$(<"$debugfs/flight/stats")" '^cpu=2 written=100 '
assert_match "$(evtrace list 'hardware:*')" hardware:step
evtrace snapshot flight -o snapshot
assert has_count 100 hardware:step snapshot

evtrace mark locked up
evtrace watch hunt -o caught --count 1
assert has_count 100 hardware:step caught/000001
assert_dmesg 'CPU 2 has not answered an interrupt'

stop_record
assert has_count 100 hardware:step
assert_fails 'a CPU is locked up' evtrace start late -e test:count
assert_fails 'a CPU is locked up' evtrace record -e test:count -o late -- true
assert_fails 'a CPU is locked up' evtrace clear flight
evtrace stop flight
assert_fails 'a CPU is locked up' evtrace start flight
evtrace destroy doomed
assert_eq "$(evtrace status --json | jq -r '"\(.name)=\(.state)"' | xargs)" "flight=stopped hunt=running"
assert is_locked_up

# What was put off is done once the CPU responds.
end_lockup
wait_while test -e "$debugfs/doomed"
wait_while test -e "$debugfs/record-$recorder"
evtrace start flight
log_on 2 count 1
assert_eq "$(evtrace show --channel flight | count_matches test:count)" 8
