#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: an allocation that fails gives ENOMEM, and leaves all in working order
# debug: yes
# kernels: debug
# timeout: 3000

# shellcheck source=selftests/core.sh
. "${0%/*}/../../core.sh"

step=$((EVTRACE_SLOW ? 1 : 29))
gcc -O0 -Wall -Werror -o fail-each "${0%/*}/fail-each.c"

# Only allocations on behalf of a module count: KASLR may put the kernel anywhere below these addresses.
# The final scan by kmemleak finds any leak.
for kind in /sys/kernel/debug/{failslab,fail_page_alloc}; do
	echo 0 >"$kind/verbose"
	echo N >"$kind/ignore-gfp-wait"
	echo 0xffffffffc0000000 >"$kind/require-start"
	echo 0xfffffffffeffffff >"$kind/require-end"
done
echo 0 >/sys/kernel/debug/fail_page_alloc/min-order
echo 1 >/sys/kernel/debug/fail_usercopy/require-end

# survives STEP ARGUMENT...
survives() {
	local refusals

	refusals=$(./fail-each "$@")
	echo "${*:2}: $refusals refusals"
	total=$((total + refusals))
}

load() {
	survives "$step" load "$(modinfo -n "$1")" "$1" "${2:-}"
}

total=0
echo 0 >/sys/devices/system/cpu/cpu1/online
load evtrace size=8K
load evtrace_test
survives "$step" write /sys/devices/system/cpu/cpu1/online
load evtrace_test_mux
load evtrace_counter
load evtrace_recorder
assert test "$(evtrace-torture starve)" -ge 20
for file in events minimal/{cpu1,stats,metadata,snapshot}; do
	survives 1 read "$debugfs/$file"
done
# The allocator retries after some faults, and their numbers drift, so only the sum is certain.
assert test $total -ge 8

cat "$debugfs"/minimal/cpu* >/dev/null
log_on 1 count 2
for channel in minimal one; do
	copy_channel $channel trace
	assert_eq "$(query trace 'map(.fields.value)')" '[0,1]' $channel
done
