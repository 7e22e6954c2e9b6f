#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: no mapping, packet or snapshot holds what was in the kernel's memory before
#
# Guests clear all that they allocate, which would hide it. So this boots a VM of its own that
# fills free memory with a pattern instead, and runs itself there. The argument names the kernel.

if [[ -z ${EVTRACE_KERNEL:-} ]]; then
	self=$(realpath "$0")
	cd "${self%/*}/../.." &&
		exec scripts/vm --kernel "${1:-stock}" --memory 1G \
			--append 'init_on_alloc=0 page_poison=1 slab_debug=P' -- bash "$self"
fi

# shellcheck source=selftests/core.sh
. "${0%/*}/../core.sh"

# The patterns of free pages, of free objects, and of objects that are not initialised.
has_poison() {
	LC_ALL=C grep -aqE $'\xaa{6}|\x6b{6}|\x5a{6}' "$@"
}

# The stock kernel ignores page_poison=. Pages of ramfs are unmovable, as buffers are, so this
# empties the free lists that buffers come from and refills them with the same pattern.
poison_free_pages() {
	perl -e 'print "\xaa" x (1 << 20) for 1 .. 64' >ramfs/pattern
	rm ramfs/pattern
}

mkdir ramfs
mount -t ramfs none ramfs
defer umount "$PWD/ramfs"
assert_dmesg 'page poisoning|heap alloc:off'
assert_eq "$(</sys/kernel/slab/kmalloc-64/poison)" 1
poison_free_pages
start_core size=64K
poison_free_pages
evtrace start unused -e test:blob -b 64K --no-messages
evtrace-torture dump unused 0 >mapping
assert_eq "$(stat -c %s mapping) $(tr -d '\0' <mapping | wc -c)" "$((84 << 10)) 0" "its bytes, and those that are not 0"

modprobe evtrace_test_c
poison_free_pages
evtrace start kernel -e 'test:*,c:*,sched:*,task:*,signal:*,syscalls:sys_enter_openat,module:*' -b 256K
modprobe evtrace_test_rust
log_on 0 types
log_on 0 count 300
for channel in minimal kernel; do
	cat "$debugfs/$channel"/{snapshot,metadata,stats} >$channel.copies
	cat "$debugfs/$channel"/cpu* >$channel.packets
	evtrace-torture dump $channel 0 >$channel.mapping
	assert test "$(stat -c %s $channel.packets)" -gt 3600
	assert_not has_poison $channel.*
done
assert has_poison <<<$'\xaa\xaa\xaa\xaa\xaa\xaa'
