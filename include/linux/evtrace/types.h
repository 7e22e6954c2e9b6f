/* SPDX-License-Identifier: GPL-2.0 */
/* What events are made of, and the entry point. */
#ifndef _LINUX_EVTRACE_TYPES_H
#define _LINUX_EVTRACE_TYPES_H

#include <linux/jump_label.h>
#include <linux/moduleparam.h>
#include <linux/types.h>
#include <linux/evtrace/version.h>

/**
 * enum evtrace_kind - what the elements of a field mean
 * @EVTRACE_KIND_UNSIGNED: an unsigned integer
 * @EVTRACE_KIND_SIGNED: a signed integer
 * @EVTRACE_KIND_HEX: an unsigned integer that is shown in hexadecimal
 * @EVTRACE_KIND_BOOL: false if zero
 * @EVTRACE_KIND_POINTER: the address of data
 * @EVTRACE_KIND_CODE: the address of code
 * @EVTRACE_KIND_ENUM: an unsigned integer whose labels name values
 * @EVTRACE_KIND_SIGNED_ENUM: a signed integer whose labels name values
 * @EVTRACE_KIND_FLAGS: an unsigned integer whose labels name masks
 * @EVTRACE_KIND_TEXT: a byte of a string
 * @EVTRACE_KIND_BYTES: a byte of binary data
 *
 * The order is that of `Kind` in Rust.
 */
enum evtrace_kind {
	EVTRACE_KIND_UNSIGNED,
	EVTRACE_KIND_SIGNED,
	EVTRACE_KIND_HEX,
	EVTRACE_KIND_BOOL,
	EVTRACE_KIND_POINTER,
	EVTRACE_KIND_CODE,
	EVTRACE_KIND_ENUM,
	EVTRACE_KIND_SIGNED_ENUM,
	EVTRACE_KIND_FLAGS,
	EVTRACE_KIND_TEXT,
	EVTRACE_KIND_BYTES,
};

/**
 * enum evtrace_shape - how many elements a field has
 * @EVTRACE_SHAPE_SCALAR: one
 * @EVTRACE_SHAPE_ARRAY: a number that the declaration gives
 * @EVTRACE_SHAPE_SLICE: a number that each event gives
 */
enum evtrace_shape {
	EVTRACE_SHAPE_SCALAR,
	EVTRACE_SHAPE_ARRAY,
	EVTRACE_SHAPE_SLICE,
};

/**
 * struct evtrace_site - the state of one declared event, which starts as zeros
 * @key: on while any mux wants the event
 * @core: the core's own
 */
struct evtrace_site {
	struct static_key_false key;
	u64 core[6];
};

/**
 * evtrace_log() - the entry point, in which every way of logging ends
 * @site: the event
 * @fixed: its packed fixed part, in which a u32 count stands for each slice
 * @slices: a pointer, never NULL, to the elements of each slice
 *
 * Use evtrace_emit() or evtrace_printf(), which get these right.
 *
 * Context: Any in which a tracepoint could stand.
 */
void evtrace_log(struct evtrace_site *site, const void *fixed, const void *const *slices);

#ifdef EVTRACE_REACHABLE
/*
 * Has the core find @object before the module's init, through an entry in the
 * table of parameters that no user can see or set, and tests whether any mux
 * wants it. Nothing of this is code but the test.
 */
#define __evtrace_test(marker, object, site) ({					\
	static const struct kernel_param __evtrace_param			\
	__used __section("__param") __aligned(__alignof__(struct kernel_param)) = { \
		.name = "evtrace event",					\
		.ops = &(marker),						\
		.level = -1,							\
		.arg = (void *)&(object),					\
	};									\
	static_branch_unlikely(&(site).key);					\
})
#else
#define __evtrace_test(marker, object, site) ((void)&(marker), (void)&(object), (void)&(site), false)
#endif

/* Marks a piece of code that is no expression. */
#define __evtrace_code(...)	__VA_ARGS__

/* Expands to f(x) for each of up to 16 arguments x. */
#define __evtrace_each(f, ...)	__VA_OPT__(__evtrace_1(f, __VA_ARGS__))
#define __evtrace_1(f, x, ...)	__evtrace_code(f(x) __VA_OPT__(__evtrace_2(f, __VA_ARGS__)))
#define __evtrace_2(f, x, ...)	__evtrace_code(f(x) __VA_OPT__(__evtrace_3(f, __VA_ARGS__)))
#define __evtrace_3(f, x, ...)	__evtrace_code(f(x) __VA_OPT__(__evtrace_4(f, __VA_ARGS__)))
#define __evtrace_4(f, x, ...)	__evtrace_code(f(x) __VA_OPT__(__evtrace_5(f, __VA_ARGS__)))
#define __evtrace_5(f, x, ...)	__evtrace_code(f(x) __VA_OPT__(__evtrace_6(f, __VA_ARGS__)))
#define __evtrace_6(f, x, ...)	__evtrace_code(f(x) __VA_OPT__(__evtrace_7(f, __VA_ARGS__)))
#define __evtrace_7(f, x, ...)	__evtrace_code(f(x) __VA_OPT__(__evtrace_8(f, __VA_ARGS__)))
#define __evtrace_8(f, x, ...)	__evtrace_code(f(x) __VA_OPT__(__evtrace_9(f, __VA_ARGS__)))
#define __evtrace_9(f, x, ...)	__evtrace_code(f(x) __VA_OPT__(__evtrace_10(f, __VA_ARGS__)))
#define __evtrace_10(f, x, ...)	__evtrace_code(f(x) __VA_OPT__(__evtrace_11(f, __VA_ARGS__)))
#define __evtrace_11(f, x, ...)	__evtrace_code(f(x) __VA_OPT__(__evtrace_12(f, __VA_ARGS__)))
#define __evtrace_12(f, x, ...)	__evtrace_code(f(x) __VA_OPT__(__evtrace_13(f, __VA_ARGS__)))
#define __evtrace_13(f, x, ...)	__evtrace_code(f(x) __VA_OPT__(__evtrace_14(f, __VA_ARGS__)))
#define __evtrace_14(f, x, ...)	__evtrace_code(f(x) __VA_OPT__(__evtrace_15(f, __VA_ARGS__)))
#define __evtrace_15(f, x, ...)	__evtrace_code(f(x) __VA_OPT__(__evtrace_16(f, __VA_ARGS__)))
#define __evtrace_16(f, x, ...)	__evtrace_code(f(x) __VA_OPT__(__evtrace_17(f, __VA_ARGS__)))
#define __evtrace_17(...)	_Pragma("GCC error \"evtrace takes at most 16 values\"")

#endif /* _LINUX_EVTRACE_TYPES_H */
