// SPDX-License-Identifier: GPL-2.0
/*
 * A plugin for QEMU that sees each instruction and memory access between the
 * marks of window.h.
 *
 * Its one argument is out=FILE. Each report replaces that file by these lines:
 *
 *	run ADDRESS COUNT	an instruction, which may be listed more than once
 *	shared ADDRESS COUNT	a cache line that one CPU wrote and another used, and its stores
 *	end
 */

#include <err.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../../modules/bench/window.h"
#include "plugin.h"

int qemu_plugin_version = API_VERSION;

#define LINE_SIZE 64
#define MAX_LINES (1 << 21)

/* Instructions that QEMU runs in one go. */
struct block {
	struct block *next_run;
	uint64_t count;
	size_t length;
	uint64_t addresses[];
};

struct line {
	uint64_t address, stores, cpus;
};

static char *path;
/* Only a CPU itself uses its flag. The lock is for all that follows. */
static bool watched[64];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct block *blocks_run;
static struct line *lines;
static size_t nr_lines;

static void on_block(unsigned int cpu, void *data)
{
	struct block *block = data;

	if (!watched[cpu])
		return;
	pthread_mutex_lock(&lock);
	if (!block->count++) {
		block->next_run = blocks_run;
		blocks_run = block;
	}
	pthread_mutex_unlock(&lock);
}

static void on_access(unsigned int cpu, uint32_t access, uint64_t address, void *data)
{
	size_t index = address / LINE_SIZE * 0x9e3779b97f4a7c15 >> 40;
	struct line *line;

	if (!watched[cpu])
		return;
	pthread_mutex_lock(&lock);
	address -= address % LINE_SIZE;
	do {
		line = &lines[index++ % MAX_LINES];
	} while (line->cpus && line->address != address);
	if (!line->cpus && ++nr_lines == MAX_LINES)
		errx(1, "the watcher has seen too many cache lines");
	line->address = address;
	line->cpus |= 1ULL << cpu;
	line->stores += qemu_plugin_mem_is_store(access);
	pthread_mutex_unlock(&lock);
}

static void report(void)
{
	FILE *out = fopen(path, "w");

	if (!out)
		err(1, "%s", path);
	for (; blocks_run; blocks_run = blocks_run->next_run) {
		for (size_t i = 0; i < blocks_run->length; i++)
			fprintf(out, "run %016lx %lu\n", blocks_run->addresses[i], blocks_run->count);
		blocks_run->count = 0;
	}
	for (struct line *line = lines; line < lines + MAX_LINES; line++) {
		if (line->stores && line->cpus & (line->cpus - 1))
			fprintf(out, "shared %016lx %lu\n", line->address, line->stores);
	}
	memset(lines, 0, MAX_LINES * sizeof(*lines));
	nr_lines = 0;
	fputs("end\n", out);
	fclose(out);
}

static void on_mark(unsigned int cpu, void *what)
{
	watched[cpu] = (uintptr_t)what == WINDOW_OPEN;
	if ((uintptr_t)what != WINDOW_REPORT)
		return;
	pthread_mutex_lock(&lock);
	report();
	pthread_mutex_unlock(&lock);
}

static void on_translation(uint64_t id, void *tb)
{
	size_t length = qemu_plugin_tb_n_insns(tb);
	struct block *block = calloc(1, sizeof(*block) + length * sizeof(*block->addresses));

	if (!block)
		err(1, "watcher");
	block->length = length;
	qemu_plugin_register_vcpu_tb_exec_cb(tb, on_block, NO_REGISTERS, block);
	for (size_t i = 0; i < length; i++) {
		void *insn = qemu_plugin_tb_get_insn(tb, i);
		unsigned char code[7] = {};
		uint32_t what;

		block->addresses[i] = qemu_plugin_insn_vaddr(insn);
		qemu_plugin_register_vcpu_mem_cb(insn, on_access, NO_REGISTERS, LOADS_AND_STORES, NULL);
		qemu_plugin_insn_data(insn, code, sizeof(code));
		memcpy(&what, code + 3, sizeof(what));
		if (!memcmp(code, "\x0f\x1f\x80", 3) && what >= WINDOW_OPEN && what <= WINDOW_REPORT)
			qemu_plugin_register_vcpu_insn_exec_cb(insn, on_mark, NO_REGISTERS,
							       (void *)(uintptr_t)what);
	}
}

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv)
{
	if (argc != 1 || strncmp(argv[0], "out=", 4))
		return -1;
	path = strdup(argv[0] + 4);
	lines = calloc(MAX_LINES, sizeof(*lines));
	qemu_plugin_register_vcpu_tb_trans_cb(id, on_translation);
	return path && lines ? 0 : -1;
}
