#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: a trigger on the OOM killer takes its snapshot, and again after that is saved

# shellcheck source=selftests/isolation/common.bash
. "${0%/*}/common.bash"

exhaust_memory() (
	echo 1000 >/proc/self/oom_score_adj
	# shellcheck disable=SC2016 # perl expands this
	exec perl -e 'push @a, "x" x 1e6 while 1'
)

# The OOM killer's report is expected here, and would otherwise fail the run.
dmesg --console-level alert
defer dmesg --console-level info
evtrace start hunt -e 'sched:*' -e 'oom:*' --snapshot-on oom:mark_victim
for round in 1 2; do
	assert_killed exhaust_memory
	evtrace watch hunt -o caught --count 1
	assert has_count 1 oom:mark_victim caught/00000$round
	assert_status_json hunt ".triggers[0] | .saved == $round and .missed == 0"
	evtrace clear hunt
done
log=$(dmesg --read-clear)
assert_not "$EVTRACE/scripts/guest/kernel-warnings" < <(grep -v 'invoked oom-killer' <<<"$log")
