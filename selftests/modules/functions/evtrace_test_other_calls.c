// SPDX-License-Identifier: GPL-2.0
/* The same code under other names, so it takes the same addresses once the first has gone. */

#define PREFIX second_
#include "evtrace_test_calls.c"
