#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: -F and --pid record the threads that they name, and their children

# shellcheck source=selftests/cases/recorder/common.bash
. "${0%/*}/common.bash"

modprobe evtrace_test
count() { echo "echo count $1 >$TEST/command"; }
mkfifo begun go

evtrace record -F -e test:count -e sched:sched_switch -o follow -- sh -c "
	echo \$\$ >begun; read -r _ <go; $(count 1); sh -c '($(count 2)); true'; true" &
read -r command <begun
log count 5
evtrace mark from outside
echo >go
wait $!
assert_eq "$(saved follow)" "0 0 1"
assert_eq "$(saved follow .fields.text)" "from outside"
assert_match " $(saved follow .fields.next_pid) " " $command " "switches to the command"
assert_eq "$(saved follow "select(.fields.prev_pid == $$ and .fields.next_pid == 0)")" ""

# Naming a process takes the threads that it has, and those that it starts.
gcc -O0 -Wall -Werror -pthread -o threads "${0%/*}/threads.c"
./threads "$TEST/command" <go >begun &
exec 3>go
read -r _ <begun
evtrace start alone -e test:count --pid $!
evtrace start family -e test:count --pid $! --children
log count 5
exec 3>&-
wait $!
assert_eq "$(held alone)" "0 0 1"
assert_eq "$(held family)" "0 0 1 0 1 2"
