#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: mistakes and requests past a limit are refused with their cause

# shellcheck source=selftests/cases/recorder/common.bash
. "${0%/*}/common.bash"

modprobe evtrace_test
start=(evtrace start new -e test:count)

assert_fails 'did you mean .test:count' evtrace start new -e test:cuont
assert_fails 'did you mean .value' "${start[@]}" -f 'valeu == 1'
assert_fails '^ {11}\^\^$' "${start[@]}" -f 'value == -1'
assert_fails 'did you mean .value' "${start[@]}" --stop-on 'test:count if valeu == 1'
assert_fails 'EVENT if FILTER' "${start[@]}" --stop-on 'test:count value == 1'
assert_fails 'must follow a trigger' "${start[@]}" --after 3
assert_fails 'too many events' "${start[@]}" -b 64K --stop-on test:count --after 513
assert_fails 'more memory than is free' "${start[@]}" -b 2G
assert_fails 'cannot create' "${start[@]}" -b 900G
assert_fails 'no such CPU' "${start[@]}" --cpu 9999
assert_fails 'does not exist' "${start[@]}" --pid 4194303
assert_fails 'a name must be' evtrace start ../up -e test:count
assert_fails 'name its events with -e' evtrace record --cpu 0
assert_fails 'is for .evtrace start' evtrace record --snapshot-on test:count
assert_fails '1024 bytes' evtrace mark "$(printf %1025s x)"
assert_not has_recordings

evtrace start flight -e test:count
assert_fails 'has this name already' evtrace start flight -e test:count
assert_fails 'did you mean .flight' evtrace stop fligth
assert_fails 'takes no snapshots' evtrace watch flight -o never
assert_fails 'needs CAP_SYS_ADMIN' setpriv --bounding-set -sys_admin evtrace destroy flight
assert_eq "$(stat -c %a:%u /dev/evtrace)" 600:0 "the mode and owner of the device"
