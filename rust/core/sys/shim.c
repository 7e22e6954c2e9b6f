// SPDX-License-Identifier: GPL-2.0
/*
 * Macros and inline functions that Rust cannot reach. On x86-64 the write path
 * has inline versions of those that every event needs.
 */

#include <linux/atomic.h>
#include <linux/cpu.h>
#include <linux/cpumask.h>
#include <linux/irq_work.h>
#include <linux/irqflags.h>
#include <linux/kasan.h>
#include <linux/module.h>
#include <linux/percpu.h>
#include <linux/preempt.h>
#include <linux/pvclock_gtod.h>
#include <linux/rcupdate.h>
#include <linux/sched.h>
#include <linux/smp.h>
#include <linux/suspend.h>
#include <linux/timex.h>
#include <linux/topology.h>
#include <linux/uaccess.h>
#include <linux/utsname.h>
#include <asm/local64.h>
#include <xen/xen.h>

#include "shim.h"

DEFINE_PER_CPU(u32, evtrace_nesting);
static DEFINE_PER_CPU(call_single_data_t, evtrace_csd);

void evtrace_shim_preempt_disable(void)
{
	preempt_disable_notrace();
}

void evtrace_shim_preempt_enable(void)
{
	preempt_enable_notrace();
}

/* The count before the caller disabled preemption. PREEMPT_RT counts softirqs in the task. */
u32 evtrace_shim_preempt_count(void)
{
	return (preempt_count() - PREEMPT_DISABLE_OFFSET) | softirq_count();
}

bool evtrace_shim_irqs_disabled(void)
{
	return irqs_disabled();
}

/* Whether the CPU's own interrupt flag says nothing of the kernel's. */
bool evtrace_shim_flags_are_virtual(void)
{
	return xen_pv_domain();
}

u32 evtrace_shim_cpu(void)
{
	return raw_smp_processor_id();
}

u32 evtrace_shim_tid(void)
{
	return current->pid;
}

const void *evtrace_shim_current(void)
{
	return current;
}

bool evtrace_shim_cpu_online(u32 cpu)
{
	return cpu_online(cpu);
}

void evtrace_shim_cpus_read_lock(void)
{
	cpus_read_lock();
}

void evtrace_shim_cpus_read_unlock(void)
{
	cpus_read_unlock();
}

/* The node of @cpu, or NUMA_NO_NODE if that is not online yet. */
int evtrace_shim_cpu_node(u32 cpu)
{
	int node = cpu_to_node(cpu);

	return node != NUMA_NO_NODE && node_online(node) ? node : NUMA_NO_NODE;
}

/* Has @cpu call @handler, unless an earlier call is pending. Calls must not overlap. */
void evtrace_shim_call_async(u32 cpu, void (*handler)(void *))
{
	call_single_data_t *csd = per_cpu_ptr(&evtrace_csd, cpu);

	WRITE_ONCE(csd->func, handler);
	smp_call_function_single_async(cpu, csd);
}

void evtrace_shim_kick_all_cpus(void)
{
	kick_all_cpus_sync();
}

u64 evtrace_shim_start_grace_period(void)
{
	return start_poll_synchronize_rcu();
}

bool evtrace_shim_poll_grace_period(u64 cookie)
{
	return poll_state_synchronize_rcu(cookie);
}

/* An interrupt leaves the count as it found it, so these two need not be atomic. */
u32 evtrace_shim_nest(void)
{
	return raw_cpu_inc_return(evtrace_nesting) - 1;
}

void evtrace_shim_unnest(void)
{
	raw_cpu_dec(evtrace_nesting);
}

u64 evtrace_shim_load_acquire(const u64 *word)
{
	/* The table of barriers in the ring gives the pairs. */
	return smp_load_acquire(word);
}

void evtrace_shim_store_release(u64 *word, u64 value)
{
	/* The table of barriers in the ring gives the pairs. */
	smp_store_release(word, value);
}

bool evtrace_shim_exchange_local(u64 *word, u64 old, u64 new)
{
	/* cmpxchg_local() may just disable interrupts, which does not stop an NMI. */
	return cmpxchg_relaxed(word, old, new) == old;
}

bool evtrace_shim_exchange(u64 *word, u64 old, u64 new)
{
	return cmpxchg(word, old, new) == old;
}

void evtrace_shim_rmb(void)
{
	/* The callers give the pairs. */
	smp_rmb();
}

void evtrace_shim_mb(void)
{
	/* The callers give the pairs. */
	smp_mb();
}

void __percpu *evtrace_shim_percpu_alloc(void)
{
	return alloc_percpu(local64_t);
}

void evtrace_shim_percpu_add(void __percpu *word, u64 amount)
{
	/* this_cpu_add() may just disable interrupts, which does not stop an NMI. */
	local64_add(amount, raw_cpu_ptr((local64_t __percpu *)word));
}

u64 evtrace_shim_percpu_read(void __percpu *word, u32 cpu)
{
	if (cpu >= nr_cpu_ids || !cpu_possible(cpu))
		return 0;
	return local64_read(per_cpu_ptr((local64_t __percpu *)word, cpu));
}

u64 evtrace_shim_cycles(void)
{
	return get_cycles();
}

/* Zero unless the kernel trusts the counter to run steadily and agree between CPUs. */
u64 evtrace_shim_cycles_frequency(void)
{
#if defined(CONFIG_X86_64)
	return check_tsc_unstable() ? 0 : tsc_khz * 1000ULL;
#elif defined(CONFIG_ARM64)
	return arch_timer_get_cntfrq();
#else
	return 0;
#endif
}

int evtrace_shim_watch_suspends(struct notifier_block *block, bool on)
{
	return on ? register_pm_notifier(block) : unregister_pm_notifier(block);
}

int evtrace_shim_watch_timekeeping(struct notifier_block *block, bool on)
{
	return on ? pvclock_gtod_register_notifier(block) : pvclock_gtod_unregister_notifier(block);
}

void evtrace_shim_init_irq_work(struct irq_work *work, void (*func)(struct irq_work *))
{
	/* On PREEMPT_RT other work needs a thread, which a CPU that goes offline leaves it with. */
	*work = IRQ_WORK_INIT_HARD(func);
}

/* How many of the bytes at @start precede the first that KASAN would report. */
static size_t unpoisoned(const u8 *start, size_t most)
{
#ifdef CONFIG_KASAN_GENERIC
	for (size_t i = 0; i < most; i++) {
		s8 valid;

		if (get_kernel_nofault(valid, (s8 *)kasan_mem_to_shadow(start + i)) ||
		    (valid && (s8)((unsigned long)(start + i) % BIT(KASAN_SHADOW_SCALE_SHIFT)) >= valid))
			return i;
	}
#endif
	return most;
}

/* How many bytes can be read at @start, up to @most and the end of its page. */
size_t evtrace_shim_readable(const u8 *start, size_t most)
{
	u8 byte;

	/* Only some architectures refuse a user's address in the read below. */
	if (IS_ENABLED(CONFIG_ARCH_HAS_NON_OVERLAPPING_ADDRESS_SPACE) &&
	    access_ok((__force const void __user *)start, 1))
		return 0;
	if (get_kernel_nofault(byte, start))
		return 0;
	return unpoisoned(start, min(most, PAGE_SIZE - ((unsigned long)start & ~PAGE_MASK)));
}

void evtrace_shim_cond_resched(void)
{
	cond_resched();
}

void evtrace_shim_utsname(struct new_utsname *names)
{
	static_assert(sizeof(*names) == 6 * 65);
	/* The lock is not exported, so a host name that is being set may come out mixed. */
	*names = data_race(*init_utsname());
}

/* Returns how many other modules are live, and stores as many as there is @room for. */
size_t evtrace_shim_modules(void **found, size_t room)
{
	size_t count = 0;
#ifdef MODULE
	struct module *mod, *self;

	guard(rcu)();
	/* The list's head is not exported, so it comes up as an entry that is no module. */
	list_for_each_entry_rcu(mod, &THIS_MODULE->list, list) {
		if (get_kernel_nofault(self, &mod->mkobj.mod) || self != mod ||
		    READ_ONCE(mod->state) != MODULE_STATE_LIVE)
			continue;
		if (count < room)
			found[count] = mod;
		count++;
	}
#endif
	return count;
}
