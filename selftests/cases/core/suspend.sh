#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: times are right before and after a suspend, with both clocks
# kernels: stock debug rt llvm

# shellcheck source=selftests/core.sh
. "${0%/*}/../../core.sh"

# The kernel stops its CPUs and its clocks, waits instead of calling the firmware, and resumes.
modprobe evtrace_test_suspend
echo deep >/sys/power/mem_sleep

for clock in monotonic cycles; do
	start_core clock=$clock
	echo 1 >"$test_parameters/keep_devices"
	evtrace start load -e test:fixed,test:sized -e 'power:suspend_resume' -b 256K
	for _ in 1 2; do
		log_on 0 gaps 100000000
		echo mem >/sys/power/state
		log_on 0 gaps 100000000
	done
	copy_channel minimal trace
	assert_timely trace 8

	echo 1 >"$test_parameters/load"
	echo mem >/sys/power/state
	echo 0 >"$test_parameters/load"
	evtrace snapshot load -o $clock
	evtrace-check-load $clock
	rmmod evtrace_recorder evtrace_sources
	stop_core
done
assert_eq "$(</sys/module/evtrace_test_suspend/parameters/is_entered)" Y
