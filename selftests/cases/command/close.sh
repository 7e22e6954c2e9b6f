#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: record drains the tail and ends when its channel closes

# shellcheck source=selftests/cases/command/common.bash
. "${0%/*}/common.bash"

modprobe evtrace_test
modprobe evtrace_test_mux
start_record --channel one
# Stopped, it can get the events only from the closed channel.
kill -STOP "$recorder"
log_on 0 count 10
log_on 1 count 20
rmmod evtrace_test_mux
kill -CONT "$recorder"
wait "$recorder"
assert has_count 30 test:count
assert_match "$(<summary)" 'recorded 30 events'
