#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: strings that are null, bad, unterminated or too long are logged safely and visibly
# debug: yes

# shellcheck source=selftests/logging.sh
. "${0%/*}/../../logging.sh"

modprobe evtrace_test_c
from_c strings
save_trace

# expect WHAT TEXT [COUNT]: by default from both a typed event and a line.
expect() {
	assert_eq "$(text c:string | grep -cxF "what=$1 text=$2")" "${3:-2}" "$1"
}

expect null '(null)'
for what in error user poison unmapped; do
	expect $what '(efault)'
done
expect unterminated '(unterminated)'
expect bounded xxxxxxxxxxx 1
expect mac '(efault)' 1
expect last xx
[[ $EVTRACE_KERNEL != debug ]] || expect overrun '(unterminated)'

longest=$(printf 'x%.0s' {1..4095})
expect 4095 "$longest"
expect 4096 "$longest\\[cut]"
expect 8191 "$longest\\[cut]"

# The same from an NMI, in which a fault is harder to survive.
if [[ $(uname -m) == x86_64 ]]; then
	from_c nmi
	save_trace
	assert_eq "$(query trace 'map([.level, .fields.text]) | unique')" \
		'[["nmi","(efault)"],["nmi","(null)"],["nmi","(unterminated)"]]'
fi
