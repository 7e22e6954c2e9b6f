#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: a line in the scheduler is recorded, and costs nothing without CONFIG_EVTRACE
#
# The kernel's source, as hard links, and its build stay in the cache for the next run.

. "$(dirname "$(realpath "$0")")/../lib.sh"
. "$EVTRACE/selftests/full/install/boot.sh"

use_toolchain
use_linux_source
kernel=in-tree
source=$linux/in-tree/source
kernel_build=$linux/in-tree/build
image=$kernel_build/arch/x86/boot/bzImage

# edit FILE SED-ARGUMENT...: replaces the hard link by an edited copy, if that is new.
edit() {
	sed "${@:2}" "$linux_source/$1" >edited
	assert_not cmp -s edited "$linux_source/$1"
	cmp -s edited "$source/$1" || cp --remove-destination edited "$source/$1"
}

# configure VALUE, of CONFIG_EVTRACE
configure() {
	{ entries "$EVTRACE/selftests/full/install/small.config" && echo "CONFIG_EVTRACE=$1"; } >config
	kbuild "$source" -s O="$kernel_build" KCONFIG_ALLCONFIG="$PWD/config" allnoconfig
	grep -v =n config | require_options
}

mkdir -p "$kernel_build"
exec {lock}>"$linux/in-tree/lock"
flock "$lock"
if [[ ! -d $source ]]; then
	rm -rf "$source.new"
	cp -al "$linux_source" "$source.new"
	mv "$source.new" "$source"
fi
assert_fails "not the source of a kernel" "$EVTRACE/scripts/add-to-kernel" "$kernel_build"
"$EVTRACE/scripts/add-to-kernel" "$source"
"$EVTRACE/scripts/add-to-kernel" "$source"
assert_eq "$(grep -c evtrace "$source/kernel/Makefile")" 1 "lines added by two runs"
assert_not grep evtrace "$linux_source"/{kernel/Makefile,lib/Kconfig.debug}

# The line runs with the run queue locked, from long before the core's init.
edit kernel/sched/core.c -e '/^#include "sched.h"/a #include <linux/evtrace.h>' \
	-e '/^\t\ttrace_sched_switch(/a evtrace_printf("test:switch", "next=%s", next->comm);'
edit init/version.c -e "\$r $EVTRACE/selftests/full/install/early.c"

configure y
kbuild "$kernel_build" -s bzImage modules
assert_match "$(nm "$kernel_build/kernel/sched/core.o")" evtrace
build_tools
modules_build=$kernel_build/kernel/evtrace
build_outside_module "$EVTRACE/Documentation/examples/rust-driver"
cp "$outside_build/rust_driver.ko" .

boot_image "$image" sh -ec 'dmesg >log; insmod rust_driver.ko; evtrace show --json >events'
assert_match "$(<log)" "early channel: -19$"
for wanted in '.event == "test:switch" and .fields.next == "evtrace"' \
	'.event == "test:late" and .fields.answer == 42' '.event == "nic:link"'; do
	assert jq -es "any($wanted)" events
done
assert_not grep test:early events

# A core that has failed to start refuses its users.
append=evtrace.clock=sundial boot_image "$image" sh -ec 'dmesg >log'
assert_match "$(<log)" "late channel: -19$"

for value in m n; do
	configure $value
	kbuild "$kernel_build" -s kernel/sched/core.o init/version.o
	assert_eq "$(nm "$kernel_build"/{kernel/sched/core,init/version}.o | filter_lines ' .*evtrace')" "" \
		"built-in code with CONFIG_EVTRACE=$value"
	if [[ $value == m ]]; then
		kbuild "$kernel_build" -s bzImage modules
		cp "$modules_build/rust/core/evtrace.ko" .
		build_outside_module "$EVTRACE/Documentation/examples/c-driver"
		cp "$outside_build/c_driver.ko" .
		boot_image "$image" sh -ec 'insmod evtrace.ko; insmod c_driver.ko; evtrace show >events'
		assert grep -q nic:link events
	fi
done
