#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: a 32-bit system call gets its own name in every reader, and never that of a native one
# kernels: stock

# shellcheck source=selftests/cases/functions/common.bash
. "${0%/*}/common.bash"

gcc -Wall -Werror -o compat "${0%/*}/compat.c"
evtrace record -e 'latency:syscall,raw_syscalls:*' -F -o trace -- ./compat 2>/dev/null
evtrace report trace >lines
pid=$(sed -En 's/.*latency:syscall: id=getpid ret=([0-9]+) .*/\1/p' lines | tail -n 1)
assert grep -q "latency:syscall: id=ia32_getpid ret=$pid " lines
assert_eq "$(evtrace report --json trace -f 'id == ia32_getpid' | values .fields.id)" '4294967316 4294967316 4294967316'
assert_eq "$(evtrace report trace -f 'id == writev')" ''

evtrace stats --json trace >summary
babeltrace2 trace >babeltrace
evtrace export trace --format perfetto -o perfetto
for output in lines summary babeltrace perfetto; do
	assert grep -q ia32_getpid $output
	assert_not grep -q writev $output
done
