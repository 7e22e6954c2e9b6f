// SPDX-License-Identifier: GPL-2.0
/*
 * Generates probes from the kernel's header <trace/events/EVTRACE_HEADER.h>, by
 * reading it several times with different meanings for its macros.
 *
 * Here __entry is the event's fixed part, and a __string is borrowed. Any other
 * dynamic array gets room in the CPU's scratch memory. Both start as zeros, and
 * text is cut at its first NUL, so that no stale byte reaches the trace.
 */

#include <linux/trace_events.h>
#include <linux/unaligned.h>

#include "shim.h"

#define FIND_PROBE __PASTE(evtrace_sources_find_in_, EVTRACE_HEADER)
evtrace_probe_finder_t FIND_PROBE;

#ifdef EVTRACE_NO_PROBES
void FIND_PROBE(const char *wanted, struct evtrace_probe *out)
{
}
#else

#include "native.h"
#include "quirks.h"

#define HEADER __stringify(trace/events/EVTRACE_HEADER.h)
#include HEADER
#include "stages.h"

/* The elements of an array of anything but integers are bytes. */
#define UNIT(type) (sizeof(type) <= 8 && !(sizeof(type) & (sizeof(type) - 1)) ? sizeof(type) : 1)
#define IS_TEXT(type) __same_type(type, char)

/* Single stores, unlike memset(), are dropped where the assignments overwrite them. */
static __always_inline void clear(u64 *words, size_t count)
{
#pragma GCC unroll 16
	for (size_t i = 0; i < count; i++)
		words[i] = 0;
}

/* Zeroes all that follows the first NUL. */
static __always_inline void cut_text(void *text, size_t size)
{
	size_t at = 0;

	/* Names of tasks are in the busiest events, so short arrays go a word at a time. */
	if (size <= 32 && size % 8 == 0) {
#pragma GCC unroll 4
		for (; at < size; at += 8) {
			u64 word = get_unaligned_le64(text + at);
			u64 nuls = (word - REPEAT_BYTE(0x01)) & ~word & REPEAT_BYTE(0x80);

			if (nuls) {
				put_unaligned_le64(word & (nuls ^ (nuls - 1)), text + at);
#pragma GCC unroll 4
				for (at += 8; at < size; at += 8)
					put_unaligned_le64(0, text + at);
				return;
			}
		}
		return;
	}
	at = strnlen(text, size);
	memset(text + at, 0, size - at);
}

/* Pass 1: the fixed part. */
#define FIXED_FIELD(type, item)		type item;
#define FIXED_ARRAY(type, item, len)		type item[len];
#define FIXED_ROOM(type, item, len)		u32 __count_##item;
#define FIXED_BORROWED(item, src, max)	u32 __count_##item;
#define FIXED_CLASS(call, proto, args, tstruct, assign)					\
	struct evtrace_fixed_##call { tstruct } __packed;
#define FIXED_EVENT(call, name)
#define PASS FIXED
#include HEADER
#undef PASS

/* Pass 2: a pointer for each slice. Writing to a borrowed one does not compile. */
#define SLICES_FIELD(type, item)
#define SLICES_ARRAY(type, item, len)
#define SLICES_ROOM(type, item, len)		typeof(type) *room_##item;
#define SLICES_BORROWED(item, src, max)	const char *borrowed_##item;
#define SLICES_CLASS(call, proto, args, tstruct, assign)				\
	struct evtrace_slices_##call { tstruct };
#define SLICES_EVENT(call, name)
#define PASS SLICES
#include HEADER
#undef PASS

/* Pass 3: the layout, which Rust checks against the event's schema. */
#define LAYOUT_FIELD(type, item)		{ sizeof(type) },
#define LAYOUT_ARRAY(type, item, len)		{ sizeof(type[len]), 0, IS_TEXT(type) },
#define LAYOUT_ROOM(type, item, len)		{ sizeof(u32), UNIT(type), IS_TEXT(type) },
#define LAYOUT_BORROWED(item, src, max)	{ sizeof(u32), 1, true },
#define LAYOUT_CLASS(call, proto, args, tstruct, assign)				\
	static const struct evtrace_probe_field evtrace_fields_##call[] __maybe_unused = { tstruct };
#define LAYOUT_EVENT(call, name)
#define PASS LAYOUT
#include HEADER
#undef PASS

/* Pass 4: what comes before the assignments. */
#define OPEN_FIELD(type, item)
#define OPEN_ARRAY(type, item, len)
#define OPEN_ROOM(type, item, len) {							\
	size_t __size = (size_t)(len) * sizeof(type);					\
											\
	__entry->__count_##item = __size / UNIT(type);					\
	__slices->room_##item = evtrace_sources_scratch_take(__size, __taken);		\
	if (!__slices->room_##item)							\
		return false;								\
	memset(__slices->room_##item, 0, __size);					\
}
#define OPEN_BORROWED(item, src, max) {							\
	const char *__text = (const char *)(src);					\
											\
	__slices->borrowed_##item = __text = __text ?: EVENT_NULL_STR;			\
	__entry->__count_##item = strnlen(__text, min_t(size_t, max, EVTRACE_STRING_LIMIT));	\
}
#define OPEN_CLASS(call, proto, args, tstruct, assign)					\
static __always_inline bool								\
evtrace_open_##call(struct evtrace_fixed_##call *__entry, struct evtrace_slices_##call *__slices,	\
	    size_t *__taken, proto)							\
{											\
	tstruct										\
	return true;									\
}
#define OPEN_EVENT(call, name)
#define PASS OPEN
#include HEADER
#undef PASS

/* Pass 5: the probe. */
#define CONVERT_ID_0
#define CONVERT_ID_1 __entry->id = get_syscall_id(__entry->id);
#define PROBE_FIELD(type, item)
#define PROBE_ARRAY(type, item, len)							\
	if (IS_TEXT(type))								\
		cut_text(__entry->item, sizeof(__entry->item));
#define PROBE_ROOM(type, item, len)							\
	if (IS_TEXT(type))								\
		__entry->__count_##item = strnlen((char *)__slices.room_##item,		\
			min_t(u32, __entry->__count_##item, EVTRACE_STRING_LIMIT));
#define PROBE_BORROWED(item, src, max)
#define PROBE_CLASS(call, proto, args, tstruct, assign)					\
static __maybe_unused void evtrace_probe_##call(void *__site, proto)			\
{											\
	u64 __words[DIV_ROUND_UP(sizeof(struct evtrace_fixed_##call), 8)]		\
		__aligned(8) __uninitialized;						\
	struct evtrace_fixed_##call *__entry = (void *)__words;				\
	struct evtrace_slices_##call __slices;						\
	size_t __taken = 0;								\
											\
	preempt_disable_notrace();							\
	clear(__words, ARRAY_SIZE(__words));						\
	if (likely(evtrace_open_##call(__entry, &__slices, &__taken, args))) {		\
		{ assign; }								\
		__PASTE(CONVERT_ID_, __is_defined(HAS_SYSCALL_ID_##call))		\
		tstruct									\
		evtrace_log_pinned(__site, __entry, &__slices);				\
	} else {									\
		evtrace_lose(__site, true);						\
	}										\
	evtrace_sources_scratch_give(__taken);						\
	preempt_enable_notrace();							\
}
#define PROBE_EVENT(call, name)								\
static __always_inline void evtrace_check_##name(void)					\
{											\
	check_trace_callback_type_##name(evtrace_probe_##call);				\
}
#define PASS PROBE
#include HEADER
#undef PASS

/* Pass 6: finding a probe by its tracepoint's name. */
#define FIND_CLASS(call, proto, args, tstruct, assign)
#define FIND_EVENT(call, name)								\
	if (!strcmp(wanted, #name))							\
		*out = (struct evtrace_probe) {						\
			evtrace_probe_##call, evtrace_fields_##call, ARRAY_SIZE(evtrace_fields_##call)	\
		}
#define PASS FIND

void FIND_PROBE(const char *wanted, struct evtrace_probe *out)
{
#include HEADER
}

#endif /* EVTRACE_NO_PROBES */
