#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: with every function traced the calls are those that ftrace sees, and none is the tracer's own
# slow: yes
# timeout: 900

# shellcheck source=selftests/cases/functions/common.bash
. "${0%/*}/common.bash"

modprobe evtrace_test_calls
in_instance
echo 32768 >"$ftrace/buffer_size_kb"
on_cpu 0
evtrace start all --function '*' --pid $$ --cpu 0 -b 32M
compare_calls all ''
evtrace destroy all

# Small packets make the tracer wake its reader all the time, and each stack calls the unwinder.
evtrace record --function '*' --graph '*irq_work*,unwind_*,stack_trace_*' -e raw_syscalls:sys_enter --stack \
	--allow-unknown --subbuffer-size 8K -b 32M -F -o trace -- sh -c 'echo leaves 20000 >/sys/module/evtrace_test_calls/parameters/run'
evtrace report trace >lines
assert_not grep LOST lines
assert_eq "$(grep -c 'ip=traced_leaf' lines)" 20000
assert grep -q kernel_stack lines
assert_not grep -m5 -E 'parent_ip=\S+ \[evtrace(_sources|_recorder)?\]' \
	<(sed -n '/ip=traced_leaf/,/sys_enter/p' lines | grep -E '\] \.\.. ')
# KASAN unwinds the stack for its own ends.
[[ $EVTRACE_KERNEL == debug ]] || assert_not grep -m5 -E '(ip=|\| +)(unwind_next_frame|stack_trace_save)' lines
