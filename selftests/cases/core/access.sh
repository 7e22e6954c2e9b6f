#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: an ordinary user can read and control nothing, and traces are private

# shellcheck source=selftests/core.sh
. "${0%/*}/../../core.sh"

nobody() {
	setpriv --reuid 65534 --regid 65534 --clear-groups "$@"
}

umask 0
start_core
modprobe -a evtrace_counter evtrace_sources
evtrace start flight -e test:count --snapshot-on 'test:count if value == 1' -b 16K
log_on 0 count 2

# Some systems let everybody into debugfs.
chmod 755 /sys/kernel/debug
defer chmod 700 /sys/kernel/debug
mapfile -t files < <(find /sys/kernel/debug/evtrace* /dev/evtrace ! -type d)
assert test ${#files[@]} -ge 12
assert_eq "$(stat -c '%u %a' "${files[@]}" | sort -u | xargs)" '0 400 0 600'
assert_status 1 nobody /busybox cat "${files[@]}" 2>errors
assert_eq "$(count_matches 'Permission denied' errors)" ${#files[@]}

# What anybody may read of the modules is their settings, without an address.
modules=(/sys/module/evtrace{,_counter,_recorder,_sources})
assert_eq "$(find "${modules[@]}" -type f -perm /022)" ''
settings=$(find "${modules[@]}" -type f -perm -004 ! -path '*/notes/*' -exec cat {} +)
assert_match "$settings" monotonic
assert_not grep -iE 'ffff[0-9a-f]{12}' <<<"$settings$(dmesg)"

# Opening the device is not enough to control it, nor is being root in a namespace of one's own.
# The command and its libraries may lie in root's home.
mkdir bin
cp "$(command -v evtrace)" /usr/lib/*-linux-gnu/{libc.so.6,libm.so.6,libgcc_s.so.1} bin
chmod 755 .
chmod 666 /dev/evtrace
for verb in 'start other -e test:count' 'stop flight' 'clear flight' 'destroy flight' \
	'snapshot flight -o bin/stolen' 'show --channel flight' 'record --channel flight -o bin/stolen' status; do
	# shellcheck disable=SC2086 # it has several words
	LD_LIBRARY_PATH=bin assert_fails 'CAP_SYS_ADMIN|only root|for root only' nobody bin/evtrace $verb
done
assert_fails CAP_SYS_ADMIN setpriv --bounding-set -sys_admin evtrace destroy flight
if [[ -e /proc/self/ns/user ]]; then
	assert_fails CAP_SYS_ADMIN unshare --map-root-user evtrace destroy flight
fi
assert_eq "$(evtrace status --json | jq -c '[.name, .state]')" '["flight","running"]'

mkdir saved
evtrace record -o saved/record -- true
evtrace record -o saved/pieces --max-size 8M -- true
evtrace snapshot flight -o saved/snapshot
evtrace watch flight -o saved/watch --count 1
for format in ctf1.8 perfetto; do
	evtrace export saved/snapshot --format $format -o saved/$format
done
assert_eq "$(find saved -mindepth 1 -perm /077)" '' "what others have access to"
