#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: fallback probes give no uncertain label, mark cut strings, and hide nothing from perf
# kernels: stock

# shellcheck source=selftests/cases/sources/common.bash
. "${0%/*}/common.bash"

modprobe evtrace_test_tracepoints
load_sources 'probed_conditional,probed_pointer'

probed conditional 1
for length in 0 255 256 4095 4096 5000; do
	probed pointer $length
done
collect
evtrace report trace >lines
assert_match "$(<lines)" 'probed_conditional: isa=1 reason=1 status=0x1 result=1 mode=read$'
assert_eq "$(gawk '/probed_pointer/ { sub(/.* text=/, ""); print gsub(/x/, "") $0 }' lines | paste -sd ' ')" \
	'0(null) 255 256 4095 4095\[cut] 4095\[cut]'

# The trigger queues an irq_work, which fires this tracepoint while the event is being logged.
evtrace start stopped --stop-on probed:probed_kinds
probed perf "$(<$tracefs/events/ipi/ipi_send_cpu/id)"
assert test "$(</sys/module/evtrace_test_tracepoints/parameters/perf_count)" -ge 1
