/* SPDX-License-Identifier: GPL-2.0 */
/* What the callbacks of ftrace and fprobe share. They fill the records of records.rs. */

#ifndef EVTRACE_SOURCES_CALLBACK_H
#define EVTRACE_SOURCES_CALLBACK_H

#include <linux/context_tracking.h>
#include <linux/fprobe.h>
#include <linux/slab.h>

#include "functions.h"

/*
 * Whether a grace period waits for this CPU, as the core needs. Unlike
 * tracepoints, functions also run as a CPU idles, starts or dies.
 */
static __always_inline bool may_log(void)
{
#ifdef CONFIG_CONTEXT_TRACKING_IDLE
	if (unlikely(!(raw_cpu_read(context_tracking.state.counter) & CT_RCU_WATCHING)))
		return false;
#endif
	return likely(arch_test_bit(raw_smp_processor_id(), cpumask_bits(cpu_online_mask)));
}

static __always_inline bool is_ignored(u32 process)
{
	return unlikely(current->tgid == process) && in_task();
}

static __always_inline void begin(u64 state, struct ftrace_regs *regs)
{
	raw_cpu_write(evtrace_sources_tracing.state, state);
	/* An interrupt that sees the state puts the registers back. */
	barrier();
	raw_cpu_write(evtrace_sources_tracing.regs, regs);
	barrier();
}

enum entry_result { LOG_CALL, TRACER_CALL, CPU_UNAVAILABLE };

/* Says whether to log a call. If it returns LOG_CALL, leave() must follow. Preemption is off. */
static __always_inline enum entry_result enter(struct evtrace_tracing *outer,
					       struct ftrace_regs *regs)
{
	u64 state = evtrace_sources_state();

	outer->state = raw_cpu_read(evtrace_sources_tracing.state);
	outer->regs = raw_cpu_read(evtrace_sources_tracing.regs);
	if (unlikely(outer->state) &&
	    evtrace_sources_rank(state) <= evtrace_sources_rank(outer->state))
		return TRACER_CALL;
	if (!may_log())
		return CPU_UNAVAILABLE;
	begin(state, regs);
	return LOG_CALL;
}

static __always_inline void leave(const struct evtrace_tracing *outer)
{
	barrier();
	begin(outer->state, outer->regs);
}

/* @outlet points to the site, or to NULL while the event is off. */
static __always_inline void log_to(const void *const *outlet, const void *record)
{
	const void *site = READ_ONCE(*outlet);

	if (likely(site))
		evtrace_log_pinned(site, record, NULL);
}

/* Counts @count events of @outlet, which may be NULL, as lost. may_log() must be true. */
static inline void count_missed(const void *const *outlet, bool is_nesting, unsigned long count)
{
	const void *site = outlet ? READ_ONCE(*outlet) : NULL;

	if (site && count)
		evtrace_sources_count_missed(site, is_nesting, count);
}

/**
 * struct evtrace_returns - an fprobe with an exit handler
 * @probe: the fprobe
 * @entry: the outlet for entries, or NULL
 * @exit: the outlet for returns
 * @ignored: the process whose calls are left out
 * @skipped_calls: calls that began while may_log() was false, not yet counted as lost
 * @skipped_returns: likewise for returns, those of @skipped_calls included
 */
struct evtrace_returns {
	struct fprobe probe;
	const void *const *entry;
	const void *const *exit;
	u32 ignored;
	atomic_long_t skipped_calls;
	atomic_long_t skipped_returns;
};

void evtrace_sources_flush_missed(struct evtrace_returns *returns);

/* Counts the calls that were missed since the last time as lost. may_log() must be true. */
static __always_inline void flush_missed(struct evtrace_returns *returns)
{
	if (unlikely(READ_ONCE(returns->probe.nmissed) |
		     raw_atomic_long_read(&returns->skipped_returns)))
		evtrace_sources_flush_missed(returns);
}

#define to_returns(fprobe) container_of(fprobe, struct evtrace_returns, probe)

static inline struct evtrace_returns *new_returns(fprobe_entry_cb entry, fprobe_exit_cb exit,
						  size_t size)
{
	struct evtrace_returns *returns = kzalloc(sizeof(*returns), GFP_KERNEL);

	if (returns) {
		returns->probe.entry_handler = entry;
		returns->probe.exit_handler = exit;
		returns->probe.entry_data_size = size;
	}
	return returns;
}

static inline struct evtrace_returns *unless_failed(struct evtrace_returns *returns, int error)
{
	if (!error)
		return returns;
	kfree(returns);
	return ERR_PTR(error);
}

/* fgraph and fprobe have each disabled preemption, and the core leaves out only one level. */
static __always_inline void log_from_fprobe(const void *const *outlet, const void *record)
{
	int spare = IS_ENABLED(CONFIG_PREEMPT_COUNT) && (preempt_count() & PREEMPT_MASK) > 1;

	__preempt_count_sub(spare);
	log_to(outlet, record);
	__preempt_count_add(spare);
}

#endif /* EVTRACE_SOURCES_CALLBACK_H */
