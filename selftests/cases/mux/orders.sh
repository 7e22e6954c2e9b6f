#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: providers and muxes load and unload under load, in every order with --slow
# timeout: 1200

# shellcheck source=selftests/twins.sh
. "${0%/*}/../../twins.sh"

# The twins provide events too.
modules=(evtrace_test evtrace_twin_rust evtrace_twin_c evtrace_counter)
declare -A files

# permutations WORD...
permutations() {
	local i

	(($# > 0)) || echo
	for ((i = 1; i <= $#; i++)); do
		permutations "${@:1:i-1}" "${@:i+1}" | sed "s/^/${!i} /"
	done
}

has_counted() {
	grep -qE '^test:fixed +[1-9]' /sys/kernel/debug/evtrace_counter/counts
}

modprobe evtrace size=64K
for module in "${modules[@]}"; do
	files[$module]=$(modinfo -n "$module")
done
mapfile -t orders < <(permutations "${modules[@]}")
assert_eq "$(printf '%s\n' "${orders[@]}" | sort -u | wc -l)" 24

# Each order serves once for loading and once for unloading. Every seventh starts with another module.
for ((round = 0; round < 24; round += EVTRACE_SLOW ? 1 : 7)); do
	for module in ${orders[round]}; do
		insmod "${files[$module]}"
		if [[ $module == evtrace_test ]]; then
			echo 3000 | tee "$test_parameters"/{pause,period}_us >/dev/null
			set_load 1
		fi
	done
	wait_until exceeds rust.flight written 0
	wait_until exceeds c.flight written 0
	wait_until has_counted
	for module in ${orders[(round * 7 + 5) % 24]}; do
		rmmod "$module"
	done
done

assert_eq "$(echo "$debugfs"/*/)" "$debugfs/minimal/" "the channels that are left"
copy_channel minimal trace
assert_eq "$(query trace 'map(.event | values) | unique')" '["test:fixed","test:life","test:sized"]'
