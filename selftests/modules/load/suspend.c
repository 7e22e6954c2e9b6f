// SPDX-License-Identifier: GPL-2.0
/*
 * Lets the guest suspend. The driver of its shared folders refuses to, so writing
 * to the parameter "keep_devices" has every PCI device left as it is.
 */

#include <linux/module.h>
#include <linux/pci.h>

static int keep_device(struct device *device, void *unused)
{
	dev_pm_syscore_device(device, true);
	return device_for_each_child(device, NULL, keep_device);
}

static int keep_devices(const char *value, const struct kernel_param *param)
{
	struct pci_dev *device = NULL;

	for_each_pci_dev(device)
		keep_device(&device->dev, NULL);
	return 0;
}

module_param_call(keep_devices, keep_devices, NULL, NULL, 0200);
