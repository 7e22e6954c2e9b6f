#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: a page fault has one end, which says how it went, whichever way it is refused
# kernels: stock debug rt llvm
# slow: yes

# shellcheck source=selftests/cases/functions/common.bash
. "${0%/*}/common.bash"

gcc -O0 -Wall -Werror -o faults "${0%/*}/faults.c"
evtrace record --entries -F -o trace -- ./faults "${0%/*}/faults.c" 2>/dev/null

while read -r address outcome; do
	events=$(evtrace report trace -e 'page_fault_*' -f "address == $address" |
		sed -E 's/.*exceptions:(\w+): (outcome=)?(\w+).*/\1 \3/' | xargs)
	assert_eq "$events" "page_fault_user address page_fault_exit $outcome" "$address"
done <<'END'
0x1000 refused
0x10000000 refused
0x20000000 minor
0x30000000 major
0xfffffffffffff000 refused
END
