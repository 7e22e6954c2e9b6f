#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: without reserved RAM, or with a wrong region, the error names the cure
# debug: yes

# shellcheck source=selftests/lib.sh
. "${0%/*}/../../lib.sh"

refused() {
	assert_not modprobe evtrace "region=$1"
	assert_dmesg "region=\"$1\": $2"
}

read -r ram < <(sed -n 's/-.* : System RAM$//p' /proc/iomem | tail -n1)
refused "4K@0x$ram" "the kernel or a driver uses this memory"
refused elsewhere "neither reserve_mem= nor the device tree"
refused 1M@home "write it as in"

assert_fails "No such device" modprobe evtrace_test_persistent
assert_fails "no trace found: .*evtrace generate cmdline" evtrace recover -o trace
assert_not test -e trace
