// SPDX-License-Identifier: GPL-2.0
/*
 * A driver with a rare stall, for Documentation/functions.md. Reading /dev/sensor
 * gives a sample of four bytes, and every thousandth takes 5 ms. It knows
 * nothing of evtrace.
 */

#include <linux/fs.h>
#include <linux/ktime.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/uaccess.h>

static atomic_t samples;

/* The functions of so small a driver would all be inlined, which leaves nothing to trace. */
static noinline void sensor_calibrate(void)
{
	ktime_t ready = ktime_add_ms(ktime_get(), 5);

	while (ktime_before(ktime_get(), ready))
		cpu_relax();
}

static noinline u32 sensor_sample(void)
{
	u32 sample = atomic_inc_return(&samples);

	if (sample % 1000 == 0)
		sensor_calibrate();
	return sample;
}

static ssize_t sensor_read(struct file *file, char __user *to, size_t size, loff_t *offset)
{
	u32 sample;

	if (size < sizeof(sample))
		return -EINVAL;
	sample = sensor_sample();
	return copy_to_user(to, &sample, sizeof(sample)) ? -EFAULT : sizeof(sample);
}

static const struct file_operations sensor_operations = {
	.owner = THIS_MODULE,
	.read = sensor_read,
};

static struct miscdevice sensor = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "sensor",
	.fops = &sensor_operations,
};
module_misc_device(sensor);

MODULE_DESCRIPTION("A sensor that stalls now and then");
MODULE_LICENSE("GPL");
