#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: records fill a sub-buffer to its last byte, as does the largest with the long header

# shellcheck source=selftests/core.sh
. "${0%/*}/../../core.sh"

subbuffer=4096 header=204 short=4 long=12 context=4

# packs_as BYTES SIZE...: blobs of these sizes decode, and may take that many bytes after the lead.
packs_as() {
	# Reading leaves the last packet open, and this ends it.
	evtrace clear exact
	log_on 1 blob "${@:2}"
	copy_channel exact trace
	assert_eq "$(query trace 'map(.fields.data | length / 2 + 4) | join(" ")')" "\"${*:2}\""
	(($(stat -c %s trace/cpu1) == header + $1))
}

start_core minimal=0
evtrace start exact -e test:blob -b 16K --no-messages
# A stall between two events gives the second a long header, hence the retries.
rest=$((subbuffer - header - 2 * (short + context) - 1000))
wait_until packs_as $((subbuffer - 1)) 1000 $((rest - 1))
wait_until packs_as $subbuffer 1000 $rest
wait_until packs_as $((subbuffer + 1 + header)) 1000 $((rest + 1))
wait_until packs_as $((2 * subbuffer)) 1000 $rest 1000 $rest
rmmod evtrace_recorder evtrace_sources
stop_core

# Ids from 1023 do not fit the short header.
start_core minimal=0
evtrace start filler -e 'filler:*' --allow-unknown -b 8K
log_on 0 declare 1023
evtrace start exact -e test:blob -b 16K --no-messages
largest=$((subbuffer - header - long - context))
assert packs_as $((2 * subbuffer + header + long + context + 4)) $largest $largest 4
assert_eq "$(babeltrace2 trace | grep -c test:blob)" 3
log_on 1 blob $((largest + 1))
assert_eq "$(counter exact oversize)" 1
