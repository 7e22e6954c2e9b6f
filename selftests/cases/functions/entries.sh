#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: --entries has both ends of each system call, interrupt and page fault, and stats pairs them

# shellcheck source=selftests/cases/functions/common.bash
. "${0%/*}/common.bash"

modprobe evtrace_test_delays
run=/sys/module/evtrace_test_delays/parameters/run
evtrace record --entries -F -o trace -- \
	taskset 1 sh -c "echo irq 20000 >$run; echo fault 30000 >$run" 2>/dev/null
evtrace stats --json trace >summary

# holds JQ: it is true of the statistics.
holds() {
	jq -e "def count(\$name): [.events[] | select(.event | test(\$name)) | .count] | add;
		def of(\$kind): .durations[] | select(.kind == \$kind);
		def longest(\$kind; \$name): of(\$kind).by_name[] | select(.name | test(\$name)) | .max_ns;
		$1" summary >/dev/null || fail "not true: $1"$'\n'"$(evtrace stats trace)"
}

holds '.lost == 0 and .durations_omitted == 0'
holds 'count("irq_handler_entry|irq_vectors:.*_entry") == of("irq").count'
# exit_group() does not return.
holds 'count("sys_enter") - of("syscall").count == 1'
holds 'longest("syscall"; "^write$") >= 3e7'
# With PREEMPT_RT, the handler runs in a thread.
[[ $EVTRACE_KERNEL == rt ]] || holds 'longest("irq"; " delays$") >= 2e7'

# Only x86 has tracepoints for page faults and for its own interrupts.
[[ $(uname -m) == x86_64 ]] || exit 0
holds 'count("page_fault_(user|kernel)") | . > 20'
holds 'count("page_fault_(user|kernel)") == of("fault").count and of("fault").count == count("fault_exit")'
holds 'longest("irq"; "irq_work") >= 2e7 and longest("fault"; "kernel") >= 3e7'
assert_match "$(evtrace report trace -e 'page_fault_*' -f 'address == 0x5ca1e000' | paste -sd' ')" \
	'page_fault_kernel: address=0x5ca1e000 .*error_code=0x0 .*page_fault_exit: outcome=refused'
