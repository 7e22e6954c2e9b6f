#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: dormant events reach only the muxes that ask for them

# shellcheck source=selftests/twins.sh
. "${0%/*}/../../twins.sh"

check() {
	modprobe evtrace_sources
	grows "$twin.flight" written
	rmmod evtrace_sources
	copy_channel "$twin.flight" trace
	assert_eq "$(query trace 'map(.event | values) | unique')" '["sched:sched_switch"]'
	copy_channel minimal trace
	assert_eq "$(query trace length)" 0 "events in minimal"
}

each_twin check

counts=/sys/kernel/debug/evtrace_counter/counts

# counted PARAMETER...: prints the names of the counter's rows.
counted() {
	modprobe evtrace_counter "$@"
	awk 'NR > 1 { print $1 }' $counts | paste -sd ' '
}

modprobe evtrace_sources
assert_eq "$(counted)" ""
rmmod evtrace_counter
assert_eq "$(counted 'events=sched_switch,irq:irq_handler_*,')" \
	"irq:irq_handler_entry irq:irq_handler_exit sched:sched_switch"
wait_until grep -qE '^sched:sched_switch +[1-9]' $counts
