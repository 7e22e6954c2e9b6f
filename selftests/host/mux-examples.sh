#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: the example muxes build elsewhere, load and set errors apart

. "$(dirname "$(realpath "$0")")/../lib.sh"

cp -r "$EVTRACE"/Documentation/examples/{rust,c}-mux .
assert_not grep -r unsafe rust-mux

mkdir driver
sed 's/error_mux/driver/' rust-mux/Kbuild >driver/Kbuild
cat >driver/driver.c <<'EOF'
#include <linux/evtrace.h>
#include <linux/module.h>

EVTRACE_EVENT(done, "driver:done", EVTRACE_STRING(what), EVTRACE_INT(s16, status));
EVTRACE_EVENT(idle, "driver:idle", EVTRACE_INT(int, ticks));

static int __init driver_init(void)
{
	evtrace_emit(done, "read", 0);
	evtrace_emit(done, "write", -5);
	evtrace_emit(idle, -1);
	evtrace_emit(done, "seek", 1);
	return -ECANCELED;
}
module_init(driver_init);

MODULE_DESCRIPTION("Logs four events, and fails to load");
MODULE_LICENSE("GPL");
EOF

cat >guest.sh <<'EOF'
modprobe evtrace_sources
for mux in error_mux error_mux_c; do
	modprobe $mux
	modprobe driver 2>&1 | grep -q 'Operation canceled'
	evtrace record --channel everything --channel errors -o $mux -- true
	head -qn1 /sys/kernel/debug/evtrace/{everything,errors}/stats | cut -d' ' -f1 >$mux.modes
	rmmod $mux
	test ! -e /sys/kernel/debug/evtrace/errors
done

modprobe error_mux
if modprobe error_mux_c 2>second; then exit 1; fi
dmesg >>second
EOF
"$EVTRACE/scripts/vm" --module rust-mux --module c-mux --module driver -- bash -e guest.sh

events() {
	evtrace report --json "$1" | jq -cs 'map(.fields.what // .event)'
}

for mux in error_mux error_mux_c; do
	assert_eq "$(events $mux/everything)" '["read","write","driver:idle","seek"]' $mux
	assert_eq "$(events $mux/errors)" '["write"]' $mux
	assert_eq "$(<$mux.modes)" $'mode=overwrite\nmode=discard' $mux
done
assert_match "$(<second)" 'channel "errors": the name is taken'
assert test "$(grep -c 'the name is taken' second)" -eq 2
