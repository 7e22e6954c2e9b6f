#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: --max-size bounds the disk, and each piece opens by itself

# shellcheck source=selftests/cases/command/common.bash
. "${0%/*}/common.bash"

modprobe evtrace size=2M subbuffer_size=4K
modprobe evtrace_test
log_on 0 count 20000
log_on 1 count 1000
evtrace record -o trace --max-size 256K -- true 2>summary
assert test "$(du -sk trace | cut -f1)" -le 256
assert_not test -e trace/000001

kept=0
for piece in trace/*; do
	events=$(count_of test:count "$piece")
	assert_eq "$(babeltrace2 "$piece" 2>&1 | wc -l)" "$events" "babeltrace2's lines for $piece"
	kept=$((kept + events))
done
assert test $kept -gt 2000
assert has_count $kept test:count
assert_eq "$(lost_in trace)" 0
assert_eq "$(babeltrace2 trace 2>&1 | wc -l)" $kept "babeltrace2's lines for all pieces"
assert_match "$(<summary)" "deleted the oldest $((21001 - kept)) events"
