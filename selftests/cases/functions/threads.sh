#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: threads that end give their room for latencies back, and those without any count as lost
# slow: yes

# shellcheck source=selftests/cases/functions/common.bash
. "${0%/*}/common.bash"

lost() {
	evtrace status --json calls | jq '.lost.untracked // 0'
}

# The table has 32 slots, and many more threads than that come and go.
modprobe evtrace_sources threads=8
evtrace start calls -e latency:syscall -f 'id == kill'
for _ in {1..80}; do
	(kill -0 $$)
	sleep 0.05
done
assert_eq "$(held calls .fields.ret | wc -w)" 80
assert_eq "$(lost)" 0

mkfifo never
for _ in {1..40}; do
	(kill -0 $$ && read -r <>never) &
	defer kill $!
done
# shellcheck disable=SC2016
wait_until eval '(($(lost) > 0))'
