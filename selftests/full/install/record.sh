# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh
#
# Runs in the booted Debian tree, with nothing but what was installed there.

set -e
cd /root
evtrace doctor
evtrace record --allow-unknown -e sched:sched_switch -e 'nic:*' -o trace -- sh -ec '
	insmod c-driver/c_driver.ko; rmmod c_driver
	insmod rust-driver/rust_driver.ko; rmmod rust_driver'
