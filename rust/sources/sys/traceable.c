// SPDX-License-Identifier: GPL-2.0
/*
 * The functions that ftrace can trace. It exports no way to list them, but
 * tracefs has a file that does.
 */

#include <linux/file.h>
#include <linux/fs.h>
#include <linux/module.h>
#include <linux/mount.h>
#include <linux/seq_file.h>
#include <linux/slab.h>

#include "functions.h"

typedef int visit_t(void *data, const char *line, size_t size);

/* Seeking in the file would format each line that it skips, which is most of the work. */
static int visit_lines(struct seq_file *seq, loff_t index, visit_t *visit, void *data)
{
	int error = 0;
	void *item;

	/* Closing the file frees it. */
	seq->buf = kvmalloc(PAGE_SIZE, GFP_KERNEL);
	if (!seq->buf)
		return -ENOMEM;
	seq->size = PAGE_SIZE;
	for (item = seq->op->start(seq, &index); !error && !IS_ERR_OR_NULL(item);
	     item = seq->op->next(seq, item, &index)) {
		seq->count = 0;
		seq->op->show(seq, item);
		error = visit(data, seq->buf, seq->count);
		cond_resched();
	}
	seq->op->stop(seq, item);
	return error;
}

/* Calls @visit for each line from the number @first on, until it fails. It holds ftrace's lock. */
int evtrace_sources_visit_functions(loff_t first, visit_t *visit, void *data)
{
	struct path root;
	struct file *file;
	int error;

	error = evtrace_sources_mount_tracefs(&root);
	if (error)
		return error;
	file = file_open_root(&root, "available_filter_functions_addrs", O_RDONLY, 0);
	error = PTR_ERR_OR_ZERO(file);
	if (!error) {
		error = visit_lines(file->private_data, first, visit, data);
		fput(file);
	}
	mntput(root.mnt);
	return error;
}

/* By now ftrace knows the module's functions, and none of them has run. */
static int module_changed(struct notifier_block *block, unsigned long state, void *data)
{
	struct module *module = data;
	const struct module_memory *text = &module->mem[MOD_TEXT];
	const struct module_memory *init = &module->mem[MOD_INIT_TEXT];

	if (state == MODULE_STATE_COMING)
		evtrace_sources_module_coming(module->name, text->base, text->size, init->base,
					      init->size);
	return NOTIFY_OK;
}

static struct notifier_block notifier = { .notifier_call = module_changed };

int evtrace_sources_watch_modules(void)
{
	return register_module_notifier(&notifier);
}

void evtrace_sources_unwatch_modules(void)
{
	unregister_module_notifier(&notifier);
}
