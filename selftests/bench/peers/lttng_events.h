/* SPDX-License-Identifier: GPL-2.0 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM bench

#if !defined(LTTNG_BENCH_EVENTS_H) || defined(TRACE_HEADER_MULTI_READ)
#define LTTNG_BENCH_EVENTS_H

#include <lttng/tracepoint-event.h>

LTTNG_TRACEPOINT_EVENT(bench_value,
		       TP_PROTO(u32 value),
		       TP_ARGS(value),
		       TP_FIELDS(ctf_integer(u32, value, value)))

LTTNG_TRACEPOINT_EVENT(bench_blob,
		       TP_PROTO(const u8 *data, size_t size),
		       TP_ARGS(data, size),
		       TP_FIELDS(ctf_sequence(u8, data, data, u32, size)))

LTTNG_TRACEPOINT_EVENT(bench_string,
		       TP_PROTO(const char *text),
		       TP_ARGS(text),
		       TP_FIELDS(ctf_string(text, text)))

#endif

#include <lttng/define_trace.h>
