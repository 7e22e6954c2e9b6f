// SPDX-License-Identifier: GPL-2.0
/* The C side of syscalls.rs. */

#include <linux/ftrace.h>
#include <linux/trace_events.h>
#include <linux/unistd.h>
#include <trace/events/syscalls.h>
#include <trace/syscall.h>

#include "native.h"
#include "shim.h"

const struct evtrace_syscall_name evtrace_sources_syscall_names[] = {
#include "syscall_names_generated.h"
	{}
};

bool evtrace_sources_describe_syscall(struct trace_event_call *call, struct evtrace_syscall *out)
{
	const struct syscall_metadata *meta = call->data;

	if (call->flags & TRACE_EVENT_FL_TRACEPOINT || strcmp(call->class->system, "syscalls"))
		return false;
	*out = (struct evtrace_syscall) {
		.names = meta->args,
		.nr = meta->syscall_nr,
		.nr_args = meta->nb_args,
		.is_exit = call == meta->exit_event,
		.user_mask = meta->user_mask,
		.user_size_arg = meta->user_arg_size,
		.user_is_text = meta->user_arg_is_str,
	};
	return true;
}

/* As in ftrace, the calls of 32-bit programs are left out. */
static void entered(void *table, struct pt_regs *regs, long id)
{
	struct evtrace_syscall_entry entry __uninitialized;

	entry.nr = native_nr(regs);
	syscall_get_arguments(current, regs, entry.args);
	evtrace_sources_syscall_entered(table, &entry);
}

static void returned(void *table, struct pt_regs *regs, long ret)
{
	evtrace_sources_syscall_returned(table, native_nr(regs), ret);
}

struct search {
	const char *name;
	struct tracepoint *found;
};

static void compare(struct tracepoint *tracepoint, void *data)
{
	struct search *search = data;

	if (!strcmp(tracepoint->name, search->name))
		search->found = tracepoint;
}

/* Returns the built-in tracepoint @name, or NULL. */
struct tracepoint *evtrace_sources_find_tracepoint(const char *name)
{
	struct search search = { .name = name };

	for_each_kernel_tracepoint(compare, &search);
	return search.found;
}

/* Returns the tracepoint behind the events of all system calls, and the probe for it. */
struct tracepoint *evtrace_sources_syscall_hook(bool is_exit, void **func)
{
	check_trace_callback_type_sys_enter(entered);
	check_trace_callback_type_sys_exit(returned);
	*func = is_exit ? returned : entered;
	return evtrace_sources_find_tracepoint(is_exit ? "sys_exit" : "sys_enter");
}
