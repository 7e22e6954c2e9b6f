#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: the worked example "Finding a rare stall", followed word for word, names the culprit

# shellcheck source=selftests/lib.sh
. "$(dirname "$(realpath "$0")")/../lib.sh"

# blocks LANGUAGE: prints the example's code blocks.
blocks() {
	sed -n '/^## Finding a rare stall/,/^## [^F]/p' "$EVTRACE/Documentation/functions.md" |
		awk -v start="\`\`\`$1" '/^```/ { inside = $0 == start; next } inside'
}

# Leaves of each event what is the same in every run.
events() {
	sed -En '/ LOST /d; s/^ *(\S+)-[0-9]+ .*[0-9]\.[0-9]{9}:/\1/p' | sed -E 's/ +[0-9.]+ us//; s/(delay_ns=5)[0-9]{6}$/\1/'
}

# The first line starts the shell that the others are typed into.
blocks sh >typed
shell=$(head -1 typed)
sed 1d typed | (cd "$EVTRACE" && bash -c "$shell") >printed
cat printed

assert_eq "$(events <printed)" "$(blocks text | events)"
assert_match "$(<printed)" ' 500[0-9]\.[0-9]+ us \| +\} sensor_calibrate \[sensor\]'
