#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: Rust lines are printed as format! prints them, and read as typed events do

# shellcheck source=selftests/logging.sh
. "${0%/*}/../../logging.sh"

modprobe evtrace_test_rust
save_trace
assert_like_oracle 68
assert_eq "$(text rust:own)" '[    Up] [READY|ERROR ] 0x09 0xff 0x2000 C (null)'

twin='{"len":1500,"queue":"rx","link":0,"head":"0102","arg0":-3}'
assert_eq "$(fields rust:twin)" "[$twin,$twin]"
assert_eq "$(grep -c '"rust:life"' $debugfs/events)" 1 "classes of a line that is inlined twice"
