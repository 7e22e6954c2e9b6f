#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: the manual's worked example catches a rare event, and shows what led up to it

# shellcheck source=selftests/cases/recorder/common.bash
. "${0%/*}/common.bash"

sed -n '/^## Catching a rare event/,/^## [^C]/p' "$EVTRACE/Documentation/recording.md" |
	awk '/^```/ { inside = $0 == "```sh"; next } inside' >example
assert test -s example
bash -e example >output
cat output

assert_match "$(<output)" 'kill-[0-9]+ .*sched:sched_process_exec: .*/kill'
assert_match "$(grep -v LOST output | tail -1)" 'kill-[0-9]+ .*signal:signal_generate: .*comm=sleep'
assert_not has_recordings
