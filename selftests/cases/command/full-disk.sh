#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: on a full disk record stops with an error, leaves a valid trace and drops nothing

# shellcheck source=selftests/cases/command/common.bash
. "${0%/*}/common.bash"

mkdir disk
mount -t tmpfs -o size=100K none disk
defer umount "$PWD/disk"
modprobe evtrace subbuffer_size=32K
modprobe evtrace_test
log_on 0 count 20000
assert_fails 'recording stopped: .*cpu0.*No space left' evtrace record -o disk/trace

evtrace report disk/trace >/dev/null 2>warnings
assert_eq "$(<warnings)" ""
kept=$(count_of test:count disk/trace)
assert test "$kept" -gt 2000
assert_eq "$(babeltrace2 disk/trace | grep -c test:count)" "$kept"
evtrace record -o rest -- true
assert has_count $((20000 - kept)) test:count rest

# Repair needs no room.
truncate -s -5000 disk/trace/cpu0
assert_fails 'No space left' cp /dev/zero disk/ballast
kept=$(count_of test:count disk/trace)
evtrace repair disk/trace
assert_eq "$(babeltrace2 disk/trace | grep -c test:count)" "$kept"
