/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reduces the macros of a tracepoint header to six, which each pass over the
 * header defines. With PASS defined as P, they are:
 *
 *	P_CLASS(call, proto, args, tstruct, assign)
 *	P_EVENT(call, name)
 *	P_FIELD(type, item)
 *	P_ARRAY(type, item, len)
 *	P_ROOM(type, item, len)		a slice that the assignments fill
 *	P_BORROWED(item, src, max)	a string that exists already
 */

/* Some headers keep their helpers for whoever creates the tracepoints. Create none. */
#undef TRACEPOINTS_ENABLED
#undef DEFINE_TRACE
#define DEFINE_TRACE(...)
#undef DEFINE_TRACE_FN
#define DEFINE_TRACE_FN(...)
#undef DEFINE_TRACE_SYSCALL
#define DEFINE_TRACE_SYSCALL(...)
#undef DECLARE_TRACE
#define DECLARE_TRACE(...)
#undef DECLARE_TRACE_CONDITION
#define DECLARE_TRACE_CONDITION(...)
#undef DECLARE_TRACE_EVENT
#define DECLARE_TRACE_EVENT(...)
#undef DECLARE_TRACE_EVENT_CONDITION
#define DECLARE_TRACE_EVENT_CONDITION(...)
#undef DECLARE_TRACE_EVENT_SYSCALL
#define DECLARE_TRACE_EVENT_SYSCALL(...)
#undef DECLARE_EVENT_NOP
#define DECLARE_EVENT_NOP(...)

#define TRACE_HEADER_MULTI_READ
#define CREATE_TRACE_POINTS
#include HEADER
#undef CREATE_TRACE_POINTS
#define TRACE_HEADER_MULTI_READ

/* These define most kinds of field, and of assignment, by those that are redefined below. */
#include <trace/stages/stage6_event_callback.h>
#include <trace/stages/stage5_get_offsets.h>

#define IN_PASS(what) __PASTE(PASS, what)

#undef __field
#define __field(type, item) IN_PASS(_FIELD)(type, item)
#undef __field_ext
#define __field_ext(type, item, filter) __field(type, item)
#undef __field_struct
#define __field_struct(type, item) __field(type, item)
#undef __array
#define __array(type, item, len) IN_PASS(_ARRAY)(type, item, len)
#undef __dynamic_array
#define __dynamic_array(type, item, len) IN_PASS(_ROOM)(type, item, len)
#undef __string_len
#define __string_len(item, src, len) IN_PASS(_BORROWED)(item, src, len)
#undef __string
#define __string(item, src) __string_len(item, src, EVTRACE_STRING_LIMIT)

#undef __assign_str
#define __assign_str(item) ((void)0)
#undef __get_dynamic_array
#define __get_dynamic_array(item) ((void *)__slices.room_##item)
#undef __get_dynamic_array_len
#define __get_dynamic_array_len(item) (__entry->__count_##item * UNIT(*__slices.room_##item))

#undef TP_STRUCT__entry
#define TP_STRUCT__entry(args...) args

/* Expands to IN_PASS(what), or to a macro that ignores its arguments. See quirks.h. */
#define UNLESS_SKIPPED(call, what) __PASTE(SKIPPED_, __is_defined(SKIP_##call))(what)
#define SKIPPED_0(what) IN_PASS(what)
#define SKIPPED_1(what) IGNORE
#define IGNORE(...)

#define DECLARE_EVENT_CLASS(call, proto, args, tstruct, assign, print)			\
	UNLESS_SKIPPED(call, _CLASS)(call, PARAMS(proto), PARAMS(args),			\
				     PARAMS(tstruct), PARAMS(assign))
#define DEFINE_EVENT(call, name, ...) UNLESS_SKIPPED(call, _EVENT)(call, name)
#define DEFINE_EVENT_CONDITION DEFINE_EVENT
#define DEFINE_EVENT_FN DEFINE_EVENT
#define DEFINE_EVENT_PRINT DEFINE_EVENT

#define TRACE_EVENT(name, proto, args, tstruct, assign, ...)				\
	DECLARE_EVENT_CLASS(name, PARAMS(proto), PARAMS(args), PARAMS(tstruct),		\
			    PARAMS(assign), unused)					\
	DEFINE_EVENT(name, name)
#define TRACE_EVENT_FN TRACE_EVENT
#define TRACE_EVENT_SYSCALL TRACE_EVENT
#define TRACE_EVENT_CONDITION(name, proto, args, cond, tstruct, assign, ...)		\
	TRACE_EVENT(name, PARAMS(proto), PARAMS(args), PARAMS(tstruct), PARAMS(assign))
#undef TRACE_EVENT_FN_COND
#define TRACE_EVENT_FN_COND TRACE_EVENT_CONDITION

#define DECLARE_TRACE(...)
#define DECLARE_TRACE_CONDITION(...)
#define DEFINE_EVENT_NOP(...)
#define TRACE_EVENT_NOP(...)
