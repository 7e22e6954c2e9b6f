#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: a module with a bad format, name or label is refused, with the cause, and leaves nothing

# shellcheck source=selftests/logging.sh
. "${0%/*}/../../logging.sh"

# refused MODULE PATTERN
refused() {
	assert_fails 'Invalid argument' modprobe "evtrace_bad_$1"
	assert_dmesg "$2"
}

refused conversion 'evtrace_bad_conversion.c:8: "%pGp": the extension is not supported'
refused name 'event "bad:\\"é\\"\\n": an event.s name must be'
assert_dmesg 'evtrace_bad_name.c:7'
refused label 'field "state": a label must be'
refused text 'must be UTF-8'
refused generic 'evtrace_bad_generic.rs:[0-9]+: a line in generic code'
assert_not grep -q bad: $debugfs/events

modprobe evtrace_test_old
save_trace
assert_eq "$(query trace 'map(.event)')" '["driver:rx"]'
