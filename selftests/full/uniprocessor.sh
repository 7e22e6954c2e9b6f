#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: the modules build for a kernel with CONFIG_SMP=n
# shellcheck disable=SC2154,SC2034 # the library sets and reads these variables

. "$(dirname "$(realpath "$0")")/../lib.sh"
. "$EVTRACE/scripts/lib/common.sh"

print_uniprocessor_options() {
	entries "$EVTRACE/scripts/config/base.config" | grep -vE '^CONFIG_(SMP|NR_CPUS|HOTPLUG_CPU)='
}

prepare_uniprocessor_kernel() {
	print_uniprocessor_options | configure_kernel
	kbuild "$kernel_build" modules_prepare
	touch "$kernel_build/Module.symvers"
}

use_toolchain
use_linux_source
kernel=uniprocessor-$(print_uniprocessor_options | sort | digest)
kernel_build=$linux/$kernel/build
step "linux-$linux_series-$kernel" "preparing a kernel tree with SMP=n (about 2 minutes on 2 cores)" \
	prepare_uniprocessor_kernel
assert grep -qx '# CONFIG_SMP is not set' "$kernel_build/.config"

# Without vmlinux, modpost knows none of the kernel's exports.
make_modules "$EVTRACE" "$out/build/uniprocessor" KBUILD_MODPOST_WARN=1
for module in core/evtrace counter/evtrace_counter recorder/evtrace_recorder sources/evtrace_sources; do
	vermagic=$(modinfo -F vermagic "$out/build/uniprocessor/rust/$module.ko")
	assert_match "$vermagic" "^$linux_series\."
	assert_not grep -w SMP <<<"$vermagic"
done
