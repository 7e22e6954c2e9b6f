#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: deferred work may sleep, and unloading waits for it
# debug: yes
# timeout: 900

# shellcheck source=selftests/twins.sh
. "${0%/*}/../../twins.sh"

runs() {
	dmesg | count_matches 'the deferred work is done'
}

has_run() {
	(($(runs) >= $1))
}

check() {
	local before

	tell arm $defer
	log_on 1 count 6
	wait_until has_run 1
	assert_eq "$(counter "$twin.flight" cleared)" 6

	# The work sleeps for 300 ms before it prints.
	tell arm $defer
	log_on 1 count 6
	rmmod "evtrace_twin_$twin"
	assert_eq "$(runs)" 2 "runs when rmmod has returned"

	# Every CPU asks for it all the time, from every context.
	slow_load
	set_load 1
	for _ in 1 2 3; do
		modprobe "evtrace_twin_$twin"
		before=$(runs)
		tell arm $storm
		wait_until has_run $((before + 2))
		rmmod "evtrace_twin_$twin"
	done
}

each_twin check
