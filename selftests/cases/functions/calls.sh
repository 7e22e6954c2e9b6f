#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: each recording gets the calls of its own functions, and they are those that ftrace sees

# shellcheck source=selftests/cases/functions/common.bash
. "${0%/*}/common.bash"

modprobe evtrace_test_calls
in_instance

evtrace start wide --function 'vfs_*, traced_*' --pid $$
evtrace start narrow --function ':mod:evtrace-test-calls,!run,!*_outer' --exclude-function '*_slow'
evtrace start none -e 'ftrace:kernel_stack,*:function'
drive calls tree 0
assert_eq "$(called narrow)" 'traced_middle traced_leaf traced_leaf'
assert_eq "$(called none)" ''
assert_match "$(called wide)" "vfs_write $TREE"

# The context is that of the call, whether a function has one callback or, as here, two.
assert_eq "$(held narrow .preempt_depth)" '0 0 1'
compare_calls wide 'vfs_* traced_*'
evtrace clear narrow
drive calls tree 0
assert_eq "$(held narrow .preempt_depth)" '0 0 1'

assert_fails 'in use' rmmod evtrace_sources
evtrace stop narrow
assert_eq "$(count_matches traced_ $tracefs/enabled_functions)" 0 "functions that are still patched"
