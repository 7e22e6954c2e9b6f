// SPDX-License-Identifier: GPL-2.0
/* The loops that log from C. */

#include <linux/evtrace.h>
#include <linux/kernel.h>

#include "bench.h"

EVTRACE_EVENT(typed, "bench:c_typed", EVTRACE_INT(u32, value));
EVTRACE_RAW_EVENT(raw, "bench:c_raw");
EVTRACE_EVENT(string, "bench:c_string", EVTRACE_STRING(text));

#define LOOP(name, statement)						\
	void bench_##name(u32 count, const u8 *data, size_t size)	\
	{								\
		for (u32 i = 0; i < count; i++)				\
			statement;					\
	}

LOOP(c_typed, evtrace_emit(typed, i))
LOOP(c_raw, evtrace_emit(raw, data, size))
LOOP(c_string, evtrace_emit(string, data))
LOOP(c_line, evtrace_printf("bench:c_line", "value=%u", i))
LOOP(c_line_string, evtrace_printf("bench:c_line_string", "value=%u text=%s", i, data))
LOOP(trace_printk, trace_printk("value=%u\n", i))
LOOP(trace_printk_string, trace_printk("value=%u text=%s\n", i, data))
