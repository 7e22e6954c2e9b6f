#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: record drains every CPU and the tail, sums up, and keeps traces private

# shellcheck source=selftests/cases/command/common.bash
. "${0%/*}/common.bash"

modprobe evtrace_test
start_record --channel minimal
assert_fails 'another program is consuming' evtrace record -o second -- true
assert_not test -e second
for ((cpu = 0; cpu < $(nproc); cpu++)); do
	log_on $cpu count $((1000 + cpu))
done
stop_record

for ((cpu = 0; cpu < $(nproc); cpu++)); do
	evtrace report trace --cpu $cpu -e test:count | sed 's/.*value=//' >values
	assert cmp values <(seq 0 $((999 + cpu)))
done
events=$(evtrace report trace | wc -l)
assert_match "$(<summary)" "^evtrace: recorded $events events, [0-9.]+ KiB, 0 lost, in trace$"
assert_eq "$(stat -c %a trace trace/metadata trace/cpu0 | xargs)" "700 600 600"
assert_eq "$(evtrace show)" "" "what is left in the channel"

assert_fails 'already holds a trace.*--force' evtrace record -o trace -- true
assert_status 127 evtrace record -o trace --force -- no-such-program 2>error
assert_match "$(<error)" 'cannot run'
assert_eq "$(evtrace report trace | wc -l)" "$events" "the trace that was there"
touch trace/notes
assert_fails 'notes.*no part of a trace' evtrace record -o trace --force -- true
rm trace/notes
log_on 0 count 3
evtrace record -o trace --force -- true
assert has_count 3 test:count
