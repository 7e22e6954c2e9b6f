#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: no chain of calls leads from the write path's object code to a panic

. "$(dirname "$(realpath "$0")")/../lib.sh"

modules=$(bash -c '. "$EVTRACE/scripts/lib/common.sh"; use_kernel stock; build_modules; echo "$modules_build"')
objdump -dr --no-show-raw-insn "$modules"/rust/*/evtrace*.ko >code

# chains ROOTS [SOURCES]
chains() {
	awk -v roots="$1" -v sources="${2:-}" -f "$EVTRACE/selftests/host/no-panic.awk" code | c++filt
}

# The entry points, the muxes' callbacks, and what the C API lets any context call.
roots='^evtrace_(log|lose|freeze|measure_string|record_|counter_add|deferred_schedule)'
roots+='|^evtrace_channel_(start|stop|is_stopped)|call_route|call_after'
chains "$roots" evtrace_sources >found
assert_eq "$(head -n -1 found)" '' "calls of a panic"
assert test "$(tail -n 1 found)" -gt 200

# Creating a channel does check its arithmetic, some calls further down.
assert_match "$(chains '^evtrace_channel_create$')" '^evtrace_channel_create -> .* -> core.*panic'
