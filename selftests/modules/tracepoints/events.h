/* SPDX-License-Identifier: GPL-2.0 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM probed

#ifndef PROBED_TYPES
#define PROBED_TYPES
enum probed_colour { PROBED_RED = -1, PROBED_GREEN = 7 };

void probed_nest(int depth);
int probed_refuse(void);
#endif

#if !defined(PROBED_EVENTS_H) || defined(TRACE_HEADER_MULTI_READ)
#define PROBED_EVENTS_H

#include <linux/tracepoint.h>

TRACE_DEFINE_ENUM(PROBED_RED);
TRACE_DEFINE_ENUM(PROBED_GREEN);

/* Every kind of field, from as many arguments as a tracepoint can have. */
TRACE_EVENT(probed_kinds,
	TP_PROTO(u8 tiny, s64 wide, s16 small, bool yes, const char *text, const u16 *list,
		 int count, const char *literal, int colour, u32 mode, const void *code, u64 last),
	TP_ARGS(tiny, wide, small, yes, text, list, count, literal, colour, mode, code, last),
	TP_STRUCT__entry(__field(u8, tiny)
			 __field(s64, wide)
			 __field(s16, small)
			 __string(text, text)
			 __field(bool, yes)
			 __dynamic_array(u16, list, count)
			 __rel_string(relative, text)
			 __cpumask(cpus)
			 __field(const char *, literal)
			 __field(int, colour)
			 __field(u32, mode)
			 __field(const void *, code)
			 __array(char, mac, 6)
			 __field(u64, last)),
	TP_fast_assign(__entry->tiny = tiny;
		       __entry->wide = wide;
		       __entry->small = small;
		       __assign_str(text);
		       __entry->yes = yes;
		       memcpy(__get_dynamic_array(list), list, count * sizeof(*list));
		       __assign_rel_str(relative);
		       __assign_cpumask(cpus, cpumask_bits(cpumask_of(0)));
		       __entry->literal = literal;
		       __entry->colour = colour;
		       __entry->mode = mode;
		       __entry->code = code;
		       memcpy(__entry->mac, "\1\0\3\0\5\6", 6);
		       __entry->last = last;),
	TP_printk("%s %s %s %ps %pM", __entry->literal,
		  __print_symbolic(__entry->colour, { PROBED_RED, "red" },
				   { PROBED_GREEN, "green" }),
		  __print_flags(__entry->mode, "|", { BIT(0), "read" }, { (u32)2 << 1, "write" }),
		  __entry->code, __entry->mac));

/* Leaves @size bytes of 0xff wherever it is written. */
TRACE_EVENT(probed_dirty,
	TP_PROTO(int size),
	TP_ARGS(size),
	TP_STRUCT__entry(__dynamic_array(u8, ones, size)),
	TP_fast_assign(memset(__get_dynamic_array(ones), 0xff, size);),
	TP_printk("%u", __get_dynamic_array_len(ones)));

/* Sets only some of its bytes. */
TRACE_EVENT(probed_lazy,
	TP_PROTO(int size),
	TP_ARGS(size),
	TP_STRUCT__entry(__field(u64, unset)
			 __array(char, name, 16)
			 __dynamic_array(u8, blank, size)),
	TP_fast_assign(memcpy(__entry->name, "name\0stalebytes", 16);),
	TP_printk("%s", __entry->name));

/* Passes itself while its record is half written. */
TRACE_EVENT(probed_nested,
	TP_PROTO(int depth),
	TP_ARGS(depth),
	TP_STRUCT__entry(__field(int, before) __field(int, after)),
	TP_fast_assign(__entry->before = depth;
		       probed_nest(depth - 1);
		       __entry->after = depth;),
	TP_printk("%d %d", __entry->before, __entry->after));

/* Points to a string that the record does not contain. */
TRACE_EVENT(probed_pointer,
	TP_PROTO(const char *text),
	TP_ARGS(text),
	TP_STRUCT__entry(__field(const char *, text)),
	TP_fast_assign(__entry->text = text;),
	TP_printk("%s", __entry->text));

/* Chooses lists of labels by conditions, as kvm_exit and aer_event do. */
TRACE_EVENT(probed_conditional,
	TP_PROTO(int value),
	TP_ARGS(value),
	TP_STRUCT__entry(__field(int, isa)
			 __field(int, reason)
			 __field(u32, status)
			 __field(int, result)
			 __field(u32, mode)),
	TP_fast_assign(__entry->isa = value;
		       __entry->reason = value;
		       __entry->status = value;
		       __entry->result = value;
		       __entry->mode = value;),
	TP_printk("%c %s %s %s %s", __entry->isa ? ')' : '"',
		  __entry->isa == 1 ? __print_symbolic(__entry->reason & 0xff, { 1, "vmx" }) :
				      __print_symbolic(__entry->reason, { 1, "svm" }),
		  __entry->isa == 2 ? __print_flags(__entry->status, "|", { 1, "corrected" }) :
				      __print_flags(__entry->status, "|", { 1, "fatal" }),
		  __entry->result > 5 ? __print_symbolic(__entry->result, { 1, "high" }) :
					__print_symbolic(__entry->result, { 1, "low" }),
		  __entry->mode ? __print_flags(__entry->mode, "|", { 1, "read" }) : "none"));

/* Has a field that no schema allows, as it exceeds the limit of the fixed part. */
TRACE_EVENT(probed_unavailable,
	TP_PROTO(int value),
	TP_ARGS(value),
	TP_STRUCT__entry(__array(u8, bytes, 3000)),
	TP_fast_assign(__entry->bytes[0] = value;),
	TP_printk("%d", __entry->bytes[0]));

TRACE_EVENT_FN(probed_refused,
	TP_PROTO(int value),
	TP_ARGS(value),
	TP_STRUCT__entry(__field(int, value)),
	TP_fast_assign(__entry->value = value;),
	TP_printk("%d", __entry->value),
	probed_refuse, NULL);

#endif /* PROBED_EVENTS_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE events
#include <trace/define_trace.h>
