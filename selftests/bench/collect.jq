# SPDX-License-Identifier: GPL-2.0
# Turns the lines that lib.sh writes into out/bench.json.

[inputs / "\t"] as $lines
| {
	results: [
		$lines[] | select(.[0] == "result")
		| {benchmark: .[1], work: .[2], tool: .[3], value: (.[4] | tonumber), unit: .[5]}
	],
	requirements: [
		$lines[] | select(.[0] == "requirement")
		| {benchmark: .[1], text: .[2], value: (.[3] | tonumber), bound: .[4], met: (.[5] == "1")}
	]
}
