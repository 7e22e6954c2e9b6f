#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: record shows progress on a terminal, and only there

# shellcheck source=selftests/cases/command/common.bash
. "${0%/*}/common.bash"

modprobe evtrace_test
log_on 0 count 41
mkfifo keys
TERM=xterm script -qfec 'stty cols 100 rows 25; exec evtrace record -o shown' screen <keys >/dev/null &
terminal=$!
exec 3>keys
wait_until grep -qs 'recording 42 events, .* 0 lost; Ctrl-C stops' screen
printf '\003' >&3
wait $terminal
assert grep -q 'recorded 42 events' screen

start_record --channel minimal
log_on 0 count 1
wait_until has_count 1 test:count
stop_record
assert_eq "$(wc -l <summary)" 1
assert_not grep -q recording summary
