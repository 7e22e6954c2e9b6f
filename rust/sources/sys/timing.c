// SPDX-License-Identifier: GPL-2.0
/* The probes behind the latency events. Each disables preemption, and calls timing.rs. */

#include <linux/interrupt.h>
#include <linux/sched.h>
#include <linux/string.h>
#include <trace/events/irq.h>
#include <trace/events/sched.h>
#include <trace/events/syscalls.h>

#include "functions.h"
#include "native.h"

#define PROBE(name, call, parameters...)		\
	static void on_##name(void *data, parameters)	\
	{						\
		guard(preempt_notrace)();		\
		evtrace_sources_##call;			\
	}

PROBE(sched_waking, waking(data, task), struct task_struct *task)
PROBE(sched_wakeup, woken(data, task), struct task_struct *task)
PROBE(sched_wakeup_new, woken(data, task), struct task_struct *task)
PROBE(sched_switch, switching(data, prev, next),
	bool preempt, struct task_struct *prev, struct task_struct *next, unsigned int state)
PROBE(sched_process_free, freeing(data, task), struct task_struct *task)
PROBE(sys_enter, calling(data, current, get_syscall_id(id)), struct pt_regs *regs, long id)
PROBE(sys_exit, returning(data, current, ret), struct pt_regs *regs, long ret)
PROBE(irq_handler_entry, interrupted(data, raw_smp_processor_id()),
	int irq, struct irqaction *action)
PROBE(irq_handler_exit, handled(data, raw_smp_processor_id(), irq, action->name),
	int irq, struct irqaction *action, int ret)
PROBE(vector_entry, interrupted(data, raw_smp_processor_id()), int vector)
PROBE(vector_exit, handled(data, raw_smp_processor_id(), -1, NULL), int vector)

/* Returns the probe for the tracepoint @name, or for those of x86's vectors, or else NULL. */
void *evtrace_sources_timing_probe(const char *name)
{
#define CHECKED(name) { #name, (check_trace_callback_type_##name(on_##name), on_##name) }
	const struct {
		const char *name;
		void *probe;
	} probes[] = {
		CHECKED(sched_waking),
		CHECKED(sched_wakeup),
		CHECKED(sched_wakeup_new),
		CHECKED(sched_switch),
		CHECKED(sched_process_free),
		CHECKED(sys_enter),
		CHECKED(sys_exit),
		CHECKED(irq_handler_entry),
		CHECKED(irq_handler_exit),
		{ "vector_entry", on_vector_entry },
		{ "vector_exit", on_vector_exit },
	};

	for (size_t i = 0; i < ARRAY_SIZE(probes); i++) {
		if (!strcmp(name, probes[i].name))
			return probes[i].probe;
	}
	return NULL;
}
