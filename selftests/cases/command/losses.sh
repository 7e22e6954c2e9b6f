#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: the summary, report and babeltrace2 count the same losses, where they happened

# shellcheck source=selftests/cases/command/common.bash
. "${0%/*}/common.bash"

for mode in discard overwrite; do
	modprobe evtrace size=64K mode=$mode
	modprobe evtrace_test
	evtrace record -o start --force -- true
	log_on 1 count 50000
	evtrace record -o $mode -- true 2>summary

	kept=$(count_of test:count $mode)
	lost=$((50000 - kept))
	assert test "$kept" -gt 1000 -a $lost -gt 1000
	assert_eq "$(lost_in $mode)" $lost
	assert_match "$(babeltrace2 $mode 2>&1 >/dev/null)" "discarded $lost events"
	evtrace report $mode >lines
	if [[ $mode == discard ]]; then
		assert_match "$(<summary)" "$kept events, .* $lost lost \($lost full\)"
		assert_match "$(tail -n1 lines)" "\[001\] .* LOST $lost EVENTS"
	else
		assert_match "$(<summary)" "$kept events, .* $lost lost \($lost overwritten\)"
		assert_match "$(head -n1 lines)" "\[001\] .* LOST $lost EVENTS"
	fi
	rmmod evtrace_test evtrace
done
