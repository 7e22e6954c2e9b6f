// SPDX-License-Identifier: GPL-2.0
/* Logs the kernel's stack, without the frames that only the tracer has put there. */

#include <linux/ftrace.h>
#include <linux/module.h>
#include <linux/sched/task_stack.h>
#include <linux/stacktrace.h>

#ifdef CONFIG_X86
#include <asm/unwind.h>
#endif

#include "callback.h"

/* The most frames in an event, and the most of the tracer's own before those. */
#define MAX_FRAMES	64
#define MAX_OWN_FRAMES	16
/* One more frame tells whether the stack is truncated. */
#define ROOM		(MAX_OWN_FRAMES + MAX_FRAMES + 1)

struct stack_record {
	u16 event_id;
	bool truncated;
	u32 count;
} __packed;

/* The rank of the innermost code on this CPU that is unwinding, or 0. */
static DEFINE_PER_CPU(u32, unwinding);

static bool is_in(unsigned long address, struct module *module)
{
	return module && within_module_mem_type(address, module, MOD_TEXT);
}

/* Innermost is this module, then come a mux, the core, and perhaps one of this module's probes. */
static u32 count_own(const unsigned long *frames, u32 count, struct module *core)
{
	u32 own = 0;

	count = min(count, MAX_OWN_FRAMES);
	while (core && own < count && !is_in(frames[own], core))
		own++;
	if (own == count)
		own = 0;
	while (own < count && (is_in(frames[own], core) || is_in(frames[own], THIS_MODULE)))
		own++;
	return own;
}

/* Where ftrace has come from, just after the patch site of a function, or 0. */
static unsigned long traced_ip(struct ftrace_regs *regs)
{
#ifdef CONFIG_DYNAMIC_FTRACE_WITH_ARGS
	return regs ? ftrace_regs_get_instruction_pointer(regs) : 0;
#else
	return 0;
#endif
}

#ifdef CONFIG_UNWINDER_ORC
/*
 * A frame takes ORC some 500 instructions. Unlike stack_trace_save(), this adds
 * none of its own, starts a call's stack at the call, and does not look up again
 * an address that ORC has vouched for.
 */
static __always_inline u32 save(unsigned long *frames, struct ftrace_regs *regs, bool *has_failed)
{
	struct unwind_state state;
	struct pt_regs *start = NULL;
	u32 count = 0;

#ifdef CONFIG_DYNAMIC_FTRACE_WITH_ARGS
	if (regs) {
		start = &arch_ftrace_regs(regs)->regs;
		frames[count++] = start->ip;
	}
#endif
	for (unwind_start(&state, current, start, NULL); !unwind_done(&state) && count < ROOM;
	     unwind_next_frame(&state)) {
		frames[count] = state.regs || state.error ? unwind_get_return_address(&state)
							  : state.ip;
		if (!frames[count])
			break;
		count++;
	}
	*has_failed = unwind_done(&state) && unwind_error(&state);
	return count;
}
#elif defined(CONFIG_UNWINDER_FRAME_POINTER) && defined(CONFIG_X86_64)
/* Whether the unwinder has come to an NMI, and would warn of the next frame. */
static bool is_astray(struct unwind_state *state)
{
	const struct pt_regs *regs = state->regs;

	if (!regs || !in_nmi())
		return false;
	/* A nested NMI has overwritten the link to the stack that the first one interrupted. */
	if (on_stack(&state->stack_info, state->stack_info.next_sp, sizeof(long)))
		return true;
	/* An NMI counts as a hardirq too. */
	if (hardirq_count() > HARDIRQ_OFFSET || in_serving_softirq())
		return false;
	/* It has found a thread off its own stack, as in a switch of tasks. */
	return !object_is_on_stack((void *)regs->sp) || !object_is_on_stack((void *)regs->bp);
}

static __always_inline u32 save(unsigned long *frames, struct ftrace_regs *regs, bool *has_failed)
{
	struct unwind_state state;
	u32 count = 0;

	for (unwind_start(&state, current, NULL, NULL); !unwind_done(&state) && count < ROOM;
	     unwind_next_frame(&state)) {
		frames[count] = unwind_get_return_address(&state);
		if (!frames[count])
			break;
		count++;
		*has_failed = is_astray(&state);
		if (*has_failed)
			break;
	}
	return count;
}
#else
static __always_inline u32 save(unsigned long *frames, struct ftrace_regs *regs, bool *has_failed)
{
#ifdef CONFIG_STACKTRACE
	return stack_trace_save(frames, ROOM, 0);
#else
	return 0;
#endif
}
#endif

/* Finds the first frame that is neither evtrace's nor, for a call, ftrace's. */
static u32 find_first(const unsigned long *frames, u32 count, struct module *core, unsigned long ip)
{
	for (u32 i = 0; ip && i < min(count, MAX_OWN_FRAMES); i++) {
		if (frames[i] == ip)
			return i;
	}
	return count_own(frames, count, core);
}

/* Preemption is off. */
void evtrace_sources_log_stack(const void *site, u16 event_id, struct module *core)
{
	struct evtrace_tracing outer = *raw_cpu_ptr(&evtrace_sources_tracing);
	u64 state = evtrace_sources_state();
	u32 rank = evtrace_sources_rank(state), was_unwinding = raw_cpu_read(unwinding);
	/* Whether the event is that of a call. */
	bool in_callback = rank <= evtrace_sources_rank(outer.state);
	struct ftrace_regs *regs = in_callback ? outer.regs : NULL;
	unsigned long *frames;
	size_t taken = 0;

	/* The unwinder has passed a tracepoint. */
	if (rank <= was_unwinding) {
		evtrace_lose(site, false);
		return;
	}
	raw_cpu_write(unwinding, rank);
	begin(in_callback ? outer.state : state, regs);

	frames = evtrace_sources_scratch_take(ROOM * sizeof(long), &taken);
	if (frames) {
		bool has_failed = false;
		u32 count = save(frames, regs, &has_failed);
		u32 first = find_first(frames, count, core, traced_ip(regs));
		struct stack_record record = {
			.event_id = event_id,
			.truncated = has_failed || count - first > MAX_FRAMES,
			.count = min(count - first, MAX_FRAMES),
		};

		frames += first;
		evtrace_log_pinned(site, &record, &frames);
	} else {
		evtrace_lose(site, false);
	}
	evtrace_sources_scratch_give(taken);

	leave(&outer);
	raw_cpu_write(unwinding, was_unwinding);
}
