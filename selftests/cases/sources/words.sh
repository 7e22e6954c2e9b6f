#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: states, softirqs, system calls and flags are words; kernel messages and paths are text

# shellcheck source=selftests/cases/sources/common.bash
. "${0%/*}/common.bash"

load_sources 'sched_switch,softirq_entry,raw_syscalls:*,kmalloc,console,sys_enter_openat,sys_enter_write'
long=$(printf 'x%.0s' {1..300})
echo "once only" >/dev/kmsg
assert_not cat "/$long" 2>/dev/null
echo -n 12345 >written
sleep 0.1
rmmod evtrace_sources
collect
evtrace report trace >text

for pattern in 'prev_comm=sleep .* prev_state=S ' 'prev_state=R ' 'softirq_entry: vec=TIMER$' \
	'sys_enter: id=openat ' 'sys_exit: id=execve ret=0$' 'kmalloc: .*gfp_flags=GFP_KERNEL' \
	'sys_enter_openat: .*flags=[^ ]*O_CREAT.* __filename_val=written$'; do
	assert grep -qE "$pattern" text
done

assert_eq "$(fields_of printk:console | grep 'once only')" '{"msg":"once only"}'
assert grep -qF "\"__filename_val\":\"/${long:0:254}...\"" events.json
written=$(grep -F '"__buf_val":"3132333435"' events.json | jq -c '.fields | [.fd, .buf, .count]')
assert_match "$written" '^\[1,[0-9]+,5\]$'
assert grep -qF "\"args\":${written%]}," events.json
