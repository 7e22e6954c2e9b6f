/* SPDX-License-Identifier: GPL-2.0 */
/* What watcher.c uses of QEMU's plugin API, for which Debian has no header. */
#ifndef EVTRACE_BENCH_PLUGIN_H
#define EVTRACE_BENCH_PLUGIN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define API_VERSION 4
#define NO_REGISTERS 0
#define LOADS_AND_STORES 3

size_t qemu_plugin_tb_n_insns(const void *tb);
void *qemu_plugin_tb_get_insn(const void *tb, size_t index);
uint64_t qemu_plugin_insn_vaddr(const void *insn);
size_t qemu_plugin_insn_data(const void *insn, void *to, size_t size);
bool qemu_plugin_mem_is_store(uint32_t access);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*call)(uint64_t, void *));
void qemu_plugin_register_vcpu_tb_exec_cb(void *tb, void (*call)(unsigned int, void *),
					  int flags, void *data);
void qemu_plugin_register_vcpu_insn_exec_cb(void *insn, void (*call)(unsigned int, void *),
					    int flags, void *data);
void qemu_plugin_register_vcpu_mem_cb(void *insn,
				      void (*call)(unsigned int, uint32_t, uint64_t, void *),
				      int flags, int which, void *data);

#endif /* EVTRACE_BENCH_PLUGIN_H */
