#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: buffers that take most of the memory can be saved and shown, also under load

# shellcheck source=selftests/isolation/common.bash
. "${0%/*}/common.bash"

size=$(awk '/MemAvailable/ { print int($2 / 1024 * 0.7) }' /proc/meminfo)M
assert_fails 'as much memory again' evtrace start large -b "$size" --cpu 1 --snapshot-on test:count
evtrace start large -b "$size" --cpu 1 -e test:count,test:blob
log_on 1 count 10
evtrace snapshot large -o trace
assert has_count 10 test:count
assert_eq "$(evtrace show --channel large | count_matches test:count)" 10

# `show` takes 70 MB through a temporary file, here on the host's disk.
log_on 1 blob "$(printf '200000 %.0s' {1..350})"
log_on 1 count 1
mkdir -p "$EVTRACE/out/tmp"
TMPDIR=$EVTRACE/out/tmp /usr/bin/time -o peak -f %M evtrace show --channel large -e test:count >shown
assert_eq "$(wc -l <shown)" 11
assert test "$(<peak)" -lt 60000
assert_fails 'cannot write to "/missing"; set TMPDIR' env TMPDIR=/missing evtrace show --channel large
evtrace destroy large

# This is read from the ring buffers while their writers run.
evtrace start load -b 9M -e test:fixed,test:sized
echo 1 >"$test_parameters/load"
wait_until load_reached 100
evtrace snapshot load -o loaded
echo 0 >"$test_parameters/load"
evtrace-check-load loaded
