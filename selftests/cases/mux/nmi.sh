#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: a mux stops, starts and freezes channels, and defers work, from an NMI
# timeout: 900
# kernels: stock debug rt llvm

# shellcheck source=selftests/twins.sh
. "${0%/*}/../../twins.sh"

# in_nmi ACTION
in_nmi() {
	tell arm "$1"
	wait_until is fired_in_nmi $((++fired))
}

check() {
	local flight=$twin.flight totals file fd
	local -A consumers

	fired=0
	slow_load
	set_load 1
	in_nmi $stop
	assert is stopped 1
	grows "$flight" stopped
	assert_eq "$(counter minimal stopped)" 0 "another mux's channel"

	in_nmi $start
	assert is stopped 0
	in_nmi $freeze
	assert is stopped 1
	grows minimal stopped
	assert_eq "$(counter "$twin.log" stopped)" 0 "a channel that discards"

	in_nmi $start
	# Only a consumer that is attached during a clear is told of it.
	for file in "$debugfs/$flight"/cpu*; do
		exec {fd}<"$file"
		consumers[${file##*/}]=$fd
	done
	in_nmi $defer
	wait_until exceeds "$flight" cleared 0
	set_load 0
	rm -rf trace && mkdir trace
	for file in "${!consumers[@]}"; do
		fd=${consumers[$file]}
		cat <&"$fd" >"trace/$file"
		exec {fd}<&-
	done
	cp "$debugfs/$flight/metadata" trace
	totals=$(evtrace-check-load trace "$test_parameters/written")
	assert test "$(word lost "$totals")" -gt 0
}

each_twin check
