#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: the arguments of C events and lines are evaluated once if a mux wants them, else not

# shellcheck source=selftests/logging.sh
. "${0%/*}/../../logging.sh"

evaluations=/sys/module/evtrace_test_c/parameters/evaluations

modprobe evtrace minimal=0
modprobe evtrace_test_c
from_c count
assert_eq "$(<$evaluations)" 0

rmmod evtrace_test_c evtrace
modprobe evtrace_test_c
from_c count
assert_eq "$(<$evaluations)" 2
