#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: the tutorial "Write a mux", followed word for word, ends in decoded traces

# shellcheck source=selftests/tutorial.sh
. "$(dirname "$(realpath "$0")")/../tutorial.sh"

follow_tutorial write-a-mux.md
assert cmp empty/error_mux.rs "$EVTRACE/Documentation/examples/rust-mux/error_mux.rs"
