#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: full buffers keep the first or the last events, and count the others

# shellcheck source=selftests/cases/recorder/common.bash
. "${0%/*}/common.bash"

modprobe evtrace_test
on_cpu 0
# shellcheck disable=SC2016
ends='map(select(.event).fields.value) as $kept
	| "\($kept[0] == 0) \($kept[-1] == 9999) \(($kept | length) + (map(.lost // 0) | add))"'

for mode in overwrite:"false true" stop-when-full:"true false"; do
	options=(-e test:count --no-messages -b 16K --mode "${mode%:*}")
	evtrace start kept "${options[@]}"
	evtrace record "${options[@]}" -o recorded --force -- \
		sh -c "echo count 10000 >$TEST/command; sleep 1"
	evtrace snapshot kept -o snapshot --force
	evtrace destroy kept
	for trace in recorded snapshot; do
		assert_eq "$(evtrace report --json $trace | jq -rs "$ends")" "${mode#*:} 10000" \
			"${mode%:*}, $trace"
	done
done
