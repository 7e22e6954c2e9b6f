#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: another kernel, with fewer CPUs, recovers a trace and gives no wrong name

# shellcheck source=selftests/crash.sh
. "${0%/*}/../crash.sh"

host() {
	local arguments

	arguments=$(generate_arguments 8M)
	boots crash "$arguments" --ram ram --cpus 4 --kernel debug
	boots look "$arguments" --ram ram --cpus 1

	evtrace report trace >numbers 2>messages
	assert_match "$(<messages)" "addresses stay numbers for lack of the symbols of vmlinux"
	assert_eq "$(grep crash:step numbers | count_matches -v 'in_module=0x[0-9a-f]* in_kernel=0x[0-9a-f]*$')" 0

	evtrace report trace --symbols vmlinux --symbols module.ko >names 2>messages
	assert_eq "$(grep -o 'in_module=.*' names | sed 's/+0x[^ ]*//g' | sort -u)" \
		"in_module=crash_log_steps [evtrace_test_crash] in_kernel=msleep"
}

crash() {
	local folder

	cp "$(modinfo -n evtrace_test_crash)" "$shared/module.ko"
	folder=$(dirname "$(realpath "/usr/lib/modules/$(uname -r)/modules.builtin")")
	ln -s "${folder%/modules*}/build/vmlinux" "$shared/vmlinux"
	start_recording flight -b 128K
	on 0 steps 10
	on 3 steps 9000
	die on 3 panic
}

look() {
	recover trace
	assert_match "$(<trace.log)" "addresses stay numbers"
	assert_eq "$(reasons trace)" "3 panic as the test asks"
	assert_match "$(compare trace)" "^read=[0-9]{4} missing=0$"
	cp -r trace "$shared"
	start_recording flight
}

crash_test "$@"
