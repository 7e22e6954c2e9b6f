#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: the command, the status and the trace name each tracepoint that cannot be recorded
# kernels: stock

# shellcheck source=selftests/cases/sources/common.bash
. "${0%/*}/common.bash"

modprobe evtrace minimal=0
modprobe evtrace_sources

get_errors() {
	jq -r 'select(.event == "evtrace:error").fields | "\(.recording) \(.event) \(.errno)"' | sort -u | paste -sd ,
}

# These events are declared after the recording has started.
evtrace start late -e 'probed:*' --allow-unknown
evtrace start other -e probed:probed_kinds --allow-unknown
modprobe evtrace_test_tracepoints
assert_eq "$(evtrace status --json | jq -c '[.name, ([.failures[] | [.event, .errno]] | sort)]' | sort | paste -sd ' ')" \
	'["late",[["probed:probed_refused",16],["probed:probed_unavailable",22]]] ["other",[]]'
assert_eq "$(evtrace show --json --channel late | get_errors)" \
	'late probed:probed_refused 16,late probed:probed_unavailable 22'

# The first recording has already tried to enable this one.
evtrace record -e probed:probed_refused -o trace -- true 2>messages
assert_match "$(<messages)" 'warning: events of probed:probed_refused are missing: .*resource busy'
assert_match "$(evtrace report --json trace | get_errors)" '^\S+ probed:probed_refused 16$'
