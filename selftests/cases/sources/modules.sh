#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: a module's tracepoints come and go with it, also while they are on
# kernels: stock debug rt arm64

# shellcheck source=selftests/cases/sources/common.bash
. "${0%/*}/common.bash"

offered() {
	count_matches probed:probed_kinds /sys/kernel/debug/evtrace/events
}

modprobe evtrace_test_tracepoints
load_sources probed:probed_kinds
for _ in 1 2 3; do
	probed kinds 10
	rmmod evtrace_test_tracepoints
	assert_eq "$(offered)" 0
	modprobe evtrace_test_tracepoints
	assert_eq "$(offered)" 1
done
probed kinds 10
collect
assert_eq "$(evtrace report trace | grep -c 'probed_kinds: .* colour=red ')" 40

# The sources leave while the events come.
while probed kinds 100; do sleep 0.01; done 2>/dev/null &
busy=$!
rmmod evtrace_sources
assert kill "$busy"
assert_eq "$(offered)" 0
