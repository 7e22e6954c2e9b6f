#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: a panic or a reset leaves its events, its reason and their names to the next boot

# shellcheck source=selftests/crash.sh
. "${0%/*}/../crash.sh"

host() {
	generate_arguments 8M >arguments
	boots "panic_under_load look check_names" "$(<arguments)"
	assert_match "$(<"$EVTRACE/out/vm/console.log")" \
		'evtrace: +[0-9]+ task +\[001\] [0-9.]+: evtrace:crash: reason=panic .*message=as the test asks'

	# Another machine makes the same of a copy of the region.
	recover copy --image region
	assert_eq "$(compare copy written)" "$(<totals)"
}

panic_under_load() {
	assert_eq "$(evtrace generate cmdline)" "$(<"$shared/arguments")"
	assert_match "$(evtrace doctor)" "^ok +the crash region has a stable address"
	assert_fails "no trace found" evtrace recover -o none
	start_recording flight -b 128K --dump-on-crash 5
	start_load
	die on 1 panic
}

look() {
	# Neither loading the modules nor a new recording harms the trace.
	cp $parameters/written /sys/kernel/debug/evtrace/region "$shared"
	rmmod evtrace_test_crash evtrace
	modprobe evtrace_test
	modprobe evtrace_test_crash
	start_recording next
	on 0 steps 200000

	recover trace
	assert_not grep warning trace.log
	assert_eq "$(reasons trace)" "1 panic as the test asks"
	assert_match "$(evtrace report trace | grep evtrace:crash)" "^ *tee-[0-9]+ "
	assert_match "$(<trace/.evtrace/crash)" "crash_with_panic"
	compare trace "$shared/written" >"$shared/totals"
	assert_match "$(<"$shared/totals")" "^read=[0-9]{4}"
	assert_eq "$(evtrace report trace | grep -o 'in_module=.*' | sed 's/+0x[^ ]*//g' | sort -u)" \
		"in_module=crash_log_steps [evtrace_test_crash] in_kernel=msleep"
	assert_fails "no trace found" evtrace recover -o again
	reset_without_scheduler_events
}

reset_without_scheduler_events() {
	evtrace destroy next
	modprobe loop
	evtrace start flight --persistent --no-messages -e syscalls:sys_enter_umask --function :mod:loop
	truncate -s 1M image
	losetup -f image
	# The mask tells the events apart: an older thread, a fork, its new name, and an exec.
	umask 1
	(umask 2 && printf 'new %%name' >/proc/self/comm && umask 3 && exec dash -c 'umask 4')
	die qemu-monitor system_reset
}

check_names() {
	recover trace
	assert_not test -e /sys/module/evtrace_sources -o -e /sys/module/loop
	assert_not grep -E 'warning|stay numbers' trace.log trace.report
	assert_eq "$(jq -sr 'map(select(.fields.mask | IN(1, 2, 3, 4))) | unique_by(.fields.mask) |
		map(.comm) | join(",")' trace.json)" "panic.sh,panic.sh,new %name,dash"
	evtrace report trace >text
	assert_match "$(<text)" "losetup-[0-9]+ .*lo_ioctl"
	assert_not grep -E '<\.\.\.>| ip=0x' text
}

crash_test "$@"
