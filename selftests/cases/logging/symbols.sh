#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: addresses get printk()'s names, also in modules that came and went in the same memory

# shellcheck source=selftests/logging.sh
. "${0%/*}/../../logging.sh"

# shellcheck disable=SC2016
visit='for name in one two one two; do modprobe evtrace_visitor_$name; rmmod evtrace_visitor_$name; done'

# assert_named COUNT: standard input is JSON with that many visits, each named as the kernel did.
assert_named() {
	jq -c 'select(.event == "visit") | .fields' >visits
	assert_eq "$(wc -l <visits)" "$1" visits
	assert diff <(jq -r .ip visits) <(jq -r '.oracle | sub("/0x[0-9a-f]+"; "")' visits)
}

modprobe evtrace
evtrace record -o trace -- sh -ec "$visit"
evtrace report --json trace 2>warnings | assert_named 16
assert test ! -s warnings
assert_match "$(text visit)" '^ip=visit_two\+0x[0-9a-f]+ \[evtrace_visitor_two\] '
assert_match "$(text visit_line)" '^visitor_init\+0x[0-9a-f]+/0x[0-9a-f]+ \[(evtrace_visitor_one)\]\|visitor_init \[\1\]$'
assert_match "$(text visit_line)" "^$(jq -r .oracle visits | sed -n '/^schedule+/{s/+/\\+/p;q}')\|schedule$"
assert_eq "$(evtrace report --json --no-symbols -e visit trace | jq '.fields.ip | type' | uniq)" '"number"'

# Nothing watches a flight recorder, so the core must remember.
sh -ec "$visit"
evtrace show --json | assert_named 16
evtrace record -o - -- true | evtrace collect - -o collected
evtrace stream --json -- sh -ec "$visit" | assert_named 16

# The core that comes next knows neither module.
rmmod evtrace
evtrace report --json collected | assert_named 16
cp -r trace bare
# Readers ignore a sidecar file that differs from the manifest.
rm bare/.evtrace/manifest
# No modules are installed for this release.
sed -i 's/"kernel_release":"/&other-/' bare/metadata
grep -E '^(kernel|module) ' trace/.evtrace/symbols >bare/.evtrace/symbols
evtrace report --json -e visit bare 2>warnings >partial
assert_eq "$(jq .fields.ip partial | grep '"' | sort | uniq -c | xargs)" '4 schedule+0x9'
assert_match "$(<warnings)" 'stay numbers for lack of the symbols of .*evtrace_visitor_one \(build id .*; .* --symbols'
evtrace report --json bare --symbols trace | assert_named 16
one=$(modinfo -n evtrace_visitor_one) two=$(modinfo -n evtrace_visitor_two)
assert_not grep -q visit_two <(evtrace report --json bare --symbols "$one" | jq .fields.ip)
evtrace report --json bare --symbols "$one" --symbols "$two" | assert_named 16
assert_fails 'it has no symbols' evtrace report bare --symbols bare/metadata
