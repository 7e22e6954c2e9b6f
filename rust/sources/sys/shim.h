/* SPDX-License-Identifier: GPL-2.0 */
/* What the module's C and Rust share. The Rust side of each item is in sys/. */

#ifndef EVTRACE_SOURCES_SHIM_H
#define EVTRACE_SOURCES_SHIM_H

#include <linux/percpu.h>
#include <linux/sizes.h>
#include <linux/types.h>

struct module;
struct path;
struct pt_regs;
struct trace_event_call;
struct tracepoint;

/* The core's entry points. */
void evtrace_log_pinned(const void *site, const void *fixed, const void *slices);
void evtrace_lose(const void *site, bool oversize);

/* MAX_STRING + 1 in the trace format. */
#define EVTRACE_STRING_LIMIT 4096

/**
 * struct evtrace_probe_field - how a generated probe lays a field out
 * @size: its bytes in the fixed part
 * @unit: the bytes in each element that it counts, or 0 if it is not a slice
 * @text: whether it is cut at its first NUL
 */
struct evtrace_probe_field {
	u16 size;
	u8 unit;
	bool text;
};

/**
 * struct evtrace_probe - a generated probe
 * @func: the probe, whose data is the event's site
 * @fields: its fields
 * @nr_fields: how many there are
 */
struct evtrace_probe {
	void *func;
	const struct evtrace_probe_field *fields;
	size_t nr_fields;
};

/* Sets @out if there is a probe for the tracepoint that is named @wanted. */
typedef void evtrace_probe_finder_t(const char *wanted, struct evtrace_probe *out);

/**
 * struct evtrace_call - what the kernel says of one of its events
 * @system: the subsystem's name
 * @name: the event's name
 * @print_fmt: how ftrace prints it
 * @tp: its tracepoint, or NULL if it is one system call's
 * @perf_probe: the function that fills its record for perf, or NULL
 */
struct evtrace_call {
	const char *system;
	const char *name;
	const char *print_fmt;
	struct tracepoint *tp;
	void *perf_probe;
};

/**
 * struct evtrace_call_field - a member of ftrace's record of an event
 * @type: its type, as the event's format file gives it
 * @name: its name
 * @size: its size in bytes
 * @align: its alignment in bytes
 * @len: the number of elements if it is an array, or else 0
 * @is_signed: whether its elements are signed
 */
struct evtrace_call_field {
	const char *type;
	const char *name;
	u32 size;
	u32 align;
	u32 len;
	bool is_signed;
};

/**
 * struct evtrace_syscall - what the kernel says of the event of one system call
 * @names: the names of its arguments
 * @nr: its number
 * @nr_args: how many arguments it has
 * @is_exit: whether the event is its return
 * @user_mask: a bit for each argument that points to something worth recording
 * @user_size_arg: the argument that gives the size of that, or -1 if it ends with a NUL
 * @user_is_text: whether it is text although it has a size
 */
struct evtrace_syscall {
	const char *const *names;
	s32 nr;
	u8 nr_args;
	bool is_exit;
	u8 user_mask;
	s8 user_size_arg;
	bool user_is_text;
};

/* One call. From @nr on, this is the fixed part of its event, with room for three counts. */
struct evtrace_syscall_entry {
	u32 padding;
	s32 nr;
	unsigned long args[6];
	u32 counts[3];
};

/* A name of <asm/unistd.h>. */
struct evtrace_syscall_name {
	const char *name;
	long nr;
};

/**
 * struct evtrace_perf_level - where perf's probes write, at one interrupt level of one CPU
 * @record: PERF_MAX_TRACE_SIZE bytes
 * @regs: the registers that they save
 * @regs_size: the size of those
 * @busy: whether the general route is using @record
 */
struct evtrace_perf_level {
	void *record;
	struct pt_regs *regs;
	u32 regs_size;
	bool busy;
};

/* The most arguments of a tracepoint, a limit that BPF sets. */
#define EVTRACE_MAX_ARGS 12

/**
 * struct evtrace_hit - one call of a tracepoint on the general route
 * @args: its arguments, and garbage after them
 * @call: the data for perf's probes
 * @level: where they write
 * @recursion: perf's flag for @level, which keeps them from writing
 * @taken: the scratch memory to give back
 */
struct evtrace_hit {
	unsigned long args[EVTRACE_MAX_ARGS];
	struct trace_event_call *call;
	struct evtrace_perf_level *level;
	u8 *recursion;
	size_t taken;
};

/* Memory for the events that a CPU is gathering, used as a stack. */
struct evtrace_scratch {
	u8 bytes[SZ_32K];
};

extern struct evtrace_scratch __percpu *evtrace_sources_scratch;
DECLARE_PER_CPU(size_t, evtrace_sources_scratch_used);

void *evtrace_sources_scratch_take(size_t size, size_t *taken);

/* Gives back what evtrace_sources_scratch_take() has added to @taken. */
static __always_inline void evtrace_sources_scratch_give(size_t taken)
{
	barrier();
	if (taken)
		this_cpu_sub(evtrace_sources_scratch_used, taken);
}

/*
 * `Visit` in call.rs. @call is a struct trace_event_call, declared as void
 * because CONFIG_CFI requires the same pointee types in C and in Rust.
 */
typedef int evtrace_call_visitor_t(void *data, void *call);

/* calls.c */
int evtrace_sources_mount_tracefs(struct path *root);
int evtrace_sources_visit_calls(evtrace_call_visitor_t *visit, void *data);
void evtrace_sources_describe(struct trace_event_call *call, struct evtrace_call *out);
bool evtrace_sources_field(struct trace_event_call *call, size_t index,
			   struct evtrace_call_field *out);
struct trace_event_call *evtrace_sources_module_call(struct module *module, size_t index);
const char *evtrace_sources_module_constant(struct module *module, size_t index,
					    unsigned long *value);

/* general.c */
void *evtrace_sources_general_init(void);
void evtrace_sources_general_exit(void);
unsigned long evtrace_sources_irq_save(void);
void evtrace_sources_irq_restore(unsigned long flags);

/* general.rs */
void evtrace_sources_general_hit(void *probe, struct evtrace_hit *hit);

/* params.c */
extern char *evtrace_sources_param_events;
extern char *evtrace_sources_param_functions;
extern char *evtrace_sources_param_graph;
extern char *evtrace_sources_param_stacks;
extern unsigned int evtrace_sources_param_threads;

/* shim.c */
int evtrace_sources_scratch_init(void);
void evtrace_sources_scratch_exit(void);
evtrace_probe_finder_t evtrace_sources_find_probe;
void evtrace_sources_synchronize(void);

/* syscalls.c */
extern const struct evtrace_syscall_name evtrace_sources_syscall_names[];
bool evtrace_sources_describe_syscall(struct trace_event_call *call, struct evtrace_syscall *out);
struct tracepoint *evtrace_sources_find_tracepoint(const char *name);
struct tracepoint *evtrace_sources_syscall_hook(bool is_exit, void **func);

/* syscalls.rs */
void evtrace_sources_syscall_entered(void *table, struct evtrace_syscall_entry *entry);
void evtrace_sources_syscall_returned(void *table, int nr, long ret);

#endif /* EVTRACE_SOURCES_SHIM_H */
