#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: a live trace refuses other writers, and a snapshot has the wall time and tolerates a full disk

# shellcheck source=selftests/cases/command/common.bash
. "${0%/*}/common.bash"

modprobe evtrace minimal=0
modprobe evtrace_test
evtrace start flight --no-messages -e test:count --stack --snapshot-on test:routed
defer evtrace destroy flight

start_record --no-messages -e test:count
log_on 0 count 10
refusal='another .evtrace record. is writing to'
assert_fails "$refusal" evtrace record -e test:count -o trace --force -- true
assert_fails "$refusal" evtrace snapshot flight -o trace --force
assert_fails "$refusal" evtrace watch flight -o trace/snapshots
log_on 0 count 10
stop_record
assert_eq "$(evtrace report -e test:count trace 2>warnings | wc -l)" 20
assert_eq "$(<warnings)" ""
mkdir copy
cp -r trace/* copy
assert_match "$(evtrace stats copy 2>&1)" 'warning: .*copy/.evtrace/manifest" is missing'

# The packet that gets the last event was opened before the step.
date -s '+1 hour' >/dev/null
defer date -s '-1 hour'
earliest=$(date +%s)
log_on 0 count 1
latest=$(date +%s)

# The symbol tables have more than 1 MB.
mkdir disk
mount -t tmpfs -o size=400K none disk
defer umount "$PWD/disk"
evtrace snapshot flight -o disk/snapshot 2>warnings
assert_match "$(<warnings)" 'warning: symbol tables are omitted: .*No space left'
assert_match "$(<disk/snapshot/.evtrace/symbols)" '^kernel '
assert has_count 21 test:count disk/snapshot

time=$(babeltrace2 --clock-seconds disk/snapshot | awk -F. '/test:count/ { time = substr($1, 2) } END { print time }')
assert test "$time" -ge "$earliest"
assert test "$time" -le "$latest"
