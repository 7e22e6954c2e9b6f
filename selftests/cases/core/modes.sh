#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: a full buffer keeps its first events or its last, and shows where it lost the others

# shellcheck source=selftests/core.sh
. "${0%/*}/../../core.sh"

shape='[(map(select(.event).fields.value) | first, last, length), (map(.lost // 0) | add),
	(map(has("lost")) | index(true))]'

# Sets $kept and $lost for 5000 events. Four pages hold up to 1296, fewer after long gaps in time.
overfill() {
	log_on 0 count 5000
	lost=$(counter minimal "$1")
	kept=$((5000 - lost))
	assert test $kept -gt 900 -a $kept -le 1296
}

start_core mode=discard size=16K
overfill full
copy_channel minimal trace
assert_eq "$(query trace "$shape")" "[0,$((kept - 1)),$kept,$lost,$kept]"
assert_match "$(babeltrace2 trace 2>&1 >/dev/null)" "discarded $lost events"

# The next consumer is not told of that loss again.
log_on 0 count 3
copy_channel minimal trace
assert_eq "$(query trace "$shape")" '[0,2,3,0,null]'
stop_core

start_core size=16K
overfill overwritten
mkdir snapshot
cp "$debugfs"/minimal/metadata snapshot
cp "$debugfs"/minimal/snapshot snapshot/cpu0
assert_eq "$(query snapshot "$shape")" "[$lost,4999,$kept,$lost,0]" "a snapshot"
copy_channel minimal trace
assert_eq "$(query trace "$shape")" "[$lost,4999,$kept,$lost,0]"
assert_match "$(babeltrace2 trace 2>&1 >/dev/null)" "discarded $lost events"

log_on 0 count 1
log_on 0 freeze
log_on 0 count 7
assert_eq "$(counter minimal stopped)" 8 "the flag and the events"
copy_channel minimal trace
assert_eq "$(query trace "$shape")" '[0,0,1,7,1]' "after a freeze"
