#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: clock=cycles leaves a TSC that the kernel marks as unstable, and times stay correct
#
# The mark lasts until the guest stops, so this case comes last.

# shellcheck source=selftests/core.sh
. "${0%/*}/../core.sh"

has_switched() {
	[[ $(dmesg) == *'it now follows CLOCK_MONOTONIC'* ]]
}

start_core clock=cycles
modprobe evtrace_test_hardware
log_on 0 gaps 100000000
echo 1 >/sys/module/evtrace_test_hardware/parameters/mark_tsc_unstable
wait_until has_switched
log_on 0 gaps 100000000
copy_channel minimal trace
assert_timely trace 4
