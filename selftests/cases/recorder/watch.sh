#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: the daemon saves triggered snapshots within a rate and a disk limit

# shellcheck source=selftests/cases/recorder/common.bash
. "${0%/*}/common.bash"

modprobe evtrace_test
on_cpu 0
counts() { status_is flight ".triggers[0] | [.fired, .saved, .missed] == [$1, $2, $3]"; }
is_armed() { status_is flight '.triggers[0].state == "armed"'; }

# The first snapshot waits in the kernel while the recording goes on and overwrites its events.
evtrace start flight -e test:count -b 64K --snapshot-on 'test:count if value == 20000'
log count 20001
wait_until status_is flight .snapshot_waiting
log count 30000
assert counts 2 0 1
assert_match "$(held flight)" ' 29999$'

evtrace watch flight -o shots --interval 3600s &
wait_until counts 2 1 1
assert_match "$(saved shots/000001)" ' 19999 20000$'
assert_fails 'another .evtrace watch' evtrace watch flight -o shots
log count 20001
assert counts 3 1 2
kill -KILL $!

# There is room for two.
limit=$(($(du -sB1 shots | cut -f1) * 5 / 2 + 16384))
fire_twice() {
	for _ in 1 2; do
		wait_until is_armed
		log count 20001
	done
}
evtrace watch flight -o shots --interval 0s --max-size $limit 2>messages &
fire_twice
wait_until counts 5 2 3
assert_match "$(<messages)" 'missed a snapshot'
assert_eq "$(echo shots/*)" "shots/000001 shots/000002"
kill $!

evtrace watch flight -o shots --interval 0s --max-size $limit --rotate &
fire_twice
wait_until counts 7 4 3
assert_eq "$(echo shots/*)" "shots/000003 shots/000004"
assert test "$(du -sB1 shots | cut -f1)" -le $limit
evtrace destroy flight
wait $!
