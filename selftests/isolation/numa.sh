#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: each CPU's buffer is allocated on its NUMA node, also when the CPU comes online later

# shellcheck source=selftests/isolation/common.bash
. "${0%/*}/common.bash"

# get_free_mib NODE: includes the pages on the per-CPU free lists and in the page cache.
get_free_mib() {
	awk -v node="$1," '$1 == "Node" { is_node = $2 == node }
		is_node && ($1 == "count:" || $1 == "nr_free_pages" || $1 == "nr_file_pages") { pages += $2 }
		END { print int(pages / 256) }' /proc/zoneinfo
}

# assert_allocates "MIB MIB" COMMAND...: COMMAND takes that much from nodes 0 and 1, within 12 MiB.
assert_allocates() {
	local expected before=("$(get_free_mib 0)" "$(get_free_mib 1)") node used

	read -ra expected <<<"$1"
	"${@:2}"
	for node in 0 1; do
		used=$((before[node] - $(get_free_mib $node)))
		((used > expected[node] - 12 && used < expected[node] + 12)) ||
			fail "${*:2} took $used MiB of node $node, expected ${expected[node]}"
	done
}

online_cpu() {
	echo 1 >"/sys/devices/system/cpu/cpu$1/online"
}

echo 0 >/sys/devices/system/cpu/cpu2/online
assert_allocates "32 32" evtrace start numa -e test:count -b 32M --cpu 1-3
assert_allocates "0 32" online_cpu 2

log_on 2 count 1000
evtrace record --channel numa -o trace -- true
assert has_count 1000 test:count
