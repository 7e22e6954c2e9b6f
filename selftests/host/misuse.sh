#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: misuse of the logging macros is a compile error that says what is wrong

# shellcheck source=selftests/lib.sh
. "$(dirname "$(realpath "$0")")/../lib.sh"

# Each comment "error: PATTERN" in selftests/refused stands above a line that must not compile.
# The argument names the kernel, and so the C compiler.
cp -r "$EVTRACE/selftests/refused" .
(
	# shellcheck source=/dev/null
	. "$EVTRACE/scripts/lib/common.sh"
	use_kernel "${1:-stock}"
	build_modules
	# shellcheck disable=SC2154
	if (make_modules "$PWD/refused" "$PWD/build" -k -O \
		EVTRACE="$EVTRACE" EVTRACE_BUILD="$modules_build") 2>errors; then
		fail "they compiled"
	fi
)

while IFS=: read -r file line pattern; do
	assert_match "$(grep -E 'error|panicked' errors)" "${pattern#*error: }" "$file:$line"
	[[ $file == refused/optimised.c ]] || assert_match "$(<errors)" "${file#*/}:$((line + 1)):"
done < <(grep -Hn '// error: ' refused/*)
