#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: times are right after gaps around the short timestamp's reach, with both clocks

# shellcheck source=selftests/core.sh
. "${0%/*}/../../core.sh"

for clock in monotonic cycles; do
	start_core clock=$clock
	frequency=$(grep -o '"frequency":[0-9]*' "$debugfs/minimal/metadata" | cut -d: -f2)
	reach=$(((1 << 22) * 1000000000 / frequency))
	gaps=()
	for times in 1 2 3 16; do
		for off in -100000 -10000 -1000 -100 0 100 1000 10000; do
			gaps+=($((times * reach + off)))
		done
	done
	log_on 1 gaps "${gaps[@]}" $((256 * reach))
	copy_channel minimal trace
	assert_timely trace $((${#gaps[@]} + 2))
	stop_core
done
