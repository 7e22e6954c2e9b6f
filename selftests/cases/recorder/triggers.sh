#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: triggers start and stop a recording, with their event in the trace

# shellcheck source=selftests/cases/recorder/common.bash
. "${0%/*}/common.bash"

modprobe evtrace_test
on_cpu 0
evtrace start window -e test:count,test:routed \
	--start-on 'test:count if value == 3' --stop-on 'test:count if value == 6'
evtrace start nth -e test:count --stop-on 'test:count if value & 1' --nth 2 --after 2
evtrace start delayed -e test:count --start-on 'test:count if value > 0' --nth 3 --after 4
evtrace start other -e test:count -f 'value > 7' --stop-on 'test:blob' --after 1
evtrace start elsewhere --cpu 1 --stop-on test:count
evtrace start full -e test:count -b 8K --mode stop-when-full --stop-on 'test:count if value == 5000'
assert status_is window '.state == "waiting"'

log count 10
log blob 8
log count 10
assert_eq "$(held window)" "3 4 5 6"
assert_eq "$(held nth)" "0 1 2 3 4 5"
assert_eq "$(held delayed)" "3 8 9 0 1 2 3 4 5 6 7 8 9"
assert_eq "$(held other '(.fields.value // .event)')" "8 9 test:blob 8"
assert status_is window '.state == "stopped" and (.triggers | map(.fired)) == [1, 1]'
assert status_is elsewhere '.state == "running"'
wait_until routed_is_off

evtrace clear window
evtrace start window
log count 10000
assert_eq "$(held window)" "3 4 5 6" "after starting again"
assert status_is full '.state == "stopped" and .lost.full > 0'

# Without a command, the trigger ends `record`.
evtrace record -e test:count --mode overwrite -b 8K --stop-on 'test:count if value == 7000' -o last &
wait_until test -d last
wait_until status_is "record-$!" .
log count 10000
wait $!
assert_match "$(saved last)" ' 6999 7000$'
