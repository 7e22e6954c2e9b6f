#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: record --to survives a collector that is absent, killed and restarted

# shellcheck source=selftests/cases/command/common.bash
. "${0%/*}/common.bash"

start_collector() {
	evtrace collect -o collected 2>log &
	collector=$!
	wait_until grep -q listening log
}

has_all() {
	[[ $(evtrace stats --json collected 2>/dev/null | jq '.count + .lost') == "$1" ]]
}

has_buffered_events() {
	evtrace show | grep test:count >/dev/null
}

modprobe evtrace subbuffer_size=16K
modprobe evtrace_test
evtrace record --to 127.0.0.1:7317 --backlog 64K 2>summary &
recorder=$!
log_on 0 count 50000
wait_while has_buffered_events
wait_until grep -q 'cannot send to .*refused' summary
start_collector
wait_until has_all 50001
lost=$(lost_in collected)
assert test "$lost" -gt 40000

kill -KILL $collector
assert_killed wait $collector
log_on 1 count 1000
start_collector
wait_until has_all 51001
stop_record
assert_match "$(<summary)" "recorded $((51001 - lost)) events, .* $lost lost \($lost transport\)"

# A second recording, this time through a pipe, continues the same trace.
kill $collector
wait $collector
log_on 1 count 7
evtrace record -o - -- echo noise | evtrace collect - -o collected
assert has_all 51008
assert_eq "$(lost_in collected)" "$lost"
assert_eq "$(find collected -name metadata | wc -l)" 1
assert_agree collected
