#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: clang, which builds the debug kernel, refuses misuse of the logging macros too

# shellcheck source=selftests/lib.sh
. "$(dirname "$(realpath "$0")")/../lib.sh"

"$EVTRACE/selftests/host/misuse.sh" debug
