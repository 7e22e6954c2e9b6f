/* SPDX-License-Identifier: GPL-2.0 */
/* Tells native system calls from those of 32-bit programs, which have other numbers. */

#ifndef EVTRACE_SOURCES_NATIVE_H
#define EVTRACE_SOURCES_NATIVE_H

#include <linux/compat.h>
#include <linux/ftrace.h>
#include <asm/syscall.h>

/* Set in the id of a 32-bit program's call. A native number is an int, so the ids differ. */
#define COMPAT_SYSCALL_BIT (1L << 32)

/* The `id` to log for the current system call, whose number is @nr. */
static __always_inline long get_syscall_id(long nr)
{
	return unlikely(in_compat_syscall()) ? nr | COMPAT_SYSCALL_BIT : nr;
}

/* The number of the current system call, or -1 if it is not a native one. */
static __always_inline int native_nr(struct pt_regs *regs)
{
#ifdef ARCH_TRACE_IGNORE_COMPAT_SYSCALLS
	if (unlikely(arch_trace_is_compat_syscall(regs)))
		return -1;
#endif
	return syscall_get_nr(current, regs);
}

#endif /* EVTRACE_SOURCES_NATIVE_H */
