/* SPDX-License-Identifier: GPL-2.0 */
/* The rest of a module that does nothing but define log_once(). */

#include <linux/evtrace.h>
#include <linux/module.h>

static void log_once(void);

static int __init oneshot_init(void)
{
	log_once();
	return 0;
}
module_init(oneshot_init);

static void __exit oneshot_exit(void)
{
}
module_exit(oneshot_exit);

MODULE_DESCRIPTION("Logs once for evtrace's selftests");
MODULE_LICENSE("GPL");
