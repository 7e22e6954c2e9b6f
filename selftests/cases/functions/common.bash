# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
#
# What the tests of functions, stacks and latencies share.

# shellcheck source=selftests/cases/recorder/common.bash
. "${BASH_SOURCE[0]%/*}/../recorder/common.bash"

tracefs=/sys/kernel/tracing

# The calls that `drive calls tree N` makes.
TREE='traced_outer traced_middle traced_leaf traced_leaf traced_slow'

# drive MODULE COMMAND: has evtrace_test_MODULE do it, from this shell.
drive() {
	echo "${*:2}" >"/sys/module/evtrace_test_$1/parameters/run"
}

# took MODULE: the nanoseconds that it took.
took() {
	cat "/sys/module/evtrace_test_$1/parameters/run"
}

# jq's name for the function in a symbol.
# shellcheck disable=SC2016
FUNCTION='tostring | sub("[+ ].*"; "")'

# called NAME: the functions whose calls a recording holds.
called() {
	held "$1" "select(.event == \"ftrace:function\") | .fields.ip | $FUNCTION"
}

# in_instance: makes an instance of ftrace, and sets $ftrace to its folder.
in_instance() {
	ftrace=$tracefs/instances/oracle
	mkdir $ftrace
	defer rmdir $ftrace
	echo 0 >$ftrace/tracing_on
	echo 4096 >$ftrace/buffer_size_kb
}

# Does some of everything between two calls of traced_leaf(), in this shell.
workload() {
	local line

	drive calls leaves 1
	read -r line </proc/self/status
	echo "$line" >file
	: "$(cat file)"
	drive calls tree 0
	drive calls leaves 1
}

# Keeps the lines from the first that starts with traced_leaf to the last. On arm64 the clock can be
# traced, so each tracer sees the other read it.
between_leaves() {
	awk '/^arch_counter_read / { next }
		/^traced_leaf/ { printf "%s", kept; kept = ""; print; on = 1; next } on { kept = kept $0 "\n" }'
}

# compare_calls NAME GLOBS: the recording NAME sees the calls and callers in `workload` that ftrace does.
#
# An interrupt can come between the two tracers, so only calls with interrupts on are compared.
# ftrace also sees the calls that evtrace makes.
compare_calls() {
	echo "$2" >"$ftrace/set_ftrace_filter"
	echo $$ >"$ftrace/set_ftrace_pid"
	echo function >"$ftrace/current_tracer"
	evtrace clear "$1"
	echo 1 >"$ftrace/tracing_on"
	workload
	echo 0 >"$ftrace/tracing_on"
	evtrace stop "$1"

	sed -En 's/^.*\] [.b].\.\S* +[0-9.]+: ([^ ]+).* <-([^ ]+).*/\1 \2/p' "$ftrace/trace" |
		grep -v ' _R.*evtrace' | between_leaves >theirs
	echo nop >"$ftrace/current_tracer"
	evtrace show --channel "$1" --tid $$ -e ftrace:function |
		sed -En 's/^.*\] [.b]\.. +[0-9.]+: \S+ ip=([^ ]+).* parent_ip=([^ +]+).*/\1 \2/p' |
		between_leaves >ours
	assert test "$(wc -l <theirs)" -ge 12
	diff theirs ours
	echo "$(wc -l <ours) calls are the same"
}
