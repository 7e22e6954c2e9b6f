/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What single headers need for their probes to compile.
 *
 * SKIP_<class> leaves a class of events to the general route, because it uses
 * a private structure or a symbol that is not exported.
 *
 * HAS_SYSCALL_ID_<class> passes the class's field `id` through get_syscall_id().
 */

/* syscalls */
#define HAS_SYSCALL_ID_sys_enter 1
#define HAS_SYSCALL_ID_sys_exit 1

/* sched */
#define SKIP_sched_move_numa 1
#define SKIP_sched_numa_pair_template 1
#define SKIP_sched_skip_cpuset_numa 1

/* kmem */
#define SKIP_kmem_cache_alloc 1
#define SKIP_kmem_cache_free 1
#define SKIP_mm_page_alloc_extfrag 1
#define SKIP_rss_stat 1

/* net */
#define SKIP_net_dev_xmit_timeout 1

/* tcp */
#define SKIP_tcp_event_sk 1
#define SKIP_tcp_rcvbuf_grow 1
#define SKIP_tcp_probe 1

/* workqueue */
#define SKIP_workqueue_queue_work 1
