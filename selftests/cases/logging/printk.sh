#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: C lines are printed as printk() prints them

# shellcheck source=selftests/logging.sh
. "${0%/*}/../../logging.sh"

modprobe evtrace_test_c
from_c lines
save_trace
assert_like_oracle 152
assert_eq "$(fields line 'select(.a)')" '[{"a":1,"arg1":2,"arg0":3,"arg2":4,"arg3":5}]' "clashing names"
