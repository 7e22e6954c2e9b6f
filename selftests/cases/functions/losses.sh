#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: calls too deep for a graph or on an offline CPU are counted as lost, and a truncated stack is marked

# shellcheck source=selftests/cases/functions/common.bash
. "${0%/*}/common.bash"

modprobe evtrace_test_calls
evtrace start graph --graph traced_recurse
drive calls recurse 100
evtrace stop graph
event_count=$(held graph .fields.depth | wc -w)
assert test "$event_count" -ge 100 -a "$event_count" -lt 200
assert status_is graph ".lost == {nesting: $((200 - event_count))}"

evtrace start stacks --function traced_leaf --stack
drive calls recurse 1
drive calls recurse 100
assert_eq "$(held stacks 'select(.fields.caller).fields | [.truncated, (.caller | length == 64)]')" \
	'[false,false] [true,true]'
assert_eq "$(evtrace show --channel stacks | grep -cFx ' => ...')" 1

# The first function runs on a CPU that is not online yet.
evtrace start offline --function sched_cpu_starting,sched_cpu_activate
echo 0 >/sys/devices/system/cpu/cpu1/online
echo 1 >/sys/devices/system/cpu/cpu1/online
assert_eq "$(called offline)" sched_cpu_activate
assert status_is offline '.lost == {stopped: 1}'
