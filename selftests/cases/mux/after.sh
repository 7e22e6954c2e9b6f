#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: after runs once the event is in the channels of every mux, later ones included

# shellcheck source=selftests/twins.sh
. "${0%/*}/../../twins.sh"

check() {
	local channel

	modprobe evtrace_test_mux
	tell arm $freeze
	log_on 1 count 10
	for channel in minimal "$twin.flight" one; do
		assert_eq "$(counter "$channel" stopped)" $((1 + 4)) "$channel's flag and losses"
		assert_eq "$(values "$channel")" '[0,1,2,3,4,5]' "$channel"
	done
	assert_eq "$(values "$twin.small")" '[0,1,2,3,4,5,6,7,8,9]' "a channel that discards"

	# The event that starts a channel has come too early for it.
	tell arm $start
	log_on 1 count 8
	assert_eq "$(values "$twin.flight")" '[6,7]'
	assert_eq "$(values minimal)" '[]'
	rmmod evtrace_test_mux
}

each_twin check
