/* SPDX-License-Identifier: GPL-2.0 */
#ifndef EVTRACE_TEST_SPIN_H
#define EVTRACE_TEST_SPIN_H

#include <linux/timekeeping.h>

/* Takes at least this long by the clock of traces, which udelay() does not promise. */
static __always_inline void spin(unsigned int microseconds)
{
	u64 end = ktime_get_mono_fast_ns() + microseconds * NSEC_PER_USEC;

	while (ktime_get_mono_fast_ns() < end)
		cpu_relax();
}

#endif /* EVTRACE_TEST_SPIN_H */
