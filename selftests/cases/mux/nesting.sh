#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: a mux that logs from inside route is bounded, and the excess is counted

# shellcheck source=selftests/twins.sh
. "${0%/*}/../../twins.sh"

check() {
	local channel

	# Each call of route logs twice, so 2, 4, 8 and 16 events follow at the depths 1 to 4.
	log_on 1 routed 0
	log_on 1 count 1
	for channel in "$twin.flight" minimal; do
		assert_eq "$(counter "$channel" nesting)" 16 "$channel's losses"
		copy_channel "$channel" trace
		assert_eq "$(query trace 'map(.fields.depth | values) | group_by(.) | map(length)')" '[2,4,8]'
		assert_eq "$(query trace 'map(.lost) | add')" 16 "losses in the trace"
		assert_eq "$(query trace 'map(.event | values | select(startswith("test:")))')" \
			'["test:routed","test:count"]'
	done
}

each_twin check
