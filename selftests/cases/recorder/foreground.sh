#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: record passes on the status, takes messages and marks, and leaves nothing on

# shellcheck source=selftests/cases/recorder/common.bash
. "${0%/*}/common.bash"

modprobe evtrace_test
status=0
evtrace record -e test:count -o trace -- sh -c "
	evtrace mark two words
	echo 'test: a message' >/dev/kmsg
	echo count 1 >$TEST/command
	echo by hand >/dev/evtrace
	exit 7" || status=$?
assert_eq $status 7
assert_match "$(MESSAGES=true saved trace '.fields[]')" 'two words .*test: a message.* 0 .*by hand'
evtrace record -e test:count --no-messages -o quiet -- sh -c "echo 'test: more' >/dev/kmsg"
assert_eq "$(MESSAGES=true saved quiet .event)" ""

# The command outlives the recorder, and must not keep the recording alive.
evtrace record -e test:routed -o killed -- sleep 1000 &
recorder=$!
wait_until test -s killed/metadata
assert status_is "record-$recorder" ".owner == $recorder"
kill -KILL $recorder
wait_while has_recordings
assert routed_is_off

# A recording that is destroyed under its reader is still saved.
evtrace record -e test:count -o destroyed &
recorder=$!
wait_until test -s destroyed/metadata
log count 3
evtrace destroy "record-$recorder"
wait $recorder
assert_eq "$(saved destroyed)" "0 1 2"
