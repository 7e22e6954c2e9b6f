#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: the general route keeps every kind of field, leaks no stale byte and counts its losses
# kernels: stock debug rt arm64

# shellcheck source=selftests/cases/sources/common.bash
. "${0%/*}/common.bash"

modprobe evtrace_test_tracepoints
load_sources 'probed:*'
assert_dmesg 'the kernel refuses to enable probed_refused: EBUSY'

probed kinds 1
collect
assert_eq "$(fields_of probed:probed_kinds | jq -cS 'del(.code) | .cpus |= .[0]')" "$(jq -cS . <<<'{
	"tiny": 200, "wide": -5000000000, "small": -3, "text": "some text", "yes": true,
	"list": [1, 2, 65535], "relative": "some text", "cpus": 1, "literal": "a literal",
	"colour": -1, "mode": 5, "mac": "010003000506", "last": 18446744073709551614 }')"
assert_match "$(evtrace report trace)" 'colour=red mode=read\|write '

# Each lazy event is longer than any before it, and lands on the bytes of a dirty one.
for size in 8 100 3000; do
	taskset -c 0 bash -c "$(declare -f probed); probed dirty 4000; probed lazy $size"
done
collect
assert_eq "$(fields_of probed:probed_dirty | jq -r .ones | sort -u)" "$(printf 'ff%.0s' {1..4000})"
assert_eq "$(fields_of probed:probed_lazy | jq -c '[.unset, .name, (.blank | length / 2, test("^0*$"))]' |
	paste -s -d ' ')" '[0,"name",8,true] [0,"name",100,true] [0,"name",3000,true]'
assert_not grep -rq stalebytes trace

probed nest 3
collect
assert_eq "$(fields_of probed:probed_nested | jq -j '"\(.before)\(.after) "')" '11 22 33 '
assert_eq "$(lost)" 0 "events lost"

# Scratch memory ends the nesting, in one event that is lost.
probed nest 20
collect
assert_eq "$(fields_of probed:probed_nested | jq -j '"\(.before)\(.after) "')" '1717 1818 1919 2020 '
assert_eq "$(lost)" 1 "events lost"
