#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: globs apply to modules that come later, and not to one that takes the place of another
# slow: yes

# shellcheck source=selftests/cases/functions/common.bash
. "${0%/*}/common.bash"

evtrace start late --allow-unknown --function 'traced_*' --graph 'traced_*' --exclude-function '*_leaf'
for module in calls other_calls calls; do
	modprobe evtrace_test_$module
	drive $module tree 0
	rmmod evtrace_test_$module
done

calls='traced_outer traced_middle traced_slow'
assert_eq "$(called late)" "$calls $calls"
returns='traced_middle traced_slow traced_outer'
assert_eq "$(held late "select(.fields.duration_ns) | .fields.func | $FUNCTION")" "$returns $returns"
