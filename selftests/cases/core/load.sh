#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: events from every context on every CPU are read intact or counted, with a live reader
# debug: yes

# shellcheck source=selftests/core.sh
. "${0%/*}/../../core.sh"

# record_load LOSSY [PARAMETER...]: a LOSSY run stalls the reader for a while.
record_load() {
	local lossy=$1 totals level
	shift

	start_core "$@"
	start_reader trace
	echo 1 >"$test_parameters/load"
	wait_until load_reached 60
	if $lossy; then
		kill -STOP "$reader"
		wait_until has_lost
		kill -CONT "$reader"
	fi
	wait_until load_reached 240
	echo 0 >"$test_parameters/load"
	stop_reader

	totals=$(evtrace-check-load trace "$test_parameters/written")
	echo "$*: $totals"
	for level in task softirq hardirq; do
		assert_eq "$(word "${level}_cpus" "$totals")" "$(nproc)" "CPUs with $level events"
	done
	[[ $(uname -m) != x86_64 ]] || assert_eq "$(word nmi_cpus "$totals")" "$(nproc)" "CPUs with NMIs"
	if $lossy; then
		assert test "$(word lost "$totals")" -gt 0
	fi
	assert_eq "$(word lost "$totals")" \
		$(($(counter minimal full) + $(counter minimal overwritten))) "losses in stats"
	assert_eq "$(counter minimal written)" \
		$(($(counter minimal read) + $(word lost "$totals"))) "written in stats"
	stop_core
}

has_lost() {
	(($(counter minimal full) + $(counter minimal overwritten) > 0))
}

record_load true mode=discard size=64K
record_load true mode=overwrite size=64K
record_load true mode=overwrite size=16K context=0 clock=cycles
record_load false
