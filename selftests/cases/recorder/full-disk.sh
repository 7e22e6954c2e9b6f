#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: on a full disk, the events that go with record's own buffers are counted as lost

# shellcheck source=selftests/cases/recorder/common.bash
. "${0%/*}/common.bash"

modprobe evtrace_test
mkdir disk
mount -t tmpfs -o size=600K none disk
defer umount "$PWD/disk"
assert_status 1 evtrace record -e test:count --no-messages -o disk/trace -- \
	sh -c "kill -STOP \$PPID; echo count 100000 >$TEST/command; kill -CONT \$PPID" 2>summary

read -r saved lost < <(evtrace stats --json disk/trace | jq -r '"\(.events[0].count) \(.lost)"')
assert test "$saved" -gt 0
assert_eq $((saved + lost)) 100000 "the events that the trace accounts for"
assert_match "$(<summary)" "recorded $saved events, .*, $lost lost \($lost transport\)"
