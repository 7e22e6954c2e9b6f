#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: every function is traced under NMIs, with stacks and latencies, as modules and a CPU come and go
# slow: yes
# timeout: 1500

# shellcheck source=selftests/cases/functions/common.bash
. "${0%/*}/common.bash"

# With every function traced, the timers' usual period would leave an emulated CPU no time for threads.
modprobe evtrace_test period_us=500000 pause_us=100000 nmi_every=20
modprobe evtrace_test_calls
# The other CPUs then hold little but the load.
on_cpu 0

# Only x86 lets the test module send NMIs.
level=2 frame=on_timer
[[ $(uname -m) != x86_64 ]] || level=3 frame=nmi_handle
evtrace start stacks -e test:fixed -f "level == $level" --stack -b 128K
evtrace start few --function 'traced_*,second_*:mod:*' --allow-unknown
# This comes last, as it slows everything down.
evtrace start all --function '*' --graph '*:mod:evtrace_test*' -e 'latency:*' -b 512K
echo 1 >"$TEST/load"
rmmod evtrace_test_calls
modprobe evtrace_test_other_calls
drive other_calls tree 0
rmmod evtrace_test_other_calls
modprobe evtrace_test_calls
drive calls tree 0
echo 0 >/sys/devices/system/cpu/cpu1/online
echo 1 >/sys/devices/system/cpu/cpu1/online
sleep 1
evtrace stop all
echo 0 >"$TEST/load"

assert status_is all '(.lost.nesting // 0) == 0'
evtrace snapshot all -o all
evtrace destroy all
babeltrace2 all -o dummy
evtrace report all --no-symbols -e ftrace:function >lines
((level != 3)) || assert grep -qE '\] .z. ' lines

assert_eq "$(called few)" "${TREE//traced/second} $TREE"
evtrace show --channel stacks -e test:fixed >lines
assert grep -q "^ => $frame" lines
