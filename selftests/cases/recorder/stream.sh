#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: stream prints every event once and in order, and a reader does not feed itself

# shellcheck source=selftests/cases/recorder/common.bash
. "${0%/*}/common.bash"

modprobe evtrace_test
echo 20000 >"$TEST/period_us"
echo 20000 >"$TEST/pause_us"
evtrace stream --json -e 'test:fixed,test:sized' --no-messages -- \
	sh -c "echo 1 >$TEST/load; sleep 3; echo 0 >$TEST/load" >events
written=$(awk '{ sum += $3 } END { print sum }' "$TEST/written")
assert test "$written" -gt 0
assert_eq "$(jq -s 'map(.lost // 1) | add' events)" "$written" "events printed or reported lost"
assert jq -es 'group_by(.cpu) | all(map(.time_ns) | . == sort)' events

evtrace stream --json -e 'raw_syscalls:*' -e evtrace:mark >events &
reader=$!
wait_until eval 'evtrace mark live; grep -q live events'
kill -INT $reader
wait $reader
assert_match "$(values .comm <events)" bash
assert_eq "$(values "select(.tid == $reader).event" <events)" ""

# The end of the pipe ends the recording.
yes >/dev/null &
evtrace stream -e 'raw_syscalls:*' 2>/dev/null | head -1
assert_not has_recordings
