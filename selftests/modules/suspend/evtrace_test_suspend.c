// SPDX-License-Identifier: GPL-2.0
/*
 * Replaces the firmware's suspend-to-RAM with a delay. The kernel still stops its
 * CPUs and its timekeeping, as with pm_test=core, which needs CONFIG_PM_DEBUG.
 */

#include <linux/delay.h>
#include <linux/module.h>
#include <linux/suspend.h>

static bool is_entered;
module_param(is_entered, bool, 0444);

static int enter_suspend(suspend_state_t state)
{
	is_entered = true;
	mdelay(1000);
	return 0;
}

static const struct platform_suspend_ops delay_ops = {
	.valid = suspend_valid_only_mem,
	.enter = enter_suspend,
};

static int __init test_suspend_init(void)
{
	suspend_set_ops(&delay_ops);
	return 0;
}
module_init(test_suspend_init);

static void __exit test_suspend_exit(void)
{
	suspend_set_ops(NULL);
}
module_exit(test_suspend_exit);

MODULE_DESCRIPTION("Suspends without calling the firmware");
MODULE_LICENSE("GPL");
