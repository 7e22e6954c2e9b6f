#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: errors name their cause and its cure

# shellcheck source=selftests/cases/command/common.bash
. "${0%/*}/common.bash"

cp "$(command -v evtrace)" evtrace
# The toolchain's libraries may lie in root's home.
LD_TRACE_LOADED_OBJECTS=1 ./evtrace | grep -o '/[^ ]*' | xargs cp -t .
chmod 755 .
as_nobody=(env LD_LIBRARY_PATH="$PWD" setpriv --reuid 65534 --regid 65534 --clear-groups)
assert_fails 'only root.*sudo' "${as_nobody[@]}" ./evtrace show
assert_fails 'debugfs is not mounted.*mount -t debugfs' \
	unshare -m sh -c 'umount -l /sys/kernel/debug; evtrace show'
assert_fails 'module evtrace is not loaded.*insmod' env PATH=/none ./evtrace show

evtrace record -o trace -- true
assert_fails 'only root.*sudo' "${as_nobody[@]}" ./evtrace record -o /tmp/never
assert_fails 'private.*sudo' "${as_nobody[@]}" ./evtrace report trace
assert_fails 'max-size must be at least' evtrace record -o small --max-size 100K
assert_fails 'HOST:PORT' evtrace record --to localhost

rmmod evtrace
modprobe evtrace minimal=0
assert_fails 'no channel .minimal.*minimal=0' evtrace record -o none
