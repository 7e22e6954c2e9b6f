#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: a panic in an NMI that interrupted a writer keeps the NMI's events and the reason

# shellcheck source=selftests/crash.sh
. "${0%/*}/../crash.sh"

host() {
	boots "nmi look" "$(generate_arguments 8M) evtrace.minimal=0"
	assert_match "$(<"$EVTRACE/out/vm/console.log")" 'nmi +\[001\] .*crash:step: level=3 sequence=499 '
}

nmi() {
	# The NMI's events run over packets, none of which is ever finished.
	start_recording flight -b 128K --subbuffer-size 16K --dump-on-crash 2
	die on 1 nmi
}

look() {
	recover trace
	assert_not grep warning trace.log
	assert_eq "$(reasons trace)" "1 panic in an NMI, as the test asks"
	assert_match "$(torn=1 compare trace)" " missing=0$"
	assert_eq "$(grep -c '"crash:step".*"level":3' trace.json)" 500 "the NMI's events"
	assert_match "$(<trace.log)" "\(1 transport\)" "the event that was interrupted"
}

crash_test "$@"
