#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: a lone event of an idle or nohz_full CPU reaches the disk without any interrupt there

# shellcheck source=selftests/isolation/common.bash
. "${0%/*}/common.bash"

# Prints how many function-call and irq_work interrupts CPUs 2 and 3 have had.
count_interrupts() {
	awk '$1 == "CAL:" || $1 == "IWI:" { printf "%s %d %d ", $1, $4, $5 }' /proc/interrupts
}

assert_eq "$(</sys/devices/system/cpu/nohz_full)" 3
start_record --entries -e test:count
log_on 0 count 1
wait_until has_count 1 test:count
kill -STOP "$recorder"
log_on 2 count 1
log_on 3 count 1
sleep 1
before=$(count_interrupts)
assert_match "$before" 'IWI: [0-9]+ [0-9]+ CAL: '

kill -CONT "$recorder"
sleep 3
after=$(count_interrupts)
[[ $after == "$before" ]] || evtrace report trace --cpu 2,3 --tail 40
assert_eq "$after" "$before" "the interrupts"
wait_until has_count 3 test:count

# The rest of each open packet follows the part that was saved.
log_on 2 count 20000
stop_record
assert has_count 20003 test:count
assert_eq "$(lost_in trace)" 0
assert_eq "$(babeltrace2 trace 2>warnings | grep -c test:count)" 20003
assert_eq "$(<warnings)" "" "babeltrace2's warnings"
