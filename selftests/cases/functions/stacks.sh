#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: events that pass their filter get the stack that ftrace records, without the tracer's frames
# slow: yes

# shellcheck source=selftests/cases/functions/common.bash
. "${0%/*}/common.bash"

stacks() {
	held "$1" "select(.event == \"ftrace:kernel_stack\") | .fields.caller | map($FUNCTION) | join(\",\")"
}

# Prints ftrace's only stack, from the function $1 on.
their_stack() {
	sed -En 's/^ => ([^ ]+).*/\1/p' "$ftrace/trace" | sed -n "/^$1\$/,\$p" | paste -sd,
}

modprobe evtrace_test_calls
in_instance
trap : USR1 USR2
signal=$(kill -l USR1)

evtrace start with -e signal:signal_generate -f "sig == $signal" --stack \
	-e signal:signal_generate -f "sig == $(kill -l USR2)"
evtrace start without -e signal:signal_generate -f "sig == $signal"
echo "sig == $signal" >"$ftrace/events/signal/signal_generate/filter"
echo 1 | tee "$ftrace"/{events/signal/signal_generate/enable,options/stacktrace,tracing_on}
kill -USR2 $$
kill -USR1 $$
echo 0 | tee "$ftrace"/{events/signal/signal_generate/enable,options/stacktrace}

assert_eq "$(held with .event)" 'signal:signal_generate signal:signal_generate ftrace:kernel_stack'
assert_eq "$(held without .event)" 'signal:signal_generate'
ours=$(stacks with)
assert_match "$ours" '^(__traceiter_signal_generate,)?_*send_signal_locked,.*sys_kill,'
assert_eq "$ours" "$(their_stack "${ours%%,*}")"
assert_match "$(evtrace show --channel with -e signal:signal_generate)" '^ => \w*sys_kill\+0x'

# It is selected with its own event, and no other.
assert_not grep kernel_stack <(evtrace show --channel with -e signal_generate -f "sig != $signal")

# That of a call begins with its function.
evtrace start calls --function traced_slow --stack
echo traced_slow >"$ftrace/set_ftrace_filter"
echo function >"$ftrace/current_tracer"
echo 1 >"$ftrace/options/func_stack_trace"
drive calls tree 0
echo 0 >"$ftrace/options/func_stack_trace"
assert_match "$(stacks calls)" '^traced_slow,traced_outer,run,.*vfs_write'
assert_eq "$(stacks calls)" "$(their_stack traced_slow)"
