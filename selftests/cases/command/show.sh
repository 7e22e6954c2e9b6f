#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: show prints a channel without consuming it, and list the events on offer

# shellcheck source=selftests/cases/command/common.bash
. "${0%/*}/common.bash"

assert_eq "$(evtrace show)" ""
assert test -d /sys/module/evtrace
modprobe evtrace_test
log_on 1 count 2
log_on 0 types
evtrace show >first
assert_match "$(sed -n 3p first)" '^ +<...>-[0-9]+ +\[001\] \.\.[.0-9] +[0-9]+\.[0-9]{9}: test:count: value=1$'
assert_match "$(sed -n 4p first)" 'colour=Red access=READ\|APPEND pointer=0x1000 .* text=tab\\t "quoted" é '
assert_eq "$(evtrace show --json --tail 1 -e test:count | jq .fields.value)" 1
assert cmp first <(evtrace show)
evtrace record -o trace -- evtrace show >/dev/null
assert cmp first <(evtrace report trace)

assert_match "$(evtrace list)" '^sched:sched_switch$'
assert_eq "$(evtrace list 'test:co*' --fields)" $'test:count\n    value: u32'
assert_match "$(evtrace list test:types --fields)" '^    colour: enum8 \(Red, Green, Blue\)$'
assert_fails 'did you mean .test:count.' evtrace list test:cuont
