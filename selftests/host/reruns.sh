#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: only a case that QEMU's stale breakpoint interrupted runs again, and no failure is discarded
# shellcheck disable=SC2034 # the sourced libraries read these variables

. "$(dirname "$(realpath "$0")")/../lib.sh"
. "$EVTRACE/scripts/lib/common.sh"
. "$EVTRACE/scripts/lib/qemu.sh"
. "$EVTRACE/scripts/lib/reboot.sh"
. "$EVTRACE/scripts/lib/suite.sh"

stale_oops='[ 9.1] Oops: int3: 0000 [#1] SMP NOPTI
[ 9.2] Code: 90 90 90 f3 0f 1e fa 0f <1f> 44 00 00 55'

# boot_mock_guest [--from N]: ends as scripts/vm does, after the next snippet in the file `boots`.
# A snippet prints the guest's output, and may call crash_in_case.
boot_mock_guest() (
	out=$PWD qemu_status=0 is_multithreaded_tcg=true
	echo "$*" >>arguments
	snippet=$(sed -n "$(wc -l <arguments)p" boots)
	run=$(mktemp -d -p .)
	mkdir -p vm
	cd "$run" || exit
	touch console
	echo 0 | tee tainted >status
	(($# == 0)) || echo "# resuming at case $2"
	eval "$snippet"
	judge_boot
)

# crash_in_case NUMBER [LOG]
# shellcheck disable=SC2317 # the snippets call it
crash_in_case() {
	printf %s "$1" >case
	echo "${2:-$stale_oops}" >console
}

# check_suite KIND EXPECTED SNIPPET...: EXPECTED is the summary's counts, and the arguments of each boot.
check_suite() {
	local summary status=0

	mkdir "$((++suite_count))"
	cd "$suite_count"
	results=$PWD log_directory=$PWD
	touch passed failed reruns
	printf '%s\n' "${@:3}" >boots
	run_suite "$1" mock boot_mock_guest &>output
	summary=$(print_summary) || status=$?
	assert_eq "$(grep -E '^[0-9]' <<<"$summary" | paste -sd,), status $status, boots:$(paste -sd, arguments)" \
		"$2" "${*:3}"
	cd ..
}

suite_count=0
rerun='1 rerun after a fault of QEMU'
check_suite cases "$rerun,3 passed, 0 failed, status 0, boots:,--from 2" \
	'echo ok 1 a; crash_in_case 2' 'echo ok 2 b; echo ok 3 c'
check_suite cases "$rerun,1 passed, 1 failed, status 1, boots:,--from 2" \
	'echo not ok 1 a; crash_in_case 2' 'echo ok 2 b'
assert grep -q 'not ok 1 a' $suite_count/mock.log
assert grep -q 'Oops: int3' $suite_count/mock.log
# With kmemleak the earlier cases run again, which must not turn a failure into a pass.
check_suite cases "$rerun,2 passed, 1 failed, status 1, boots:,--from 3" \
	'echo not ok 1 a; echo ok 2 b; crash_in_case 3' 'echo ok 1 a; echo ok 2 b; echo ok 3 c'
check_suite cases "$rerun,1 passed, 1 failed, status 1, boots:,--from 2" \
	'echo ok 1 a; crash_in_case 2' 'crash_in_case 2'
check_suite script "$rerun,1 passed, 0 failed, status 0, boots:," 'crash_in_case ""' :

no_rerun='0 passed, 1 failed, status 1, boots:'
check_suite script "$no_rerun" 'echo FAIL: earlier; crash_in_case ""'
check_suite other "$no_rerun" 'crash_in_case ""'
# shellcheck disable=SC2016 # boot_mock_guest expands these
for snippet in \
	'crash_in_case 2' \
	'crash_in_case 1; touch failed' \
	'crash_in_case 1; is_multithreaded_tcg=false' \
	'crash_in_case 1 "${stale_oops/0f </cc <}"' \
	'crash_in_case 1 "${stale_oops/Code: */Code: Unable to access opcode bytes at 0xffffffffc0001000.}"' \
	'crash_in_case 1 "$(echo "[ 1.0] WARNING: CPU: 0"; echo "$stale_oops")"'; do
	check_suite cases "$no_rerun" "$snippet"
done
