#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: latency events and --entries measure planted delays, also of a thread that migrates
# debug: yes

# shellcheck source=selftests/cases/functions/common.bash
. "${0%/*}/common.bash"

DELAY=30000000

# plant KIND: makes the delay, and leaves the events of just that time in `events`.
plant() {
	evtrace clear delays
	drive delays "$1" $((DELAY / 1000))
	evtrace show --json --channel delays >events
}

# measured JQ: exactly one event that JQ selects has at least the delay, and it has no more than it all took.
measured() {
	local delay

	delay=$(values "select($1) | .fields.delay_ns | select(. >= $DELAY)" <events)
	[[ $delay =~ ^[0-9]+$ ]] || fail "$1 has the delays '$delay'"
	assert test "$delay" -le "$(took delays)"
}

modprobe evtrace_test_delays
on_cpu 0
evtrace start delays -e latency:irq,latency:wakeup,latency:syscall -f 'delay_ns > 5ms' \
	-e sched:sched_wakeup_new -f 'comm == "nobody"'

plant irq
measured '.event == "latency:irq" and .fields.name == "delays" and .fields.irq >= 0'
[[ $(uname -m) != x86_64 ]] || measured '.fields.name == "irq_work" and .fields.irq == -1'
# The system call lasts longer than the module knows, and wrote "irq 30000\n".
assert_match "$(evtrace show --channel delays --tid $$ -e latency:syscall -f "delay_ns >= $(took delays)")" \
	'id=write ret=10 '

plant wakeup
measured '.event == "latency:wakeup" and .fields.comm == "delayed" and .cpu == 0'
plant migrate
measured '.event == "latency:wakeup" and .fields.comm == "delayed" and .cpu != 0'
evtrace destroy delays

# A thread that sleeps is in its system call meanwhile, but does not wait to run.
evtrace record -e 'latency:*,raw_syscalls:*,sched:sched_waking' -F -o asleep -- sleep 0.3 2>/dev/null
evtrace report --json asleep | jq -se '
	(map(select(.event == "latency:syscall" and .fields.delay_ns >= 3e8)) | last) as $call
	| (map(select(.event == "raw_syscalls:sys_enter" and .tid == $call.tid and .time_ns < $call.time_ns)) | last) as $entry
	| map(select(.fields.pid == $call.tid and .time_ns < $call.time_ns)) as $own
	| ($own | map(select(.event == "latency:wakeup")) | last) as $run
	| $entry.fields.id == $call.fields.id and $run.time_ns - $run.fields.delay_ns >= $entry.time_ns + 29e7'
