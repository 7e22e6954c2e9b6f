#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: reloads of a module use up neither ids nor memory
# kernels: stock rt arm64 llvm
# timeout: 3000

# shellcheck source=selftests/core.sh
. "${0%/*}/../../core.sh"

# Prints the kernel's memory in KiB, without what it can give back.
kernel_memory() {
	echo 3 >/proc/sys/vm/drop_caches
	echo 1 | tee /sys/kernel/slab/*/shrink >/dev/null
	awk '/^(SUnreclaim|VmallocUsed|Percpu):/ { sum += $2 } END { print sum }' /proc/meminfo
}

has_not_grown() {
	local now

	now=$(kernel_memory)
	echo "$before KiB before, $now KiB now"
	((now - before < 500))
}

warm_up_count=$((EVTRACE_SLOW ? 20 : 2)) reload_count=$((EVTRACE_SLOW ? 1000 : 15))
modprobe evtrace size=16K
evtrace start all -e 'c:*,rust:*' --allow-unknown -b 16K
evtrace-torture reload evtrace_test_c $warm_up_count
evtrace-torture reload evtrace_test_rust $warm_up_count
cp "$debugfs/minimal/metadata" .
before=$(kernel_memory)

evtrace-torture reload evtrace_test_c $reload_count
evtrace-torture reload evtrace_test_rust $reload_count
assert cmp metadata "$debugfs/minimal/metadata"
assert test "$(counter all written)" -ge $((4 * reload_count))
wait_until has_not_grown
