/* SPDX-License-Identifier: GPL-2.0 */
/* Typed and raw events. */
#ifndef _LINUX_EVTRACE_EVENT_H
#define _LINUX_EVTRACE_EVENT_H

#include <linux/evtrace/types.h>
#include <linux/limits.h>

/**
 * struct evtrace_label - the name of a value of an enumeration, or of a mask
 * @name: 1 to 127 bytes of UTF-8 without control characters
 * @value: the value or mask
 */
struct evtrace_label {
	const char *name;
	u64 value;
};

/**
 * EVTRACE_LABEL() - a &struct evtrace_label that is named as its constant is
 * @constant: an enumerator or a macro
 */
#define EVTRACE_LABEL(constant) { #constant, (__force u64)(constant) }

/**
 * EVTRACE_EVENT() - declare an event
 * @event: the identifier to give to evtrace_emit()
 * @name: the name that readers see, such as "drv:rx"
 * @...: up to 16 fields
 *
 * This stands at file scope, in a .c file or in a header that several share.
 * The event needs no other set-up, and can be logged from the start of the
 * module's init to the end of its exit. For example::
 *
 *	EVTRACE_EVENT(drv_rx, "drv:rx",
 *		      EVTRACE_INT(u32, len),
 *		      EVTRACE_STRING(queue));
 *
 *	evtrace_emit(drv_rx, skb->len, "default");
 *
 * ======================================= ==================================
 * Field                                   What evtrace_emit() takes for it
 * ======================================= ==================================
 * EVTRACE_INT(type, name)                 an integer
 * EVTRACE_HEX(type, name)                 one that is shown in hexadecimal
 * EVTRACE_BOOL(name)                      a bool
 * EVTRACE_ENUM(type, name, labels)        an integer that labels name
 * EVTRACE_FLAGS(type, name, labels)       one whose bits labels name
 * EVTRACE_POINTER(name)                   a pointer
 * EVTRACE_CODE(name)                      a pointer to code
 * EVTRACE_STRING(name)                    a string
 * EVTRACE_STRING_N(name)                  a string and the most bytes to read
 * EVTRACE_BYTES(name)                     a pointer and a number of bytes
 * EVTRACE_ARRAY(type, name)               a pointer and a number of integers
 * EVTRACE_HEX_ARRAY(type, name)           likewise
 * EVTRACE_CODE_ARRAY(name)                likewise, of unsigned long
 * EVTRACE_FIXED_BYTES(name, count)        a pointer to count bytes
 * EVTRACE_FIXED_ARRAY(type, name, count)  a pointer to count integers
 * ======================================= ==================================
 *
 * Labels are an array of &struct evtrace_label. A NULL array is logged as
 * empty, or as zeros if its size is fixed.
 */
#define EVTRACE_EVENT(event, name, ...)						\
	static struct evtrace_site __evtrace_site_##event __maybe_unused;	\
										\
	/* Out of line, so that the caller gets no stack frame from it. */	\
	static noinline notrace __no_stack_protector __maybe_unused void	\
	evtrace_emit_##event(struct evtrace_site *__site			\
			     __evtrace_each(__evtrace_parameter, __VA_ARGS__))	\
	{									\
		struct { __evtrace_each(__evtrace_member, __VA_ARGS__) } __packed __fixed; \
		const void *__slices[1 __evtrace_each(__evtrace_slices, __VA_ARGS__)] \
			__uninitialized;					\
		const void **__next __maybe_unused = __slices;			\
										\
		static_assert(sizeof(__fixed) <= 2048,				\
			      "the fields of fixed size exceed 2048 bytes");	\
		__evtrace_each(__evtrace_store, __VA_ARGS__)			\
		evtrace_log(__site, &__fixed, __next == __slices ? NULL : __slices); \
	}									\
										\
	static const struct evtrace_declared_field __evtrace_fields_##event[] = { \
		__evtrace_each(__evtrace_describe, __VA_ARGS__)			\
	};									\
	static const struct evtrace_declaration evtrace_event_##event __maybe_unused = { \
		&__evtrace_site_##event, "" name, __evtrace_fields_##event,	\
		ARRAY_SIZE(__evtrace_fields_##event)				\
	}

/**
 * EVTRACE_RAW_EVENT() - declare an event that is only bytes
 * @event: as for EVTRACE_EVENT()
 * @name: likewise
 *
 * evtrace_emit() takes a pointer and a size. Readers see one field, "data".
 */
#define EVTRACE_RAW_EVENT(event, name) EVTRACE_EVENT(event, name, EVTRACE_BYTES(data))

/**
 * evtrace_enabled() - test whether any mux wants an event
 * @event: the identifier from EVTRACE_EVENT()
 *
 * Use it to skip work that only the event needs.
 *
 * Context: Any.
 */
#define evtrace_enabled(event) \
	__evtrace_test(evtrace_event_marker, evtrace_event_##event, __evtrace_site_##event)

/**
 * evtrace_emit() - log an event
 * @event: the identifier from EVTRACE_EVENT()
 * @...: the values of its fields
 *
 * While no mux wants the event, this is one no-op instruction, and the values
 * are not evaluated.
 *
 * Context: Any in which a tracepoint could stand.
 */
#define evtrace_emit(event, ...)						\
do {										\
	if (__evtrace_test(evtrace_event_marker, evtrace_event_##event,		\
			   __evtrace_site_##event))				\
		evtrace_emit_##event(&__evtrace_site_##event, ##__VA_ARGS__);	\
} while (0)

/*
 * A field is a list: its form, an identifier, the type of its elements, their
 * number if it is fixed, their kind, and its labels and their number.
 */
#define EVTRACE_INT(type, name) \
	(scalar, field_##name, type, 0, __evtrace_kind(type), NULL, 0)
#define EVTRACE_HEX(type, name) \
	(scalar, field_##name, type, 0, EVTRACE_KIND_HEX, NULL, 0)
#define EVTRACE_BOOL(name) \
	(scalar, field_##name, bool, 0, EVTRACE_KIND_BOOL, NULL, 0)
#define EVTRACE_ENUM(type, name, labels) \
	(scalar, field_##name, type, 0, __evtrace_enum_kind(type), labels, ARRAY_SIZE(labels))
#define EVTRACE_FLAGS(type, name, labels) \
	(scalar, field_##name, type, 0, EVTRACE_KIND_FLAGS, labels, ARRAY_SIZE(labels))
#define EVTRACE_POINTER(name) \
	(address, field_##name, unsigned long, 0, EVTRACE_KIND_POINTER, NULL, 0)
#define EVTRACE_CODE(name) \
	(address, field_##name, unsigned long, 0, EVTRACE_KIND_CODE, NULL, 0)
#define EVTRACE_STRING(name) \
	(string, field_##name, char, 0, EVTRACE_KIND_TEXT, NULL, 0)
#define EVTRACE_STRING_N(name) \
	(string_n, field_##name, char, 0, EVTRACE_KIND_TEXT, NULL, 0)
#define EVTRACE_BYTES(name) \
	(bytes, field_##name, u8, 0, EVTRACE_KIND_BYTES, NULL, 0)
#define EVTRACE_ARRAY(type, name) \
	(slice, field_##name, type, 0, __evtrace_kind(type), NULL, 0)
#define EVTRACE_HEX_ARRAY(type, name) \
	(slice, field_##name, type, 0, EVTRACE_KIND_HEX, NULL, 0)
#define EVTRACE_CODE_ARRAY(name) \
	(slice, field_##name, unsigned long, 0, EVTRACE_KIND_CODE, NULL, 0)
#define EVTRACE_FIXED_BYTES(name, count) \
	(blob, field_##name, u8, count, EVTRACE_KIND_BYTES, NULL, 0)
#define EVTRACE_FIXED_ARRAY(type, name, count) \
	(array, field_##name, type, count, __evtrace_kind(type), NULL, 0)

/* The rest of this file serves the macros above. rust/core/event/c.rs has the other side. */

struct evtrace_declared_field {
	const char *name;
	const struct evtrace_label *labels;
	u32 nr_labels;
	u32 count;
	u8 kind;
	u8 shape;
	u8 size;
};

struct evtrace_declaration {
	struct evtrace_site *site;
	const char *name;
	const struct evtrace_declared_field *fields;
	size_t nr_fields;
};

struct evtrace_text {
	const char *bytes;
	size_t len;
};

extern const struct kernel_param_ops evtrace_event_marker;

struct evtrace_text evtrace_measure_string(const char *string, size_t limit);

static __always_inline u32 __evtrace_put_string(const void **to, const char *string, size_t limit)
{
	struct evtrace_text text = evtrace_measure_string(string, limit);

	*to = text.bytes;
	return text.len;
}

/* A count that does not fit makes the event oversize, and so is counted as a loss. */
static __always_inline u32 __evtrace_put_slice(const void **to, const void *elements, size_t count)
{
	*to = elements ?: to;
	if (!elements)
		return 0;
	return count > U32_MAX ? U32_MAX : count;
}

static __always_inline void __evtrace_put_array(void *to, const void *elements, size_t size)
{
	if (elements)
		__builtin_memcpy(to, elements, size);
	else
		__builtin_memset(to, 0, size);
}

#define __evtrace_kind(type)							\
	(__same_type(type, bool) ? EVTRACE_KIND_BOOL :				\
	 is_signed_type(type) ? EVTRACE_KIND_SIGNED : EVTRACE_KIND_UNSIGNED)
#define __evtrace_enum_kind(type) \
	(is_signed_type(type) ? EVTRACE_KIND_SIGNED_ENUM : EVTRACE_KIND_ENUM)

/* Each of these hands a field's list to the macro for its form. */
#define __evtrace_parameter(field)	__evtrace_code(__evtrace_parameter_ field)
#define __evtrace_member(field)		__evtrace_code(__evtrace_member_ field)
#define __evtrace_slices(field)		__evtrace_code(__evtrace_slices_ field)
#define __evtrace_store(field)		__evtrace_code(__evtrace_store_ field)
#define __evtrace_describe(field)	__evtrace_code(__evtrace_describe_ field)

#define __evtrace_parameter_(form, id, type, ...) \
	__evtrace_code(, __evtrace_takes_##form(id, type))
#define __evtrace_member_(form, id, type, count, ...) __evtrace_code(		\
	static_assert(__builtin_classify_type(*(type *)NULL) <= 4 && sizeof(type) <= 8, \
		      #id " must have an integer type of at most 64 bits");	\
	__typeof__(__builtin_choose_expr(__evtrace_shape_##form == EVTRACE_SHAPE_SLICE, \
					 (u32)0, *(type *)NULL)) id[(count) ?: 1];)
#define __evtrace_slices_(form, ...) \
	__evtrace_code(+(__evtrace_shape_##form == EVTRACE_SHAPE_SLICE))
#define __evtrace_store_(form, id, ...) __evtrace_code(__evtrace_store_##form(id);)
#define __evtrace_describe_(form, id, type, count, kind, labels, nr_labels)	\
	{ &(#id)[sizeof("field_") - 1], labels, nr_labels, count, kind,		\
	  __evtrace_shape_##form, sizeof(type) },

#define __evtrace_shape_scalar			EVTRACE_SHAPE_SCALAR
#define __evtrace_takes_scalar(id, type)	type id
#define __evtrace_store_scalar(id)		(__fixed.id[0] = (id))

#define __evtrace_shape_address			EVTRACE_SHAPE_SCALAR
#define __evtrace_takes_address(id, type)	const void *id
#define __evtrace_store_address(id)		(__fixed.id[0] = (unsigned long)(id))

#define __evtrace_shape_string			EVTRACE_SHAPE_SLICE
#define __evtrace_takes_string(id, type)	const type *id
#define __evtrace_store_string(id) \
	(__fixed.id[0] = __evtrace_put_string(__next++, id, SIZE_MAX))

#define __evtrace_shape_string_n		EVTRACE_SHAPE_SLICE
#define __evtrace_takes_string_n(id, type)	const type *id, size_t id##__count
#define __evtrace_store_string_n(id) \
	(__fixed.id[0] = __evtrace_put_string(__next++, id, id##__count))

#define __evtrace_shape_slice			EVTRACE_SHAPE_SLICE
#define __evtrace_takes_slice(id, type)		const type *id, size_t id##__count
#define __evtrace_store_slice(id) \
	(__fixed.id[0] = __evtrace_put_slice(__next++, id, id##__count))

#define __evtrace_shape_bytes			EVTRACE_SHAPE_SLICE
#define __evtrace_takes_bytes(id, type)		__evtrace_takes_slice(id, void)
#define __evtrace_store_bytes(id)		__evtrace_store_slice(id)

#define __evtrace_shape_array			EVTRACE_SHAPE_ARRAY
#define __evtrace_takes_array(id, type)		const type *id
#define __evtrace_store_array(id)		__evtrace_put_array(__fixed.id, id, sizeof(__fixed.id))

#define __evtrace_shape_blob			EVTRACE_SHAPE_ARRAY
#define __evtrace_takes_blob(id, type)		const void *id
#define __evtrace_store_blob(id)		__evtrace_store_array(id)

#endif /* _LINUX_EVTRACE_EVENT_H */
