#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: stop, triggers and new metadata work while every buffer is full

# shellcheck source=selftests/cases/recorder/common.bash
. "${0%/*}/common.bash"

modprobe evtrace_test
full=(-e 'test:count,driver:*' --allow-unknown --no-messages --mode stop-when-full -b 8K)
evtrace start manual "${full[@]}"
evtrace start triggered "${full[@]}" --stop-on test:routed
evtrace start shot "${full[@]}" --snapshot-on test:routed
for ((cpu = 0; cpu < $(nproc); cpu++)); do
	on_cpu $cpu
	log count 1000
done
assert status_is manual ".written == 1000 * $(nproc) and .lost.full > 300 * $(nproc)"

# The new event finds no room, but its class must be there for when it does.
modprobe evtrace_test_new
log routed 0
wait_until status_is triggered '.state == "stopped"'
evtrace watch shot -o shots --count 1
evtrace stop manual

# total DIR: the events in a trace, and those that it reports as lost.
total() {
	evtrace report --json "$1" | jq -s 'map(.lost // 1) | add'
}

evtrace record --channel manual --channel triggered -o drained -- true
assert_eq "$(total drained/manual)" $((1000 * $(nproc) + 1))
assert_eq "$(total drained/triggered)" $((1000 * $(nproc) + 2))
assert_eq "$(total shots/000001)" $((1000 * $(nproc) + 2))

# A packet that a consumer has left half read counts as cleared too.
evtrace start manual
log count 5
dd if="/sys/kernel/debug/evtrace/manual/cpu$((cpu - 1))" of=/dev/null bs=250 count=1 status=none
evtrace clear manual
assert status_is manual '.lost.cleared == 5'

rmmod evtrace_test_new
modprobe evtrace_test_new
assert_eq "$(held manual .fields.queue)" new
