// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel's descriptions of its events. It exports no way to list them, but
 * tracefs has their names, and trace_get_event_file() finds each by its name.
 */

#include <linux/file.h>
#include <linux/fs.h>
#include <linux/fs_context.h>
#include <linux/module.h>
#include <linux/mount.h>
#include <linux/slab.h>
#include <linux/trace_events.h>

#include "shim.h"

struct listing {
	struct dir_context context;
	struct list_head names;
	int error;
};

struct name {
	struct list_head link;
	char text[];
};

struct walk {
	evtrace_call_visitor_t *visit;
	void *data;
	const char *system;
};

static bool add_name(struct dir_context *context, const char *text, int len, loff_t pos,
		     u64 inode, unsigned int type)
{
	struct listing *listing = container_of(context, struct listing, context);
	struct name *name;

	if (type != DT_DIR || text[0] == '.')
		return true;
	name = kzalloc(struct_size(name, text, len + 1), GFP_KERNEL);
	if (!name) {
		listing->error = -ENOMEM;
		return false;
	}
	memcpy(name->text, text, len);
	list_add_tail(&name->link, &listing->names);
	return true;
}

/* Calls @step for each folder in @parent's folder @path, with no lock of tracefs held. */
static int visit_folders(const struct path *parent, const char *path, struct walk *walk,
			 int (*step)(struct walk *, const struct path *, const char *))
{
	struct listing listing = { .context.actor = add_name };
	struct name *name, *next;
	struct file *folder;
	int error;

	folder = file_open_root(parent, path, O_RDONLY | O_DIRECTORY, 0);
	if (IS_ERR(folder))
		return PTR_ERR(folder);
	INIT_LIST_HEAD(&listing.names);
	error = iterate_dir(folder, &listing.context);
	error = listing.error ?: min(error, 0);
	list_for_each_entry_safe(name, next, &listing.names, link) {
		error = error ?: step(walk, &folder->f_path, name->text);
		kfree(name);
	}
	fput(folder);
	return error;
}

static int visit_event(struct walk *walk, const struct path *system, const char *name)
{
	struct trace_event_file *file = trace_get_event_file(NULL, walk->system, name);
	struct trace_event_file copy = {};
	struct trace_event_call *call;
	bool built_in;

	/* It is one of ftrace's own records, or has just been removed. */
	if (IS_ERR(file))
		return 0;
	call = file->event_call;
	built_in = !(call->flags & TRACE_EVENT_FL_DYNAMIC) && !call->module;
	/* The call below reads the file after letting go of it, when it may have been freed. */
	copy.event_call = call;
	copy.tr = file->tr;
	trace_put_event_file(&copy);
	cond_resched();
	return built_in ? walk->visit(walk->data, call) : 0;
}

static int visit_system(struct walk *walk, const struct path *events, const char *name)
{
	int error;

	walk->system = name;
	error = visit_folders(events, name, walk, visit_event);
	/* A module has just taken its subsystem away. */
	return error == -ENOENT || error == -EINVAL ? 0 : error;
}

struct mount_request {
	struct fs_context *context;
	struct vfsmount *mount;
};

/* The caller holds s_umount, so @superblock is active. tracefs has only one. */
static void mount_superblock(struct super_block *superblock, void *data)
{
	struct mount_request *request = data;

	request->context->root = superblock->s_root;
	request->mount = vfs_create_mount(request->context);
	request->context->root = NULL;
}

/*
 * Creates an internal mount of tracefs, which mntput(@root->mnt) releases.
 *
 * It mounts the existing superblock directly, because kern_mount() would
 * reconfigure it and so reset the options uid=, gid= and mode= of every mount.
 */
int evtrace_sources_mount_tracefs(struct path *root)
{
	struct file_system_type *tracefs = get_fs_type("tracefs");
	struct mount_request request = { .mount = ERR_PTR(-ENODEV) };

	if (!tracefs)
		return -ENODEV;
	request.context = fs_context_for_mount(tracefs, SB_KERNMOUNT);
	module_put(tracefs->owner);
	if (IS_ERR(request.context))
		return PTR_ERR(request.context);
	iterate_supers_type(tracefs, mount_superblock, &request);
	put_fs_context(request.context);
	if (IS_ERR(request.mount))
		return PTR_ERR(request.mount);
	root->mnt = request.mount;
	root->dentry = root->mnt->mnt_root;
	return 0;
}

/* Calls @visit for each event that is built into the kernel, until it fails. */
int evtrace_sources_visit_calls(evtrace_call_visitor_t *visit, void *data)
{
	struct walk walk = { .visit = visit, .data = data };
	struct path root;
	int error;

	error = evtrace_sources_mount_tracefs(&root);
	if (error)
		return error;
	error = visit_folders(&root, "events", &walk, visit_system);
	mntput(root.mnt);
	return error;
}

void evtrace_sources_describe(struct trace_event_call *call, struct evtrace_call *out)
{
	*out = (struct evtrace_call) {
		.system = call->class->system,
		.name = trace_event_name(call),
		.print_fmt = call->print_fmt ?: "",
		.tp = call->flags & TRACE_EVENT_FL_TRACEPOINT ? call->tp : NULL,
#ifdef CONFIG_PERF_EVENTS
		.perf_probe = call->class->perf_probe,
#endif
	};
}

/* Describes a tracepoint's field. The ones before @index must exist. */
bool evtrace_sources_field(struct trace_event_call *call, size_t index,
			   struct evtrace_call_field *out)
{
	const struct trace_event_fields *field = &call->class->fields_array[index];

	if (!field->type || field->type == TRACE_FUNCTION_TYPE)
		return false;
	*out = (struct evtrace_call_field) {
		.type = field->type,
		.name = field->name,
		.size = field->size,
		.align = field->align,
		.len = field->len,
		.is_signed = field->is_signed,
	};
	return true;
}

struct trace_event_call *evtrace_sources_module_call(struct module *module, size_t index)
{
	return index < module->num_trace_events ? module->trace_events[index] : NULL;
}

/* Returns the name of a TRACE_DEFINE_ENUM(). The module's init memory must exist. */
const char *evtrace_sources_module_constant(struct module *module, size_t index,
					    unsigned long *value)
{
	if (index >= module->num_trace_evals)
		return NULL;
	*value = module->trace_evals[index]->eval_value;
	return module->trace_evals[index]->eval_string;
}
