#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: every tracepoint header compiles on the stock kernel; one that does not costs only speed

. "$(dirname "$(realpath "$0")")/../lib.sh"

cp -r "$EVTRACE/rust/sources" .
sed -i '/^headers :=/,/[^\\]$/c headers := irq sched' sources/Kbuild
echo 'CFLAGS_sys/probes_sched.o += -Dprev_comm=@' >>sources/Kbuild

"$EVTRACE/scripts/vm" --module sources -- sh -ec 'modprobe evtrace_sources events=sched_switch
	evtrace record -o trace -- sleep 0.1
	grep evtrace_sources /proc/kallsyms' </dev/null >symbols 2>log || fail "$(<log)"
assert_eq "$(count_matches evtrace_sources_find_in_block symbols)" 0 "probes that only the unchanged module has"
assert_match "$(<log)" 'no fast probes for sched\.h'
assert_not grep -q 'no fast probes for irq' log
assert_match "$(evtrace report trace)" 'sched:sched_switch: prev_comm=sleep .*prev_state=S '

# print_probe_errors BUILD: prints what the compilation of the headers' probes logged in the directory BUILD.
print_probe_errors() {
	filter_lines -H '' "$1"/sys/probes_*.log
}

# shellcheck disable=SC2016 # the inner shell expands it
broken_build=$(bash -c '. "$EVTRACE/scripts/lib/common.sh"; kernel=stock; get_outside_build "$(realpath sources)"')
assert_match "$(print_probe_errors "$broken_build")" 'probes_sched\.log:.*error'
assert_eq "$(print_probe_errors "$EVTRACE/out/build/stock/rust/sources")" "" "errors on the stock kernel"
