#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: evtrace_counter counts by event and CPU, and routes nothing

# shellcheck source=selftests/twins.sh
. "${0%/*}/../../twins.sh"

counts=/sys/kernel/debug/evtrace_counter/counts

# row EVENT: prints its total, and the counts of the first two CPUs.
row() {
	awk -v event="$1" '$1 == event { print $2, $3, $4 }' $counts
}

start_core minimal=0
modprobe evtrace_counter
assert_eq "$(row event)" "total cpu0 cpu1"
assert_eq "$(row test:count)" "0 0 0"
log_on 0 count 2
log_on 1 count 5
assert_eq "$(row test:count)" "7 2 5"
assert_eq "$(find $debugfs -mindepth 1 -type d)" "" "channels"

slow_load
set_load 1
wait_until load_reached 30
set_load 0
assert_eq "$(awk '$1 ~ /^test:(fixed|sized)$/ { for (i = 3; i <= NF; i++) sum[i - 3] += $i }
	END { for (cpu in sum) print cpu, sum[cpu] }' $counts | sort)" \
	"$(awk '{ sum[$1] += $3 } END { for (cpu in sum) print cpu, sum[cpu] }' \
		"$test_parameters/written" | sort)" "the load by CPU"

rmmod evtrace_test
assert_eq "$(row test:count)" "7 2 5" "after the provider has gone"
modprobe evtrace_test
log_on 1 count 1
assert_eq "$(row test:count)" "8 2 6" "after it has come back"
assert_match "$(row test:life)" '^2 '

# A file that is open outlasts the module.
exec 3<$counts
rmmod evtrace_counter
assert_not test -e "${counts%/*}"
assert_match "$(cat <&3)" '^test:count +8 '
exec 3<&-
