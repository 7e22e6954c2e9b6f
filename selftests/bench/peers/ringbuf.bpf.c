// SPDX-License-Identifier: GPL-2.0
/*
 * Records a time and the fields of each tracepoint in a BPF ring buffer, in the
 * cheapest way: from a raw tracepoint, with no context and no wake-up.
 */

#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

char licence[] SEC("license") = "GPL";

/* The loader sets the bytes in a payload, which a reservation needs as a constant. */
__u32 size SEC(".rodata") = 1;

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} ring SEC(".maps");

struct task_struct {
	unsigned int __state;
	int pid, prio;
	char comm[16];
} __attribute__((preserve_access_index));

struct pt_regs {
	unsigned long di, si, dx, r10, r8, r9, orig_ax;
} __attribute__((preserve_access_index));

/* Declares @e, with a time and the members that follow, and room for @extra bytes. */
#define RESERVE(e, extra, ...) \
	struct { __u64 time; __VA_ARGS__ } *e = bpf_ringbuf_reserve(&ring, sizeof(*e) + (extra), 0)

static __always_inline int submit(void *event)
{
	*(__u64 *)event = bpf_ktime_get_ns();
	bpf_ringbuf_submit(event, BPF_RB_NO_WAKEUP);
	return 0;
}

SEC("?raw_tp/bench_value") int bench_value(__u64 *args)
{
	RESERVE(e, 0, __u32 value;);
	if (!e)
		return 0;
	e->value = args[0];
	return submit(e);
}

SEC("?raw_tp/bench_blob") int bench_blob(__u64 *args)
{
	__u32 length = size;

	RESERVE(e, length, char data[];);
	if (!e)
		return 0;
	if (length)
		bpf_probe_read_kernel(e->data, length, (void *)args[0]);
	return submit(e);
}

SEC("?raw_tp/bench_string") int bench_string(__u64 *args)
{
	__u32 room = size + 1;

	RESERVE(e, room, char text[];);
	if (!e)
		return 0;
	bpf_probe_read_kernel_str(e->text, room, (void *)args[0]);
	return submit(e);
}

SEC("?tp_btf/sched_switch") int sched_switch(__u64 *args)
{
	struct task_struct *prev = (void *)args[1], *next = (void *)args[2];

	RESERVE(e, 0, __u64 comm[2][2]; int pid[2], prio[2]; long state;);
	if (!e)
		return 0;
	for (int i = 0; i < 2; i++) {
		e->comm[0][i] = ((__u64 *)prev->comm)[i];
		e->comm[1][i] = ((__u64 *)next->comm)[i];
	}
	e->pid[0] = prev->pid;
	e->pid[1] = next->pid;
	e->prio[0] = prev->prio;
	e->prio[1] = next->prio;
	e->state = args[3];
	return submit(e);
}

SEC("?tp_btf/sys_enter") int sys_enter(__u64 *args)
{
	struct pt_regs *regs = (void *)args[0];

	RESERVE(e, 0, long id; unsigned long args[6];);
	if (!e)
		return 0;
	e->id = args[1];
	e->args[0] = regs->di;
	e->args[1] = regs->si;
	e->args[2] = regs->dx;
	e->args[3] = regs->r10;
	e->args[4] = regs->r8;
	e->args[5] = regs->r9;
	return submit(e);
}

SEC("?tp_btf/sys_exit") int sys_exit(__u64 *args)
{
	RESERVE(e, 0, long id, ret;);
	if (!e)
		return 0;
	e->id = ((struct pt_regs *)args[0])->orig_ax;
	e->ret = args[1];
	return submit(e);
}
