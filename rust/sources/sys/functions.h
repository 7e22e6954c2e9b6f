/* SPDX-License-Identifier: GPL-2.0 */
/* What the C behind functions, stacks and latencies shares with Rust, and with itself. */

#ifndef EVTRACE_SOURCES_FUNCTIONS_H
#define EVTRACE_SOURCES_FUNCTIONS_H

#include <linux/irqflags.h>
#include <linux/preempt.h>

#include "shim.h"

struct evtrace_calls;
struct evtrace_returns;
struct ftrace_regs;
struct task_struct;

/**
 * struct evtrace_tracing - the innermost code on a CPU whose calls are the tracer's own
 * @state: its evtrace_sources_state(), or 0 if there is none
 * @regs: those of the call that it logs, or NULL
 */
struct evtrace_tracing {
	u64 state;
	struct ftrace_regs *regs;
};

DECLARE_PER_CPU(struct evtrace_tracing, evtrace_sources_tracing);

/* The CPU's flags and its preemption count, which is not 0: preemption must be off. */
static __always_inline u64 evtrace_sources_state(void)
{
	return (u64)arch_local_save_flags() << 32 | (u32)preempt_count() |
	       !IS_ENABLED(CONFIG_PREEMPT_COUNT);
}

/*
 * Code that interrupts other code has a higher rank than that, and code that it
 * calls has the same, unless it disables interrupts. An interrupt calls a few
 * functions before it is in the preemption count. Those differ from what they
 * interrupt only in that interrupts are off.
 */
static __always_inline u32 evtrace_sources_rank(u64 state)
{
	u32 level = state & (NMI_MASK | HARDIRQ_MASK | SOFTIRQ_OFFSET);

	return state ? level + 1 + !!arch_irqs_disabled_flags(state >> 32) : 0;
}

/* faults.c */
struct evtrace_returns *evtrace_sources_faults_new(const void *const *exit, size_t index);

/* ftrace.c */
struct evtrace_calls *evtrace_sources_calls_new(const void *const *outlet, u32 ignored);
int evtrace_sources_calls_set(struct evtrace_calls *calls, unsigned long *ips, unsigned int count);
void evtrace_sources_calls_free(struct evtrace_calls *calls);
struct evtrace_returns *evtrace_sources_graph_new(const void *const *entry, const void *const *exit,
						  u32 ignored, unsigned long *ips, int count);
void evtrace_sources_returns_free(struct evtrace_returns *returns);

/* ftrace.rs */
void evtrace_sources_count_missed(const void *site, bool is_nesting, u64 count);

/* traceable.c */
int evtrace_sources_visit_functions(loff_t first,
				    int (*visit)(void *data, const char *line, size_t size),
				    void *data);
int evtrace_sources_watch_modules(void);
void evtrace_sources_unwatch_modules(void);

/* traceable.rs */
void evtrace_sources_module_coming(const char *name, const void *text, size_t text_size,
				   const void *init, size_t init_size);

/* stack.c */
void evtrace_sources_log_stack(const void *site, u16 event_id, struct module *core);

/* timing.c */
void *evtrace_sources_timing_probe(const char *name);

/* timing.rs */
void evtrace_sources_waking(void *wakeups, struct task_struct *task);
void evtrace_sources_woken(void *wakeups, struct task_struct *task);
void evtrace_sources_switching(void *wakeups, struct task_struct *prev, struct task_struct *next);
void evtrace_sources_freeing(void *threads, struct task_struct *task);
void evtrace_sources_calling(void *syscalls, struct task_struct *task, long id);
void evtrace_sources_returning(void *syscalls, struct task_struct *task, long ret);
void evtrace_sources_interrupted(void *handlers, u32 cpu);
void evtrace_sources_handled(void *handlers, u32 cpu, int irq, const char *name);

#endif /* EVTRACE_SOURCES_FUNCTIONS_H */
