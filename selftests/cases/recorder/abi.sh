#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: the device checks every request, through the C header
# debug: yes

# shellcheck source=selftests/cases/recorder/common.bash
. "${0%/*}/common.bash"

modprobe evtrace_recorder
modprobe evtrace_test
gcc -O0 -Wall -Werror -I"$EVTRACE/include/uapi" -o abi "${0%/*}/abi.c"
./abi "$TEST/command"
assert_not has_recordings

exec {device}>/dev/evtrace
assert_fails 'in use' rmmod evtrace_recorder
exec {device}>&-
wait_until rmmod evtrace_recorder
