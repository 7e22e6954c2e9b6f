#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: the example drivers build elsewhere, load and log the same events

# shellcheck source=selftests/lib.sh
. "$(dirname "$(realpath "$0")")/../lib.sh"

cp -r "$EVTRACE"/Documentation/examples/{rust,c}-driver .
cat >guest.sh <<'END'
for driver in rust_driver c_driver; do
	modprobe $driver
	rmmod $driver
	evtrace record -o $driver -- true
done
END
"$EVTRACE/scripts/vm" --module rust-driver --module c-driver -- bash -e guest.sh

cat >expected <<'END'
nic:link: state=Up
nic:descriptor: data=dc050000
nic:rx: queue=default len=1500 status=DONE source=020000000001
nic:descriptor: data=2a000000
nic:rx: queue=default len=42 status=DONE|RUNT source=020000000001
nic:drop: too short: len=42 status=0x0009
nic:link: state=Down
END
for driver in rust_driver c_driver; do
	assert diff expected <(evtrace report $driver | grep -o 'nic:.*')
	assert_eq "$(babeltrace2 $driver | grep -c nic:)" 7
done
