#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: a mux counts by CPU, takes snapshots and clears one CPU or all
# timeout: 900

# shellcheck source=selftests/twins.sh
. "${0%/*}/../../twins.sh"

# Prints the values in a snapshot that the mux takes.
snapshot() {
	local cpu

	rm -rf copy
	mkdir copy
	cp "$debugfs/$twin.flight/metadata" copy
	for cpu in 0 1; do
		tell snapshot $cpu >copy/cpu$cpu
	done
	query copy 'map(select(.event) | "\(.cpu):\(.fields.value)") | join(" ")'
}

check() {
	log_on 0 count 2
	log_on 1 count 3
	assert_match "$(tell status 0)" '^counted=5 here=2 '
	assert_match "$(tell status 1)" '^counted=5 here=3 '
	assert_match "$(tell status 100000)" '^counted=5 here=0 '

	assert_eq "$(snapshot)" '"0:0 0:1 1:0 1:1 1:2"'
	assert_eq "$(snapshot)" '"0:0 0:1 1:0 1:1 1:2"' "a second snapshot"
	assert_fails 'No such device' tell snapshot 100000

	tell clear 1
	log_on 1 count 1
	assert_eq "$(snapshot)" '"0:0 0:1 1:0"'
	assert_eq "$(counter "$twin.flight" cleared)" 3
	assert_fails 'No such device' tell clear 100000
	tell clear -1
	assert_eq "$(snapshot)" '""'
	assert_eq "$(values "$twin.small")" '[0,1,2,0]' "another channel"

	word max_payload "$(tell status 0)" >>limits
}

each_twin check
assert_eq "$(sort -u limits | wc -l)" 1 "different limits"
