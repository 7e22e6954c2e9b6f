// SPDX-License-Identifier: GPL-2.0
/* Opens a relay channel, as the Rust bindings do not cover <linux/relay.h>. */

#include <linux/mm.h>
#include <linux/poison.h>
#include <linux/relay.h>
#include <linux/vmalloc.h>

#include "shim.h"

/* Without a file name, relay only checks that this is neither NULL nor an error. */
static struct dentry *create_no_file(const char *filename, struct dentry *parent, umode_t mode,
				     struct rchan_buf *buf, int *is_global)
{
	*is_global = 1;
	return LIST_POISON1;
}

static int remove_no_file(struct dentry *dentry)
{
	return 0;
}

static const struct rchan_callbacks callbacks = {
	.create_buf_file = create_no_file,
	.remove_buf_file = remove_no_file,
};

/*
 * Relay allocates on the calling task's node, so this replaces the pages that are not on @node, as
 * far as that has free ones. Nothing uses the old mapping meanwhile. After a failure the buffer
 * can only be closed.
 */
static bool move_to_node(struct rchan_buf *buf, int node)
{
	const gfp_t flags = GFP_KERNEL | __GFP_ZERO | __GFP_THISNODE | __GFP_NOWARN;
	bool has_moved = false;
	void *start;

	for (unsigned int i = 0; node != NUMA_NO_NODE && i < buf->page_count; i++) {
		struct page *page;

		if (page_to_nid(buf->page_array[i]) == node)
			continue;
		page = alloc_pages_node(node, flags, 0);
		if (!page)
			break;
		__free_page(buf->page_array[i]);
		buf->page_array[i] = page;
		has_moved = true;
		cond_resched();
	}
	if (!has_moved)
		return true;

	start = vmap(buf->page_array, buf->page_count, VM_MAP, PAGE_KERNEL);
	if (!start)
		return false;
	vunmap(buf->start);
	buf->start = start;
	buf->data = start;
	return true;
}

/* Opens a channel of one zeroed buffer on @node, and returns its address and its pages. */
struct rchan *evtrace_shim_relay_open(size_t subbuf_size, size_t n_subbufs, int node,
				      void **start, struct page ***pages)
{
	struct rchan *chan = relay_open(NULL, NULL, subbuf_size, n_subbufs, &callbacks, NULL);
	struct rchan_buf *buf;

	if (!chan)
		return NULL;

	buf = *per_cpu_ptr(chan->buf, 0);
	if (!move_to_node(buf, node)) {
		relay_close(chan);
		return NULL;
	}
	*start = buf->start;
	*pages = buf->page_array;
	return chan;
}
