// SPDX-License-Identifier: GPL-2.0
/* The loops that log through tracepoints, for ftrace and the other peers. */

#include "bench.h"

#define CREATE_TRACE_POINTS
#include "ftrace_events.h"

void bench_ftrace_event(u32 count, const u8 *data, size_t size)
{
	for (u32 i = 0; i < count; i++)
		trace_bench_value(i);
}

void bench_ftrace_blob(u32 count, const u8 *data, size_t size)
{
	for (u32 i = 0; i < count; i++)
		trace_bench_blob(data, size);
}

void bench_ftrace_string(u32 count, const u8 *data, size_t size)
{
	for (u32 i = 0; i < count; i++)
		trace_bench_string(data);
}
