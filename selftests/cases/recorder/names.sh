#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: the report names threads that began earlier, were renamed or have ended

# shellcheck source=selftests/cases/recorder/common.bash
. "${0%/*}/common.bash"

modprobe evtrace_test
mkfifo go

# life: logs under three names, the first of which no event of the recording gives.
life() {
	printf 'old one' >/proc/self/comm
	read -r _ <go
	log count 1
	printf 'new%%one' >/proc/self/comm
	log count 1
	exec sh -c "echo count 1 >$TEST/command"
}
expected="old one new%one sh"

life &
wait_until grep -q old /proc/$!/comm
evtrace start flight -e test:count
evtrace record -e test:count -o trace -- \
	sh -c "echo >go; while grep -qs 'State:.[^Z]' /proc/$!/status; do sleep 0.1; done"
assert_eq "$(saved trace 'select(.fields.value).comm')" "$expected"

# A stopped recording no longer follows threads, and still knows their names.
printf before >/proc/self/comm
log count 1
evtrace stop flight
printf after >/proc/self/comm
evtrace snapshot flight -o snapshot
assert_eq "$(saved snapshot 'select(.fields.value).comm')" "$expected before"

evtrace record -e test:count --subbuffer-size 16K --max-size 400K -o pieces -- \
	sh -c "for _ in 1 2 3 4 5 6; do sh -c 'echo count 9000 >$TEST/command'; sleep 0.2; done"
assert test "$(du -sb pieces | cut -f1)" -le $((400 << 10))
assert test ! -e pieces/000001
for piece in pieces/*; do
	names=$(evtrace report --json "$piece" -e test:count | filter_lines -F '"event"' | count_matches -v '"comm":"sh"')
	assert_eq "$names" 0 "unnamed events in $piece"
done
