#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: scripts/vm boots again after the crashes that a command expects, and after no other

. "$(dirname "$(realpath "$0")")/../lib.sh"

# shellcheck disable=SC2016 # the guest expands it
boots='echo "boot $EVTRACE_BOOT"
	case $EVTRACE_BOOT in
	1) expect-crash; echo c >/proc/sysrq-trigger ;;
	2) expect-crash; qemu-monitor --after "reset me" system_reset; echo "<2>reset me" >/dev/kmsg; sleep 1000 ;;
	3) exit 3 ;;
	esac'
status=0
"$EVTRACE/scripts/vm" --cpus 1 --reboots 2 -- sh -c "$boots" </dev/null >stdout || status=$?
assert_eq "$status $(xargs <stdout)" "3 boot 1 boot 2 boot 3"

"$EVTRACE/scripts/vm" --cpus 1 --memory 512M --ram ram -- sh -c "$boots" </dev/null >stdout
assert_eq "$(<stdout)" "boot 1"
assert grep -aq "sysrq triggered crash" ram
assert_fails "not the RAM of a guest" "$EVTRACE/scripts/vm" --ram ram -- true </dev/null

assert_fails "reported a fault.*Kernel panic" \
	"$EVTRACE/scripts/vm" --cpus 1 --reboots 1 -- sh -c 'echo c >/proc/sysrq-trigger' </dev/null
