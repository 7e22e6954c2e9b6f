# SPDX-License-Identifier: GPL-2.0
# Prints out/bench.json: a row for each work and tool, with all that was measured for it.

def pad($width): . + " " * ([$width - length, 1] | max);
def in_order(key): reduce .[] as $row ({}; .[$row | key] += [$row]) | .[];

(.results | in_order(.benchmark)
	| "", .[0].benchmark,
	(in_order(.work) | in_order(.tool)
		| "  " + (.[0].work | pad(44)) + (.[0].tool | pad(28))
		+ (map("\(.value) \(.unit)" | pad(22)) | add | sub(" +$"; "")))),
"",
(.requirements[]
	| (if .met then "met" else "MISSED" end | pad(8)) + "\(.text): \(.value), required \(.bound)")
