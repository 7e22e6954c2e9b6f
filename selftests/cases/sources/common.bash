# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
#
# What the tests of evtrace_sources share.

# shellcheck source=selftests/lib.sh
. "${BASH_SOURCE[0]%/*}/../../lib.sh"

tracefs=/sys/kernel/tracing

# load_sources GLOBS: sends these events to the minimal channel, which loses none.
load_sources() {
	[[ -d /sys/module/evtrace ]] || modprobe evtrace size=32M mode=discard
	modprobe evtrace_sources "events=\"$1\""
}

# probed ACTION NUMBER: makes the test module pass its tracepoints.
probed() {
	echo "$*" >/sys/module/evtrace_test_tracepoints/parameters/run
}

# Moves what the channel holds into the folder `trace`, and decodes it to `events.json`.
collect() {
	rm -rf trace
	evtrace record -o trace -- true 2>/dev/null
	evtrace report --json trace >events.json
}

# fields_of EVENT: prints the fields of each such event in `events.json`.
fields_of() {
	jq -c --arg event "$1" 'select(.event == $event) | .fields' events.json
}

# Prints how many events `events.json` reports as lost.
lost() {
	filter_lines '"lost":' events.json | jq -s 'map(.lost) | add // 0'
}
