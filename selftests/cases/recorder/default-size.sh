#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: record's default buffer size goes by the online CPUs, not by its own affinity

# shellcheck source=selftests/cases/recorder/common.bash
. "${0%/*}/common.bash"

get_default_size() {
	taskset -c 0 evtrace record -e evtrace:mark -o trace --force -- evtrace status --json | jq .size
}

assert_eq "$(get_default_size)" $((8 << 20))
echo 0-255 >online
mount --bind online /sys/devices/system/cpu/online
defer umount /sys/devices/system/cpu/online
assert_eq "$(get_default_size)" $((2 << 20))
