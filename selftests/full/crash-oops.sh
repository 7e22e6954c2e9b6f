#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: an oops or a warning that the machine survives freezes every channel that overwrites

# shellcheck source=selftests/crash.sh
. "${0%/*}/../crash.sh"

host() {
	boots "oops fault_in_a_writer look" "$(generate_arguments 8M)"
}

oops() {
	start_recording flight -b 128K --dump-on-crash 3
	evtrace start plain -e 'crash:*' --no-messages --cpu 0
	evtrace start log -e 'crash:*' --no-messages --mode stop-when-full
	expect-crash

	on 0 warn
	assert_not grep frozen <(evtrace status)
	echo 1 >/sys/module/evtrace/parameters/freeze_on_warning
	on 0 warn
	assert_match "$(evtrace show --channel plain)" \
		"evtrace:crash: reason=warning address=crash_with_warning.* message=WARNING: "
	assert_fails "holds the trace of a crash" evtrace start flight
	assert_fails "holds the trace of a crash" evtrace clear flight --cpu 0
	assert_fails "a crash has frozen .flight" evtrace recover -o none
	evtrace clear flight
	evtrace start flight
	evtrace start plain

	on 1 steps 9000
	survive on 1 oops
	on 1 steps 9000
	assert_eq "$(evtrace status --json | jq -r .state | xargs)" "frozen frozen running"
	assert_dmesg "crash:step: level=0 sequence=8999 in_module=crash_log_steps.* in_kernel=msleep"
	assert_eq "$(dmesg | grep -c 'evtrace: .*\[001\]')" 3 "lines of the dump"
	# This one has no buffer on the CPU that crashed.
	wait_until eval 'evtrace show --channel plain | grep "reason=oops address=crash_with_oops"'

	# Neither its end nor a clean shutdown gives the trace up.
	evtrace destroy flight
	die reboot -f
}

fault_in_a_writer() {
	recover trace --crashes
	assert_match "$(reasons trace | tail -n1)" "^1 oops BUG: kernel NULL pointer dereference"
	assert_eq "$(grep -c 'ended by' trace.log)" 1 "crashes since the recording was started again"
	assert_match "$(compare trace)" " missing=9000$"

	start_recording flight -b 128K
	on 1 steps 100
	survive on 1 fault
	wait_until eval 'evtrace show | grep "reason=oops .*unable to handle page fault"'
	# The dead writer holds no consumer up.
	timeout 60 cat /sys/kernel/debug/evtrace/minimal/cpu1 >/dev/null
	die reboot -f
}

look() {
	recover trace
	assert_match "$(reasons trace)" "^1 oops BUG: unable to handle page fault"
	assert_eq "$(torn=1 compare trace)" "read=100 missing=0"

	# Without another channel before it, the writer dies in the persistent one.
	unload_modules
	modprobe evtrace minimal=0
	modprobe evtrace_test_crash
	start_recording flight -b 128K
	survive on 1 fault
	wait_until eval 'evtrace show --channel flight | grep reason=oops'
	assert_fails "ended this recording for good" evtrace clear flight
	evtrace destroy flight
	recover dead
	assert_eq "$(reasons dead | wc -l)" 1 "events that tell of the oops"
	assert_match "$(tr '\n' ' ' <dead/.evtrace/crash)" "Call Trace.*end trace"
}

crash_test "$@"
