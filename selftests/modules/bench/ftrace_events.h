/* SPDX-License-Identifier: GPL-2.0 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM evtrace_bench

#if !defined(EVTRACE_BENCH_EVENTS_H) || defined(TRACE_HEADER_MULTI_READ)
#define EVTRACE_BENCH_EVENTS_H

#include <linux/tracepoint.h>

TRACE_EVENT(bench_value,
	    TP_PROTO(u32 value),
	    TP_ARGS(value),
	    TP_STRUCT__entry(__field(u32, value)),
	    TP_fast_assign(__entry->value = value;),
	    TP_printk("value=%u", __entry->value));

TRACE_EVENT(bench_blob,
	    TP_PROTO(const u8 *data, size_t size),
	    TP_ARGS(data, size),
	    TP_STRUCT__entry(__dynamic_array(u8, data, size)),
	    TP_fast_assign(memcpy(__get_dynamic_array(data), data, size);),
	    TP_printk("size=%u", __get_dynamic_array_len(data)));

TRACE_EVENT(bench_string,
	    TP_PROTO(const char *text),
	    TP_ARGS(text),
	    TP_STRUCT__entry(__string(text, text)),
	    TP_fast_assign(__assign_str(text);),
	    TP_printk("text=%s", __get_str(text)));

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE ftrace_events
#include <trace/define_trace.h>
