#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: a CPU gets its buffer when it first comes online, and keeps it while it is off
# debug: yes

# shellcheck source=selftests/core.sh
. "${0%/*}/../../core.sh"

set_online() {
	echo "$2" >"/sys/devices/system/cpu/cpu$1/online"
}

set_online 2 0
start_core
assert_not test -e "$debugfs/minimal/cpu2"
set_online 2 1
log_on 2 count 3
set_online 2 0
copy_channel minimal trace
assert_eq "$(query trace 'map([.cpu, .fields.value])')" '[[2,0],[2,1],[2,2]]'
stop_core

start_core size=64K
start_reader live
echo 1 >"$test_parameters/load"
for _ in 1 2; do
	set_online 2 1
	set_online 1 0
	set_online 1 1
	set_online 2 0
done
echo 0 >"$test_parameters/load"
stop_reader
assert_eq "$(word task_cpus "$(evtrace-check-load live "$test_parameters/written")")" 4
