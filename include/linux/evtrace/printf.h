/* SPDX-License-Identifier: GPL-2.0 */
/* Log lines with a format string. */
#ifndef _LINUX_EVTRACE_PRINTF_H
#define _LINUX_EVTRACE_PRINTF_H

#include <linux/build_bug.h>
#include <linux/evtrace/types.h>

/**
 * evtrace_printf() - log a line, with no declaration
 * @event_name: the name that readers see, such as "drv:rx"
 * @fmt: a literal format as for printk()
 * @...: up to 16 arguments, whose types are checked against @fmt
 *
 * Only the arguments are recorded; the reader does the formatting. "name="
 * before a conversion names its field, and the others are arg0, arg1 and so on.
 *
 * The conversions are those of integers, characters and strings, and the
 * pointer extensions S, s, x, I4, i4, I6, i6, M, m, U and h. A pointer is never
 * hashed. Any other conversion fails the build or the loading of the module.
 *
 * While no mux wants the line, this is one no-op instruction, and the arguments
 * are not evaluated.
 *
 * Context: Any in which a tracepoint could stand.
 */
#define evtrace_printf(event_name, fmt, ...)					\
do {										\
	enum { __evtrace_count = __evtrace_each(__evtrace_one, __VA_ARGS__) 0 }; \
	static u32 __evtrace_plan[__evtrace_count + 1];				\
	static struct evtrace_line __evtrace_line = {				\
		.plan = __evtrace_plan,						\
		.name = "" event_name,						\
		.format = "" fmt,						\
		.file = __FILE__,						\
		.line = __LINE__,						\
		.nr_args = __evtrace_count,					\
	};									\
										\
	_Pragma("GCC diagnostic push")						\
	_Pragma("GCC diagnostic error \"-Wformat\"")				\
	_Pragma("GCC diagnostic error \"-Wformat-extra-args\"")			\
	if (0)									\
		evtrace_check_format(" " fmt, ##__VA_ARGS__);			\
	_Pragma("GCC diagnostic pop")						\
	__evtrace_each_refused(__evtrace_refuse, fmt);				\
	if (__evtrace_test(evtrace_line_marker, __evtrace_line, __evtrace_line.site)) \
		__evtrace_print(&__evtrace_line, __evtrace_count,		\
				(const u64[__evtrace_count > 4 ? __evtrace_count : 4]) { \
					__evtrace_each(__evtrace_item, __VA_ARGS__) \
				});						\
} while (0)

/* The rest of this file serves that macro. rust/core/event/printk.rs has the other side. */

struct evtrace_line {
	struct evtrace_site site;
	u32 *plan;
	const char *name;
	const char *format;
	const char *file;
	u32 line;
	u32 nr_args;
};

extern const struct kernel_param_ops evtrace_line_marker;

/* This is never called, and does not exist. */
__printf(1, 2) void evtrace_check_format(const char *fmt, ...);

void evtrace_log_line(struct evtrace_line *line, const u64 *args);
void evtrace_log_short_line(struct evtrace_line *line, u64 a, u64 b, u64 c, u64 d);

/* A few arguments go in registers, so that the caller gets no stack frame from them. */
static __always_inline void __evtrace_print(struct evtrace_line *line, int count, const u64 *args)
{
	if (count <= 4)
		evtrace_log_short_line(line, args[0], args[1], args[2], args[3]);
	else
		evtrace_log_line(line, args);
}

#define __evtrace_one(x) __evtrace_code(!!sizeof(#x) +)
#define __evtrace_item(x) __evtrace_code((__force unsigned long)(x), __evtrace_code())

/* The core refuses all that it does not support. The compiler can spot the usual ones. */
#define __evtrace_each_refused(f, fmt)						\
do {										\
	f(fmt, "%pa"); f(fmt, "%pB"); f(fmt, "%pd"); f(fmt, "%pD");		\
	f(fmt, "%pe"); f(fmt, "%pg"); f(fmt, "%pIS"); f(fmt, "%pK");		\
	f(fmt, "%pOF"); f(fmt, "%pR"); f(fmt, "%pV"); f(fmt, "%*pb");		\
} while (0)
/* To clang a call is never constant, but a variable that holds its result can be. */
#define __evtrace_refuse(fmt, conversion)					\
do {										\
	bool __found = __evtrace_has(fmt, conversion);				\
										\
	BUILD_BUG_ON_MSG(__builtin_constant_p(__found) && __found,		\
			 "evtrace_printf() does not support " conversion);	\
} while (0)
#define __evtrace_has(fmt, conversion) \
	(__builtin_strstr(fmt, conversion) && !__builtin_strstr(fmt, "%" conversion))

#endif /* _LINUX_EVTRACE_PRINTF_H */
