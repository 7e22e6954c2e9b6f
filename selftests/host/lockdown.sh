#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: under lockdown the recorder needs no debugfs, and confidentiality refuses it
#
# Lockdown cannot be undone, so this boots a VM of its own and runs itself there.

if [[ -z ${EVTRACE_KERNEL:-} ]]; then
	self=$(realpath "$0")
	cd "${self%/*}/../.." && exec scripts/vm -- bash "$self"
fi

# shellcheck source=selftests/cases/recorder/common.bash
. "${0%/*}/../cases/recorder/common.bash"

# The test's modules are not signed, so they go first.
modprobe -a evtrace_sources evtrace_recorder evtrace_test
echo integrity >/sys/kernel/security/lockdown
evtrace start flight -e test:count
assert_fails 'not permitted' cat /sys/kernel/debug/evtrace/flight/cpu0
umount /sys/kernel/debug

assert_match "$(evtrace list 'sched:*')" sched:sched_switch
evtrace record -e test:count -o trace -- sh -c "echo count 3 >$TEST/command"
evtrace snapshot flight -o snapshot
assert_eq "$(saved trace), $(saved snapshot), $(held flight)" "0 1 2, 0 1 2, 0 1 2"
evtrace record --channel flight -o drained -- true
assert_eq "$(saved drained)" "0 1 2"

mount -t debugfs debugfs /sys/kernel/debug
assert grep -q written= /sys/kernel/debug/evtrace/flight/stats

echo confidentiality >/sys/kernel/security/lockdown
assert_fails 'locked down' evtrace snapshot flight -o refused
assert_fails 'locked down' evtrace record --channel flight -o refused
assert_fails 'locked down' evtrace record -e test:count -o refused
for file in /sys/kernel/debug/evtrace/{events,flight/{cpu0,metadata,snapshot,stats}}; do
	assert_fails 'not permitted' cat "$file"
done
assert test ! -e refused
evtrace destroy flight
