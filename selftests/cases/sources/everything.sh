#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: every tracepoint that the kernel lists is offered, and a trace of all opens in babeltrace2
# kernels: stock debug rt arm64
# slow: yes
# timeout: 1800

# shellcheck source=selftests/cases/sources/common.bash
. "${0%/*}/common.bash"

modprobe evtrace_test_tracepoints
modprobe evtrace size=1M
load_sources '*'
probed kinds 1
ls -l / >/dev/null
rmmod evtrace_sources
collect

jq -r --seq 'select(.type == "event-record-class") | .name' trace/metadata | tr -d '\036' | sort >enabled
missing=$(sort "$tracefs/available_events" | comm -23 - enabled)
assert_eq "$missing" '' "events that were not enabled"

events=$(grep -c '"event":' events.json)
assert test "$events" -gt 1000
assert_eq "$(babeltrace2 trace -c sink.utils.counter -p step=+0 |
	awk '/Event messages?$/ { print $1 }')" "$events" "events that babeltrace2 reads"
echo "$(wc -l <enabled) tracepoints, $events events"
