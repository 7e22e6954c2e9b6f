#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: globs that choose no function are refused with the reason, and leave nothing behind
# slow: yes

# shellcheck source=selftests/cases/functions/common.bash
. "${0%/*}/common.bash"

assert_fails 'matches .vfs_raed.; did you mean .vfs_read.' evtrace start x --function vfs_write,vfs_raed
assert_fails 'matches .nonesuch\*..*--allow-unknown' evtrace start x --graph 'nonesuch*'
assert_fails 'exclude every function' evtrace start x --function 'vfs_read,!vfs_*'
assert_fails 'needs --function or --graph' evtrace start x -e sched --exclude-function 'vfs_*'
assert_fails '8192 bytes' evtrace start x --function "$(printf 'vfs_read,%.0s' {1..1000})"

assert_not has_recordings
rmmod evtrace_sources

assert_not modprobe evtrace_sources functions=vfs_raed
assert_dmesg '"vfs_raed" matches no function'
assert_not modprobe evtrace_sources threads=0
assert_dmesg 'threads=0: it must be from 1'
