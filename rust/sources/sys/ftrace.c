// SPDX-License-Identifier: GPL-2.0
/* The callbacks for calls and call graphs, which are all macros and inline functions. */

#include <linux/ftrace.h>
#include <linux/timekeeping.h>

#include "callback.h"

DEFINE_PER_CPU(struct evtrace_tracing, evtrace_sources_tracing);

#ifdef CONFIG_DYNAMIC_FTRACE
struct evtrace_calls {
	struct ftrace_ops ops;
	const void *const *outlet;
	u32 ignored;
	bool registered;
	/* Calls made while may_log() was false, and not yet counted as lost. */
	atomic_long_t skipped;
};

/* For a call that interrupts the tracer, follows skipped ones, or has several callbacks. */
static noinline void called_rarely(unsigned long ip, unsigned long parent_ip,
				   struct evtrace_calls *calls, struct ftrace_regs *regs)
{
	/* In the last case ftrace has disabled preemption, and the core omits only one level. */
	bool pinned = (preempt_count() & PREEMPT_MASK) &&
		      trace_recursion_test(TRACE_LIST_START + trace_get_context_bit());
	const unsigned long record[] = { ip, parent_ip };
	struct evtrace_tracing outer;
	enum entry_result result;

	if (!pinned)
		preempt_disable_notrace();
	result = enter(&outer, regs);
	if (result == LOG_CALL) {
		if (raw_atomic_long_read(&calls->skipped))
			count_missed(calls->outlet, false, raw_atomic_long_xchg(&calls->skipped, 0));
		log_to(calls->outlet, record);
		leave(&outer);
	} else if (result == CPU_UNAVAILABLE) {
		raw_atomic_long_inc(&calls->skipped);
	}
	if (!pinned)
		preempt_enable_notrace();
}

/* ftrace's own checks of recursion and RCU would add an indirect call, and let one level through. */
static void called(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *ops,
		   struct ftrace_regs *regs)
{
	struct evtrace_calls *calls = container_of(ops, struct evtrace_calls, ops);

	if (is_ignored(calls->ignored))
		return;
	/* A thread that moves meanwhile may see another CPU's state, which costs it only time. */
	if (unlikely(current->trace_recursion | raw_cpu_read(evtrace_sources_tracing.state) |
		     raw_atomic_long_read(&calls->skipped))) {
		called_rarely(ip, parent_ip, calls, regs);
		return;
	}
	preempt_disable_notrace();
	if (may_log()) {
		const unsigned long record[] = { ip, parent_ip };

		begin(evtrace_sources_state(), regs);
		log_to(calls->outlet, record);
		barrier();
		raw_cpu_write(evtrace_sources_tracing.state, 0);
	} else {
		raw_atomic_long_inc(&calls->skipped);
	}
	preempt_enable_notrace();
}

struct evtrace_calls *evtrace_sources_calls_new(const void *const *outlet, u32 ignored)
{
	struct evtrace_calls *calls = kzalloc(sizeof(*calls), GFP_KERNEL);

	if (!calls)
		return ERR_PTR(-ENOMEM);
	calls->ops.func = called;
	/* Before Linux 7.3, the sysctl ftrace_enabled could otherwise drop events uncounted. */
	calls->ops.flags = FTRACE_OPS_FL_PERMANENT;
	calls->outlet = outlet;
	calls->ignored = ignored;
	return calls;
}

/* Traces these functions and no others. If there has never been any, it traces all. */
int evtrace_sources_calls_set(struct evtrace_calls *calls, unsigned long *ips, unsigned int count)
{
	int error = count ? ftrace_set_filter_ips(&calls->ops, ips, count, 0, 1) : 0;

	if (!error && !calls->registered) {
		error = register_ftrace_function(&calls->ops);
		calls->registered = !error;
	}
	return error;
}

void evtrace_sources_calls_free(struct evtrace_calls *calls)
{
	if (calls->registered)
		unregister_ftrace_function(&calls->ops);
	ftrace_free_filter(&calls->ops);
	kfree(calls);
}
#else
struct evtrace_calls *evtrace_sources_calls_new(const void *const *outlet, u32 ignored)
{
	return ERR_PTR(-EOPNOTSUPP);
}

int evtrace_sources_calls_set(struct evtrace_calls *calls, unsigned long *ips, unsigned int count)
{
	return -EOPNOTSUPP;
}

void evtrace_sources_calls_free(struct evtrace_calls *calls)
{
}
#endif /* CONFIG_DYNAMIC_FTRACE */

void evtrace_sources_returns_free(struct evtrace_returns *returns)
{
	unregister_fprobe(&returns->probe);
	kfree(returns);
}

void evtrace_sources_flush_missed(struct evtrace_returns *returns)
{
	unsigned long overflow_count = arch_xchg(&returns->probe.nmissed, 0);

	count_missed(returns->entry, true, overflow_count);
	count_missed(returns->exit, true, overflow_count);
	count_missed(returns->entry, false, raw_atomic_long_xchg(&returns->skipped_calls, 0));
	count_missed(returns->exit, false, raw_atomic_long_xchg(&returns->skipped_returns, 0));
}

#ifdef CONFIG_FPROBE
/*
 * How many words of a thread's shadow stack a graph fills, of about 490 that
 * fgraph can use. A call that does not fit at all never reaches a handler, and
 * is mostly not in fprobe.nmissed either. Leaving space for a call in each
 * context level lets entered() see every deeper call, and count it.
 */
#define SHADOW_STACK_LIMIT 448

static __always_inline u64 since(u64 start)
{
	return max_t(s64, ktime_get_mono_fast_ns() - start, 0);
}

struct graph_record {
	unsigned long func;
	u16 depth;
	u64 duration_ns;
} __packed;

/* A result other than 0 leaves the return alone. */
static int entered(struct fprobe *probe, unsigned long ip, unsigned long return_ip,
		   struct ftrace_regs *regs, void *start)
{
	struct graph_record record = { ip, current->curr_ret_depth };
	struct evtrace_returns *returns = to_returns(probe);
	struct evtrace_tracing outer;
	enum entry_result result;
	bool is_too_deep;

	if (is_ignored(returns->ignored))
		return 1;
	result = enter(&outer, regs);
	if (unlikely(result != LOG_CALL)) {
		if (result == CPU_UNAVAILABLE) {
			raw_atomic_long_inc(&returns->skipped_calls);
			raw_atomic_long_inc(&returns->skipped_returns);
		}
		return 1;
	}
	is_too_deep = current->curr_ret_stack > SHADOW_STACK_LIMIT;
	if (unlikely(is_too_deep)) {
		count_missed(returns->entry, true, 1);
		count_missed(returns->exit, true, 1);
	} else {
		log_from_fprobe(returns->entry, &record);
		*(u64 *)start = ktime_get_mono_fast_ns();
	}
	leave(&outer);
	return is_too_deep;
}

static void returned(struct fprobe *probe, unsigned long ip, unsigned long return_ip,
		     struct ftrace_regs *regs, void *start)
{
	struct graph_record record = { ip, current->curr_ret_depth };
	struct evtrace_returns *returns = to_returns(probe);
	struct evtrace_tracing outer;

	if (unlikely(enter(&outer, NULL) != LOG_CALL)) {
		raw_atomic_long_inc(&returns->skipped_returns);
		return;
	}
	record.duration_ns = since(*(u64 *)start);
	flush_missed(returns);
	log_from_fprobe(returns->exit, &record);
	leave(&outer);
}
#else
#define entered NULL
#define returned NULL
#endif /* CONFIG_FPROBE */

struct evtrace_returns *evtrace_sources_graph_new(const void *const *entry, const void *const *exit,
						  u32 ignored, unsigned long *ips, int count)
{
	struct evtrace_returns *returns = new_returns(entered, returned, sizeof(u64));

	if (!returns)
		return ERR_PTR(-ENOMEM);
	returns->entry = entry;
	returns->exit = exit;
	returns->ignored = ignored;
	return unless_failed(returns, register_fprobe_ips(&returns->probe, ips, count));
}
