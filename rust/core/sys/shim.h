/* SPDX-License-Identifier: GPL-2.0 */
/* What the Rust wrappers in this folder call in C. They declare each again. */
#ifndef EVTRACE_SHIM_H
#define EVTRACE_SHIM_H

#include <linux/types.h>

struct irq_work;
struct new_utsname;
struct notifier_block;
struct page;
struct rchan;
struct vm_area_struct;

void evtrace_shim_preempt_disable(void);
void evtrace_shim_preempt_enable(void);
u32 evtrace_shim_preempt_count(void);
bool evtrace_shim_irqs_disabled(void);
bool evtrace_shim_flags_are_virtual(void);
u32 evtrace_shim_cpu(void);
u32 evtrace_shim_tid(void);
const void *evtrace_shim_current(void);
bool evtrace_shim_cpu_online(u32 cpu);
void evtrace_shim_cpus_read_lock(void);
void evtrace_shim_cpus_read_unlock(void);
int evtrace_shim_cpu_node(u32 cpu);
void evtrace_shim_call_async(u32 cpu, void (*handler)(void *));
void evtrace_shim_kick_all_cpus(void);
u64 evtrace_shim_start_grace_period(void);
bool evtrace_shim_poll_grace_period(u64 cookie);
u32 evtrace_shim_nest(void);
void evtrace_shim_unnest(void);

u64 evtrace_shim_load_acquire(const u64 *word);
void evtrace_shim_store_release(u64 *word, u64 value);
bool evtrace_shim_exchange_local(u64 *word, u64 old, u64 new);
bool evtrace_shim_exchange(u64 *word, u64 old, u64 new);
void evtrace_shim_rmb(void);
void evtrace_shim_mb(void);

void __percpu *evtrace_shim_percpu_alloc(void);
void evtrace_shim_percpu_add(void __percpu *word, u64 amount);
u64 evtrace_shim_percpu_read(void __percpu *word, u32 cpu);

u64 evtrace_shim_cycles(void);
u64 evtrace_shim_cycles_frequency(void);
int evtrace_shim_watch_suspends(struct notifier_block *block, bool on);
int evtrace_shim_watch_timekeeping(struct notifier_block *block, bool on);

void evtrace_shim_init_irq_work(struct irq_work *work, void (*func)(struct irq_work *));
size_t evtrace_shim_readable(const u8 *start, size_t most);
void evtrace_shim_cond_resched(void);
void evtrace_shim_utsname(struct new_utsname *names);
size_t evtrace_shim_modules(void **found, size_t room);

struct rchan *evtrace_shim_relay_open(size_t subbuf_size, size_t n_subbufs, int node,
				      void **start, struct page ***pages);

bool evtrace_shim_find_reserved(const char *name, u64 *start, u64 *size);
bool evtrace_shim_claim_range(u64 start, u64 size);
void evtrace_shim_release_range(u64 start, u64 size);
void *evtrace_shim_map_range(u64 start, u64 size);
void evtrace_shim_unmap_range(void *start);
int evtrace_shim_mmap_range(struct vm_area_struct *vma, u64 start, size_t size, struct page *last);
bool evtrace_shim_can_write_back(void);
void evtrace_shim_write_back(const void *start, size_t size);
bool evtrace_shim_crc32c(u32 *crc, const void *start, size_t size);
bool evtrace_shim_cpu_present(u32 cpu);

struct evtrace_shim_hooks {
	void (*message)(const char *text, size_t size, bool is_dying);
	void (*warning)(const char *kind, unsigned long address);
	void (*oops)(const char *kind, unsigned long address);
	void (*panic)(const char *message);
	void (*prepare_shutdown)(void);
	void (*shutdown)(void);
};

int evtrace_shim_hook(const struct evtrace_shim_hooks *new);
void evtrace_shim_unhook(void);
bool evtrace_shim_freeze_on_warning(void);
size_t evtrace_shim_symbol(char *text, size_t size, unsigned long address);

extern bool evtrace_param_freeze_on_warning;
extern bool evtrace_param_persistent;
extern unsigned int evtrace_param_dump;
extern char *evtrace_param_region;
extern bool evtrace_param_minimal;
extern bool evtrace_param_context;
extern char *evtrace_param_size;
extern char *evtrace_param_subbuffer_size;
extern char *evtrace_param_mode;
extern char *evtrace_param_clock;
extern u64 evtrace_param_first_count;

#endif /* EVTRACE_SHIM_H */
