#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: a persistent channel is read as any other, takes any event, and keeps to its half

# shellcheck source=selftests/crash.sh
. "${0%/*}/../crash.sh"

host() {
	boots "limits everything" "$(generate_arguments 32M)"
	boots "movable" reserve_mem=32M:32M:evtrace
}

# reserve_mem= works, with a warning that has the replacement.
movable() {
	local arguments messages

	arguments=$(evtrace generate cmdline)
	messages=$(start_recording flight 2>&1)
	assert_match "$messages" "warning: KASLR can move the region"
	assert grep -qF "$arguments" <<<"$messages"
	assert grep -qF "$arguments" <<<"$(evtrace doctor)"
	assert_fails "KASLR can move the region" evtrace recover -o none
	on 0 steps 5
	survive on 0 oops
	evtrace destroy flight
	recover trace
	assert_eq "$(compare trace)" "read=5 missing=0"
}

limits() {
	assert_fails "half of the reserved RAM" evtrace start big --persistent -e 'crash:*' -b 16M
	assert_fails "need --mode overwrite" evtrace start log --persistent -e 'crash:*' --mode stream
	assert_fails "at most 10000" evtrace start loud --dump-on-crash 10001 -e 'crash:*'

	# A consumer maps it. What that has taken, or what was cleared, is not recovered.
	start_recording flight -b 256K
	on 0 steps 1000
	evtrace record --channel flight -o taken -- true
	evtrace report --json taken >taken.json
	assert_eq "$(compare taken)" "read=1000 missing=0"
	on 0 steps 1000
	evtrace clear flight
	on 0 steps 7

	evtrace start all --persistent -e '*' --function 'vfs_*'
	# A module that comes and goes later still has its names.
	modprobe evtrace_test
	echo count 3 >/sys/module/evtrace_test/parameters/command
	rmmod evtrace_test

	# More warnings than the trace has room for leave some for the panic.
	expect-crash
	echo 1 >/sys/module/evtrace/parameters/freeze_on_warning
	for _ in {1..20}; do
		on 0 warn
	done
	die on 0 panic
}

everything() {
	recover both
	assert_not grep warning: both.log
	assert test "$(grep -c 'ended by: warning' both.log)" -lt 40
	assert_eq "$(grep -c 'ended by: panic' both.log)" 2
	evtrace report --json both/*-flight >flight.json
	assert_eq "$(jq -sc 'map(.fields.sequence // empty)' flight.json)" "[2000,2001,2002,2003,2004,2005,2006]"
	assert test "$(grep -c event-record-class both/*-all/metadata)" -gt 1500
	evtrace report both/*-all >all
	assert_match "$(<all)" "test:count: value=2"
	assert_match "$(tail -n 2000 all)" "vfs_write"
	assert_match "$(<both/2-all/.evtrace/symbols)" " evtrace_test$"
}

crash_test "$@"
