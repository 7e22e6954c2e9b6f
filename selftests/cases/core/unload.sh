#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: a mux unloads under an open or mapped file, and the core waits for it
# debug: yes

# shellcheck source=selftests/core.sh
. "${0%/*}/../../core.sh"

gcc -O0 -Wall -Werror -o holder "${0%/*}/holder.c"
start_core minimal=0
modprobe evtrace_test_mux
log_on 0 count 3
log_on 1 routed 1

mkdir trace
exec {metadata}<"$debugfs/one/metadata"
./holder poll "$debugfs/one/cpu0" >trace/cpu0 &
poller=$!
wait_until rm ready 2>/dev/null

mkfifo gate
./holder map "$debugfs/zero/cpu1" <gate >magic {metadata}<&- &
mapper=$!
exec {gate}>gate
wait_until rm ready 2>/dev/null

# The consumer is woken, and gets the events of a module that has gone too.
rmmod evtrace_test_mux evtrace_test
assert_eq "$(ls "$debugfs")" $'events\nsymbols'
wait $poller
cat <&$metadata >trace/metadata
assert_eq "$(query trace 'map(.fields.value)')" '[0,1,2]'
assert_fails 'in use' rmmod evtrace
exec {metadata}<&-

# The names are free again, and the old mapping still shows the old channel.
modprobe evtrace_test_mux
rmmod evtrace_test_mux
assert_fails 'in use' rmmod evtrace
exec {gate}>&-
wait $mapper
assert_eq "$(od -An -tx4 magic | tr -d ' ')" c1fc1fc1
wait_until rmmod evtrace
assert_not test -e "$debugfs"
