#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: init and exit can log, events outlive their module, and a reload keeps or changes the id

# shellcheck source=selftests/logging.sh
. "${0%/*}/../../logging.sh"

# classes EVENT: how many ids the name has.
classes() {
	grep -c "\"name\":\"$1\"" $debugfs/minimal/metadata
}

modprobe evtrace
for _ in 1 2; do
	modprobe -a evtrace_test_c evtrace_test_rust
	rmmod evtrace_test_c evtrace_test_rust
done
assert_fails 'No such device' modprobe evtrace_test_c init_error=19
assert_fails 'No such device' modprobe evtrace_test_rust init_error=19
assert_not grep -q ':life' $debugfs/events
for version in old new old; do
	modprobe evtrace_test_$version
	rmmod evtrace_test_$version
done

save_trace
once='"init","init line","exit","exit line"'
assert_eq "$(fields c:life .in)" "[$once,$once,\"init\",\"init line\"]"
assert_eq "$(fields rust:life .in)" '["init","exit","init","exit","init"]'
assert_eq "$(classes rust:life)" 1
assert_eq "$(classes c:life)" 3 "the typed event of two files, and two lines"
assert_eq "$(fields driver:rx)" '[{"len":1},{"queue":"new","len":2},{"len":1}]'
assert_eq "$(classes driver:rx)" 2
