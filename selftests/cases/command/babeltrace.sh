#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: babeltrace2 and report agree event for event, recorded and copied from debugfs

# shellcheck source=selftests/cases/command/common.bash
. "${0%/*}/common.bash"

# Small buffers keep the comparison short. selftests/host/stream.sh compares a long trace.
modprobe evtrace size=16K subbuffer_size=4K mode=discard
workload() {
	modprobe evtrace_sources 'events=sched:*,irq:*'
	ls -R /sys/devices/system/cpu >/dev/null
	rmmod evtrace_sources
}

workload
evtrace record -o trace -- true
workload
mkdir copied
cp /sys/kernel/debug/evtrace/minimal/{cpu*,metadata} copied

for trace in trace copied; do
	assert_agree $trace
	for event in sched:sched_switch irq:softirq_entry; do
		assert grep -q " $event: " theirs
	done
done
