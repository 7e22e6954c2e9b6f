#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: --pid follows a thread that is not its process's first through execve, with its names
# kernels: stock

# shellcheck source=selftests/cases/recorder/common.bash
. "${0%/*}/common.bash"

gcc -pthread -o exec-thread "${0%.sh}.c"
mkfifo go
./exec-thread >tid <>go &
wait_until test -s tid
evtrace start followed --pid "$(<tid)" -e syscalls:sys_enter_execve,syscalls:sys_enter_exit_group
echo >go
wait $!
assert_eq "$(held followed '"\(.comm):\(.event)"')" \
	"worker:syscalls:sys_enter_execve true:syscalls:sys_enter_exit_group"
