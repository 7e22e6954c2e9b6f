#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: a CPU's file reads, polls and maps as its header says
# debug: yes

# shellcheck source=selftests/core.sh
. "${0%/*}/../../core.sh"

gcc -O0 -Wall -Werror -I"$EVTRACE/include/uapi" -o consumer "${0%/*}/consumer.c"
start_core size=16K
taskset -c 1 ./consumer "$debugfs/minimal/cpu1" "$test_parameters/command"

assert_eq "$(stat -c %a "$debugfs"/minimal/* "$debugfs/events" | sort -u)" 400
chmod 755 /sys/kernel/debug
defer chmod 700 /sys/kernel/debug
for file in "$debugfs"/minimal/* "$debugfs/events"; do
	assert_fails 'Permission denied' setpriv --reuid 65534 /busybox cat "$file"
done

# Reads of any size give the same stream.
log_on 0 count 400
mkdir trace
dd if="$debugfs/minimal/cpu0" of=trace/cpu0 bs=97 status=none
dd if="$debugfs/minimal/metadata" of=trace/metadata bs=97 status=none
assert_eq "$(query trace 'map(.fields.value) == [range(400)]')" true

# A packet that one consumer leaves half read goes whole to the next.
log_on 0 count 10
dd if="$debugfs/minimal/cpu0" of=/dev/null bs=250 count=1 status=none
copy_channel minimal trace
assert_eq "$(query trace 'map(select(.cpu == 0).fields.value) == [range(10)]')" true
