// SPDX-License-Identifier: GPL-2.0
/*
 * Makes the machine misbehave. Writing N to the parameter "lock_up" logs N events
 * with interrupts disabled, and then spins until "locked_up" is set to 0. Writing
 * to "mark_tsc_unstable" does what the clocksource watchdog does to a bad TSC.
 */

#include <linux/evtrace.h>
#include <linux/module.h>
#include <linux/timekeeping.h>
#include <linux/timex.h>

#define MAX_LOCKUP_NS (100 * NSEC_PER_SEC)

static bool locked_up;
module_param(locked_up, bool, 0644);
MODULE_PARM_DESC(locked_up, "Whether a CPU is spinning with interrupts disabled");

static int lock_up(const char *value, const struct kernel_param *param)
{
	u64 deadline = ktime_get_mono_fast_ns() + MAX_LOCKUP_NS;
	unsigned int count;
	int error = kstrtouint(value, 0, &count);

	if (error)
		return error;

	/* The parameters' lock would block the write that ends the lockup. */
	kernel_param_unlock(THIS_MODULE);
	local_irq_disable();
	for (unsigned int index = 0; index < count; index++)
		evtrace_printf("hardware:step", "index=%u", index);
	WRITE_ONCE(locked_up, true);
	while (READ_ONCE(locked_up) && ktime_get_mono_fast_ns() < deadline)
		cpu_relax();
	local_irq_enable();
	kernel_param_lock(THIS_MODULE);
	return 0;
}

module_param_call(lock_up, lock_up, NULL, NULL, 0200);

#ifdef CONFIG_X86
static int set_tsc_unstable(const char *value, const struct kernel_param *param)
{
	mark_tsc_unstable("a test");
	return 0;
}

module_param_call(mark_tsc_unstable, set_tsc_unstable, NULL, NULL, 0200);
#endif

MODULE_DESCRIPTION("Locks up a CPU, or marks the TSC as unstable, for evtrace's tests");
MODULE_LICENSE("GPL");
