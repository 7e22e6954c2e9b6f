#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: a reader is woken when several sub-buffers fill between two interrupts

# shellcheck source=selftests/core.sh
. "${0%/*}/../../core.sh"

start_core minimal=0
modprobe evtrace_recorder
evtrace-torture wake
