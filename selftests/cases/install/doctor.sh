#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: doctor passes a sound machine without changing it, and names what is missing

. "$EVTRACE/selftests/lib.sh"

report=$(evtrace doctor)
assert_match "$report" '^ok +evtrace is installed'
assert_not test -e /sys/module/evtrace
modprobe evtrace
assert_match "$(evtrace doctor)" '^ok +evtrace is loaded'

assert_match "$(unshare --mount sh -c 'umount -l /sys/kernel/debug; evtrace doctor')" '^note +debugfs'
# The command and its libraries may lie in root's home.
assert_fails '^MISSING +only root' \
	setpriv --reuid 65534 --{inh,ambient}-caps=+dac_read_search evtrace doctor
