#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: parameters work as people type them, and bad ones are refused with their cause

# shellcheck source=selftests/core.sh
. "${0%/*}/../../core.sh"

# takes SETTINGS PARAMETER...
takes() {
	modprobe evtrace "${@:2}"
	assert_match "$(<"$debugfs/minimal/stats")" "^$1" "${*:2}"
	rmmod evtrace
}

# refuses MESSAGE PARAMETER...
refuses() {
	dmesg --clear
	assert_fails 'could not insert' modprobe evtrace "${@:2}"
	assert_dmesg "$1"
	assert_not test -e "$debugfs"
}

takes 'mode=overwrite subbuffers=8 subbuffer_size=262144 context=1'
takes 'mode=discard subbuffers=16 subbuffer_size=262144 context=0' size=4m mode=Discard context=0
takes 'mode=overwrite subbuffers=7 subbuffer_size=16384 ' size=100KiB
takes 'mode=overwrite subbuffers=2 subbuffer_size=1048576 ' subbuffer_size=1M

refuses 'size="lots": a size is a whole number' size=lots
refuses 'size="-1": a size is a whole number' size=-1
refuses 'size is too large' size=99999999999999999999G
refuses 'must hold 2 to' size=0
refuses 'at most 2G' size=3G
refuses 'needs [0-9]+M, but only [0-9]+M of memory' size=2G
refuses 'power of two' subbuffer_size=100K
refuses 'at least a page' subbuffer_size=1K
refuses 'mode must be overwrite or discard' mode=wrap
refuses 'clock must be monotonic or cycles' clock=sundial
refuses 'invalid for parameter' context=maybe
