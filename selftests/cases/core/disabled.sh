#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: an event that no mux wants has no id, and its arguments are not evaluated

# shellcheck source=selftests/core.sh
. "${0%/*}/../../core.sh"

start_core minimal=0
assert_not test -e "$debugfs/minimal"
assert_match "$(<"$debugfs/events")" '"id":0,"name":"test:routed"'

log_on 0 routed 1
modprobe evtrace_test_mux
log_on 0 routed 1
rmmod evtrace_test_mux
log_on 0 routed 1
modprobe evtrace_test_mux
log_on 0 routed 1
copy_channel zero trace
assert_eq "$(query trace 'map(.fields.evaluations)')" '[1]' "earlier evaluations"
assert_not grep -q test:types trace/metadata
