#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: a call graph nests as ftrace's does, and has the duration of a planted delay

# shellcheck source=selftests/cases/functions/common.bash
. "${0%/*}/common.bash"

modprobe evtrace_test_calls
evtrace start graph --graph 'traced_*'
drive calls tree 20000
evtrace stop graph

evtrace show --channel graph -e 'ftrace:*' | sed -E 's/^[^|]*\| //; s/ \[.*\]//' >ours
diff - ours <<'END'
traced_outer {
  traced_middle {
    traced_leaf {
    } traced_leaf
    traced_leaf {
    } traced_leaf
  } traced_middle
  traced_slow {
  } traced_slow
} traced_outer
END
assert_eq "$(held graph .preempt_depth)" '0 0 0 0 1 1 0 0 0 0'

# Each duration lies between the delay, and the time from the entry's event to the return's.
read -r _ _ _ slow outer <<<"$(held graph .fields.duration_ns)"
read -r first _ _ _ _ _ _ entered left last <<<"$(held graph .time_ns)"
assert test "$slow" -ge 20000000 -a "$slow" -le $((left - entered))
assert test "$outer" -gt "$slow" -a "$outer" -le $((last - first)) -a "$outer" -le "$(took calls)"

# ftrace prints a call without inner ones on one line.
in_instance
echo 'traced_*' >"$ftrace/set_ftrace_filter"
echo function_graph >"$ftrace/current_tracer"
echo 1 >"$ftrace/tracing_on"
drive calls tree 0
sed -En 's/ \[[a-z_]+\]//; s/\(.*\)//; s/ \/\*.*//; s/^[^#][^|]*\|  //p' "$ftrace/trace" |
	sed -E 's/^( *)(.*);$/\1\2 {\n\1}/' | diff - <(sed 's/} .*/}/' ours)
