// SPDX-License-Identifier: GPL-2.0
/* Offers the tracepoints of evtrace_bench to LTTng. */

#include <linux/module.h>
#include <lttng/tracer.h>

/* The probes are checked against these declarations. */
#include "../../modules/bench/ftrace_events.h"

#include <wrapper/tracepoint.h>

#undef TRACE_INCLUDE_FILE
#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_FILE lttng_events
#define TRACE_INCLUDE_PATH .
#define LTTNG_PACKAGE_BUILD
#define CREATE_TRACE_POINTS
#include "lttng_events.h"

MODULE_DESCRIPTION("LTTng's probes for evtrace's benchmarks");
MODULE_LICENSE("GPL");
