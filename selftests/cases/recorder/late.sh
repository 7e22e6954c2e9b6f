#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: filters fit events that are declared later and share a name, or say that they do not

# shellcheck source=selftests/cases/recorder/common.bash
. "${0%/*}/common.bash"

evtrace start early --allow-unknown -e test:count -f 'value == 3'
modprobe evtrace_test
evtrace start known -e test:count -f 'value > 7'
modprobe evtrace_test_twin
log count 10

assert_eq "$(held early .fields)" '{"twin":3,"value":3} {"value":3}'
assert_eq "$(held known)" "8 9 8 9"
assert status_is known '.misfits == [{event: "test:count", field: "value"}]'
assert_match "$(evtrace status early)" 'value. does not apply to test:count'
assert_dmesg 'known: .* value does not apply to test:count'

rmmod evtrace_test
modprobe evtrace_test
log count 4
assert_eq "$(held early)" "3 3 3" "after reloading the module"
