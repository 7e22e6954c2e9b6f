#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: listing tracepoints and functions keeps the mount options of tracefs

# shellcheck source=selftests/cases/sources/common.bash
. "${0%/*}/common.bash"

defer mount -o remount,gid=0,mode=700 $tracefs
mount -o remount,gid=7,mode=750 $tracefs
modprobe evtrace_sources functions=vfs_statfs
assert_match "$(</proc/mounts)" " $tracefs tracefs \S*,gid=7,mode=750 "
