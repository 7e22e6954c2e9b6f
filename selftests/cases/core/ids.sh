#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: the last event id works, and then there is a clear error and nothing else breaks
# timeout: 1800

# shellcheck source=selftests/core.sh
. "${0%/*}/../../core.sh"

start_core minimal=0
evtrace start early -e test:count -b 16K
evtrace start filler -e 'filler:*' --allow-unknown -b 8K
used=$(grep -c '"type":"event-record-class"' "$debugfs/early/metadata")
log_on 0 declare $((65534 - used))
evtrace start last -e test:blob -b 16K

assert_fails 'event ids .* reload' evtrace start more -e test:types
assert_dmesg 'all 65535 event ids are in use; reload evtrace'
assert_fails 'No space left' log_on 0 declare 1
assert_not test -e "$debugfs/more"

# Events that have an id keep it, also through a reload of their module.
rmmod evtrace_test
modprobe evtrace_test
log_on 0 count 2
log_on 0 blob 5
assert_eq "$(evtrace show --json --channel early -e test:count | jq -cs 'map(.fields.value)')" '[0,1]'
assert_match "$(evtrace show --channel last)" 'test:blob: data=00$'
assert grep -q '"id":65535,.*"test:blob"' "$debugfs/last/metadata"
