#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: flipped bytes in each part of the region cost one packet, and random ones are no trace

# shellcheck source=selftests/crash.sh
. "${0%/*}/../crash.sh"

# label WORD: prints a word of the label.
label() {
	od -An -tu8 -j$((region + 8 * $1)) -N8 ram | xargs
}

# flip OFFSET: changes a byte of the region.
flip() {
	local at=$((region + $1))

	printf %b "\\0$(printf %o $(($(od -An -tu1 -j$at -N1 ram) ^ 16)))" |
		dd of=ram bs=1 seek=$at conv=notrunc status=none
}

host() {
	local note start=4096 buffer small region

	small=$(generate_arguments 1M)
	region=$((${small##*@})) small+=' evtrace.minimal=0'
	boots crash "$small" --ram ram
	dd if=ram bs=4096 skip=$((region >> 12)) count=$(($(label 2) >> 12)) status=none |
		gzip -9n >"$EVTRACE/out/crash-area.gz"
	recover intact --image ram
	assert_not grep damaged intact.log

	# The label, the status, each note, the state, a slot and the oldest of three packets.
	flip 40
	flip 256
	for note in 14 15 16 17 18; do
		flip $((start + 9))
		start=$((start + $(label $note)))
	done
	flip $(($(label 22) + 16 * 40 + 24))
	buffer=$(label 9)
	flip $((buffer + $(label 11) + 2))
	flip $((buffer + $(label 12) + 8))
	flip $((buffer + $(label 13) + 2 * $(label 6) + 5000))
	boots look "$small" --ram ram

	head -c 1M /dev/urandom | dd of=ram bs=1M seek=$((region >> 20)) iflag=fullblock conv=notrunc status=none
	assert_fails "no trace found" evtrace recover --image ram -o none
	boots random "$small" --ram ram

	# `random` has left two traces. Of the first, only the labels stay.
	dd if=/dev/zero of=ram bs=4096 seek=$(((region >> 12) + 1)) count=$((($(label 2) >> 12) - 2)) \
		conv=notrunc status=none
	boots beside_damaged "$small" --ram ram
}

crash() {
	start_recording flight -b 48K --subbuffer-size 16K
	on 0 steps 2000
	die on 1 nmi
}

look() {
	recover trace
	assert_eq "$(grep -c 'one copy of .* is damaged' trace.log)" 6
	assert_match "$(<trace.log)" "CPU 0: the state of the buffer is damaged"
	assert_eq "$(grep -c 'CPU 0: packet .* is damaged' trace.log)" 1
	assert_eq "$(reasons trace)" "1 panic in an NMI, as the test asks"
	assert_match "$(torn=1 compare trace)" " missing=0$"
	# A packet of 16K holds 490 of these events.
	assert_eq $(($(grep -c crash:step "$shared/intact.json") - $(grep -c crash:step trace.json))) 490
}

random() {
	assert_fails "no trace found" evtrace recover -o none
	assert_not test -e none
	start_recording flight
	start_recording second
	on 0 steps 10
	die on 0 panic
}

recover_without_symbols() {
	evtrace recover --keep "$@" 2>messages || fail "$(<messages)"
	assert_match "$(<messages)" "warning: the trace is saved without symbol tables"
	assert_match "$(evtrace report "$2" --tail 3)" "in_kernel=msleep"
}

beside_damaged() {
	# The symbol tables exceed both limits, and the trace neither.
	mkdir small
	mount -t tmpfs -o size=300K tmpfs small
	recover_without_symbols -o small/trace
	umount small
	recover_without_symbols -o archive --max-size 300K

	printf '%s\n' 'event = crash:*' 'output = crashes  # relative' >flight.conf
	evtrace flight flight.conf 2>messages || fail "$(<messages)"
	assert_match "$(<messages)" "moved the damaged trace at 0x0 to crashes/.evtrace/damaged-0x0.img"
	assert_eq "$(stat -c %s crashes/.evtrace/damaged-0x0.img)" $((512 << 10))
	evtrace report --json crashes >trace.json
	assert_eq "$(compare trace)" "read=10 missing=0"
	evtrace flight flight.conf 2>messages
	assert_not grep warning messages
	start_recording second
}

crash_test "$@"
