# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2154
#
# Gives a test the library of scripts/, and a VM that boots without building anything.

. "$EVTRACE/scripts/lib/common.sh"
. "$EVTRACE/scripts/lib/qemu.sh"
. "$EVTRACE/scripts/lib/reboot.sh"

# boot_image IMAGE COMMAND...: as scripts/vm, with $append on the kernel's command line.
boot_image() (
	kernel=own kernel_image=$1 cwd=$(pwd -P) append=${append:-}
	cpus=2 memory=1G icount=false timeout=1800 reboots=0 ram='' host_port='' node_count=1

	mkdir -p "$out/vm"
	run=$(mktemp -d "$out/vm/run.XXXXXX")
	trap 'stop_children; rm -rf "$run"' EXIT
	boot "${@:2}" </dev/null
	judge_boot
)
