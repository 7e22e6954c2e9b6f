#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: the parameters of evtrace_sources give functions, graphs, stacks and latencies to any mux
# slow: yes

# shellcheck source=selftests/cases/sources/common.bash
. "${0%/*}/../sources/common.bash"

modprobe evtrace_test_calls
modprobe evtrace size=8M
modprobe evtrace_sources functions='traced_*,!traced_[lms]*' graph=traced_slow \
	stacks=ftrace:function events=latency:syscall
echo tree 1000 >/sys/module/evtrace_test_calls/parameters/run
rmmod evtrace_sources
assert_not test -d /sys/module/evtrace_recorder

evtrace show --tid $$ | grep -v '^ => [^t]' | sed 's/^.*[0-9]: //' | grep -A5 ftrace:function >lines
assert_match "$(paste -sd' ' lines)" "^ftrace:function: ip=traced_outer .* parent_ip=run\+.* \
ftrace:kernel_stack:  => traced_outer.* ftrace:funcgraph_entry: .*traced_slow.* \
ftrace:funcgraph_exit: .*traced_slow.* latency:syscall: id=write ret=10 "
assert_eq "$(evtrace show --json -e ftrace:function | grep -c ftrace:function)" 1
