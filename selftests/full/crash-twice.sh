#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: two crashes in a row leave two traces, and only a clean shutdown's is reused

# shellcheck source=selftests/crash.sh
. "${0%/*}/../crash.sh"

host() {
	boots "first second full clean flight" "$(generate_arguments 8M)"
}

first() {
	start_recording flight
	on 0 steps 111
	cp $parameters/written "$shared/first"
	die on 0 panic
}

second() {
	start_recording flight
	on 1 steps 222
	die on 1 oops
}

full() {
	# The traces must not keep out the module that recovers them.
	rmmod evtrace_test_crash evtrace
	modprobe evtrace persistent=1 size=64K
	modprobe evtrace_test_crash
	assert_dmesg '"minimal" is in ordinary memory'

	assert_fails "taken by .* crash traces" evtrace start third --persistent -e 'crash:*'
	assert_fails "does not fit within" evtrace recover -o small --max-size 4K
	recover both --keep
	assert_not grep damaged both.log
	assert_eq "$(reasons both | cut -c-12 | paste -sd,)" "0 panic as t,1 oops BUG: ,1 panic Fata"
	evtrace report --json both/1-flight >one.json
	evtrace report --json both/2-flight >two.json
	assert_eq "$(compare one "$shared/first")" "read=111 missing=0"
	assert_eq "$(compare two)" "read=222 missing=0"

	assert_fails "discarded 2 traces" eval 'evtrace recover --discard; false'
	start_recording one
	start_recording two
	on 0 steps 333
	die reboot -f
}

clean() {
	assert_eq "$(evtrace recover --list | grep -c 'ended by: a clean shutdown')" 2
	assert_fails "no trace found" evtrace recover --crashes -o none

	# Muxes in Rust and in C take the place of one of those.
	rmmod evtrace_test_crash evtrace_recorder evtrace
	modprobe evtrace persistent=1 size=64K
	modprobe -a evtrace_test_persistent evtrace_test_crash
	on 0 forget
	on 0 steps 444
	die on 0 panic
}

flight() {
	local unit=$EVTRACE/scripts/systemd/evtrace-flight.service command trace

	read -ra command < <(sed -n 's/^ExecStart=//p' "$unit")
	mkdir -p /etc/evtrace /var/log/evtrace/crashes/000007
	touch /var/log/evtrace/crashes/000007/metadata
	truncate -s 1G /var/log/evtrace/crashes/000007/cpu0
	sed 's/$/\r/' "$EVTRACE/Documentation/examples/flight.conf" >/etc/evtrace/flight.conf
	"${command[@]}"
	"${command[@]}"
	assert_eq "$(evtrace status --json | jq -c '[.name, .state, .persistent]')" '["flight","running",true]'
	assert_eq "$(cd /var/log/evtrace/crashes && echo *)" "000008 000009"
	for trace in /var/log/evtrace/crashes/*; do
		evtrace report --json "$trace" >trace.json
		assert_eq "$(compare trace) $(reasons trace)" "read=444 missing=0 0 panic as the test asks"
	done
}

crash_test "$@"
