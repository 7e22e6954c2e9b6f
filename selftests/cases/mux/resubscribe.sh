#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: resubscribing under load neither loses nor doubles an event
# slow: yes
# timeout: 900

# shellcheck source=selftests/twins.sh
. "${0%/*}/../../twins.sh"

# Prints the identity of each event of the load in a channel.
identities() {
	copy_channel "$1" trace
	evtrace report --json trace |
		sed -n 's/.*"cpu":\([0-9]*\).*"level":\([0-9]*\),"sequence":\([0-9]*\).*/\1 \2 \3/p'
}

check() {
	local mode written

	slow_load
	set_load 1
	for _ in 1 2; do
		# This goes from each of the four modes to each other.
		for mode in 0 1 0 2 0 3 1 2 1 3 2 3; do
			tell mode $mode
		done
	done
	tell mode $always_log
	grows "$twin.log" written
	tell mode $ask_flight
	grows "$twin.flight" written

	# After an error the old answers hold, also for the types that came before it.
	written=$(counter "$twin.log" written)
	assert_fails 'out of domain' tell mode $refuse
	grows "$twin.flight" written
	set_load 0
	assert_eq "$(counter "$twin.log" written)" "$written"

	identities "$twin.flight" >seen
	identities "$twin.log" >>seen
	assert_eq "$(LC_ALL=C sort seen | uniq -d | head -3)" "" "events in both channels"
	assert_eq $(($(wc -l <seen) + $(counter "$twin.flight" overwritten) + $(counter "$twin.log" full))) \
		"$(load_total)" "events that were read, or lost for lack of room"
	echo "$(wc -l <seen) of $(load_total) events were read"
}

each_twin check
