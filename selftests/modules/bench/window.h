/* SPDX-License-Identifier: GPL-2.0 */
/*
 * No-ops that show selftests/bench/tools/watcher.c, in QEMU, what is being
 * measured. They serve in the kernel and in programs.
 */
#ifndef EVTRACE_BENCH_WINDOW_H
#define EVTRACE_BENCH_WINDOW_H

/* Watch this CPU from here on. */
#define WINDOW_OPEN	0x65767401
/* Stop watching this CPU. */
#define WINDOW_CLOSE	0x65767402
/* Write out what was seen on all CPUs, and forget it. */
#define WINDOW_REPORT	0x65767403

#ifdef __x86_64__
#define window_mark(what) asm volatile("nopl %c0(%%rax)" : : "i" (what) : "memory")
#else
#define window_mark(what) ((void)(what))
#endif

#endif /* EVTRACE_BENCH_WINDOW_H */
