/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a mux sees of events and their types. Any context may call all of it.
 *
 * A type, its names and its fields last for the call of subscribe(), and for as
 * long as route() and after() get the rule that this sets.
 */
#ifndef _LINUX_EVTRACE_RECORD_H
#define _LINUX_EVTRACE_RECORD_H

#include <linux/build_bug.h>
#include <linux/evtrace/types.h>
#include <linux/stddef.h>
#include <linux/types.h>

/* A type of event. */
struct evtrace_event_type;
/* Where to find a field in the events of one type. */
struct evtrace_field;
/* An event that is being logged. It lasts for the call of route() or after(). */
struct evtrace_record;

/**
 * struct evtrace_field_info - the description of a field
 * @name: its name
 * @kind: what its elements mean
 * @shape: whether it has one element, a fixed number, or as many as each event says
 * @size: the bytes in an element: 1, 2, 4 or 8
 * @count: the number of elements, or 0 for a slice
 */
struct evtrace_field_info {
	const char *name;
	enum evtrace_kind kind;
	enum evtrace_shape shape;
	u32 size;
	u32 count;
};

static_assert(sizeof(struct evtrace_field_info) == 24);
static_assert(offsetof(struct evtrace_field_info, kind) == 8);
static_assert(offsetof(struct evtrace_field_info, shape) == 12);
static_assert(offsetof(struct evtrace_field_info, size) == 16);
static_assert(EVTRACE_KIND_BYTES == 10 && EVTRACE_SHAPE_SLICE == 2);

/**
 * evtrace_type_name() - get the name of a type of event
 * @type: the type
 *
 * Return: The name, such as "sched:sched_switch". Several types may share one.
 */
const char *evtrace_type_name(const struct evtrace_event_type *type);

/**
 * evtrace_type_is_dormant() - say whether only muxes with wants_dormant are offered a type
 * @type: the type
 *
 * Return: Whether it is dormant.
 */
bool evtrace_type_is_dormant(const struct evtrace_event_type *type);

/**
 * evtrace_type_field() - look a field up, which is best done once, in subscribe()
 * @type: the type
 * @name: the field's name
 *
 * Return: The field, or NULL if there is none of that name.
 */
const struct evtrace_field *evtrace_type_field(const struct evtrace_event_type *type,
					       const char *name);

/**
 * evtrace_type_field_at() - go through the fields of a type
 * @type: the type
 * @index: the field's position, from 0
 * @info: set to the field's description, unless it is NULL
 *
 * Return: The field, or NULL if there are no more.
 */
const struct evtrace_field *evtrace_type_field_at(const struct evtrace_event_type *type,
						  size_t index, struct evtrace_field_info *info);

/**
 * evtrace_record_type() - get the type of an event
 * @event: the event
 *
 * Return: Its type.
 */
const struct evtrace_event_type *evtrace_record_type(const struct evtrace_record *event);

/**
 * evtrace_record_size() - measure an event
 * @event: the event
 *
 * Return: The size of its payload in bytes.
 */
size_t evtrace_record_size(const struct evtrace_record *event);

/**
 * evtrace_record_integer() - read a field that is a single number
 * @event: the event
 * @field: a field of its type, or NULL
 * @value: set to the number; a u64 past S64_MAX comes out negative
 *
 * Return: Whether @field is such a field. If not, @value is left alone.
 */
bool evtrace_record_integer(const struct evtrace_record *event, const struct evtrace_field *field,
			    s64 *value);

/**
 * evtrace_record_element() - read one element of an array or a slice
 * @event: the event
 * @field: a field of its type, or NULL
 * @index: the element's position, from 0
 * @value: set as by evtrace_record_integer()
 *
 * Return: Whether there is such an element. If not, @value is left alone.
 */
bool evtrace_record_element(const struct evtrace_record *event, const struct evtrace_field *field,
			    size_t index, s64 *value);

/**
 * evtrace_record_text() - read a string
 * @event: the event
 * @field: a field of its type, or NULL
 * @length: set to the string's length
 *
 * Return: The string, which no NUL ends, or NULL if @field is not a string.
 */
const char *evtrace_record_text(const struct evtrace_record *event,
				const struct evtrace_field *field, size_t *length);

/**
 * evtrace_record_bytes() - read a field of whatever kind
 * @event: the event
 * @field: a field of its type, or NULL
 * @size: set to the size of the value in bytes
 *
 * Return: The value, which may be unaligned, or NULL if @field is.
 */
const void *evtrace_record_bytes(const struct evtrace_record *event,
				 const struct evtrace_field *field, size_t *size);

#endif /* _LINUX_EVTRACE_RECORD_H */
