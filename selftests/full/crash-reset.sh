#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: after a reset, with no hook run, every event that was logged is there

# shellcheck source=selftests/crash.sh
. "${0%/*}/../crash.sh"

host() {
	boots "under_load flushed hang look" "$(generate_arguments 8M)" --cpus 4
}

check() {
	recover trace
	assert_not grep warning trace.log
	assert_match "$(<trace.log)" "ended by: a reset or a hang"
	assert_match "$(compare trace)" "^read=$1 missing=0$"
}

under_load() {
	start_recording flight -b 128K
	start_load
	die qemu-monitor system_reset
}

flushed() {
	check '[0-9]{5}'
	assert_eq "$(jq -s 'map(.cpu) | unique' -c trace.json)" "[0,1,2,3]"
	unload_modules
	modprobe evtrace clock=cycles
	modprobe evtrace_test_crash
	assert_eq "$(</sys/module/evtrace/parameters/clock)" cycles
	start_recording flight -b 128K --flush-each-event
	start_load
	die qemu-monitor system_reset
}

hang() {
	check '[0-9]{5}'
	start_recording flight
	qemu-monitor --after hanging system_reset
	die on 2 hang
}

look() {
	check 1000
	assert_eq "$(jq -sc 'map(.irqs_off) | unique' trace.json)" "[true]"
}

crash_test "$@"
