/* SPDX-License-Identifier: GPL-2.0 */
#ifndef EVTRACE_BENCH_H
#define EVTRACE_BENCH_H

#include <linux/types.h>

/*
 * Each loop logs @count events. Those with a payload log the @size bytes at
 * @data, which are a C string too.
 */
#define BENCH_LOOPS(X)	\
	X(rust_typed)	\
	X(rust_raw)	\
	X(rust_string)	\
	X(rust_line)	\
	X(c_typed)	\
	X(c_raw)	\
	X(c_string)	\
	X(c_line)	\
	X(c_line_string) \
	X(trace_printk)	\
	X(trace_printk_string) \
	X(ftrace_event)	\
	X(ftrace_blob)	\
	X(ftrace_string)

#define DECLARE_LOOP(name) void bench_##name(u32 count, const u8 *data, size_t size);
BENCH_LOOPS(DECLARE_LOOP)

#endif /* EVTRACE_BENCH_H */
