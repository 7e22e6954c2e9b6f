#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: the counters of packets, events and losses wrap, and every event is accounted for

# shellcheck source=selftests/core.sh
. "${0%/*}/../../core.sh"

# 2^64 - 3, so that the narrower counters within the ring wrap as well.
first=18446744073709551613

for mode in discard overwrite; do
	start_core mode=$mode size=16K first_count=$first
	assert_match "$(<"$debugfs/minimal/stats")" "^cpu=1 .* full=$first "
	log_on 1 count 5000
	log_on 1 blob 5000 5000 5000 5000
	evtrace record -o $mode -- true 2>summary
	assert_match "$(<"$debugfs/minimal/stats")" "^cpu=1 .* oversize=1 "

	read -r read lost < <(query $mode '"\(map(select(.event)) | length) \(map(.lost // 0) | add)"' | tr -d '"')
	assert test "$read" -gt 900 -a $((read + lost)) -eq 5004
	assert_eq "$(query $mode 'map(.fields.value | values) | . == [range(first; last + 1)]')" true
	assert_match "$(<summary)" "recorded $read events, .* $lost lost"
	assert_eq "$(evtrace stats $mode --json | jq -c '[.count, .lost]')" "[$read,$lost]"
	stop_core
done
