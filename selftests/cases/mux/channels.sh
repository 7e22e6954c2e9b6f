#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: channels get their options, and a bad or taken name is refused
# timeout: 900

# shellcheck source=selftests/twins.sh
. "${0%/*}/../../twins.sh"

check() {
	local name long

	assert_eq "$(head -qn1 "$debugfs/$twin".{flight,log,small}/stats)" \
		"mode=overwrite subbuffers=8 subbuffer_size=262144 context=1 stopped=0
mode=discard subbuffers=16 subbuffer_size=262144 context=1 stopped=0
mode=discard subbuffers=4 subbuffer_size=4096 context=0 stopped=0"
	assert_eq "$(echo "$debugfs/$twin".small/cpu*)" "$debugfs/$twin.small/cpu1"

	find $debugfs >before
	for name in minimal "$twin.log" events; do
		assert_fails 'File exists' tell channel "$name"
		assert_dmesg "channel \"$name\": the name is taken"
	done
	printf -v long %0127d 0
	for name in a/b ../up .hidden 'say"so"' "it's" $'two\nlines' 'two words' é $'\xff' '' "${long}1"; do
		assert_fails 'Invalid argument' tell channel "$name"
	done
	assert_dmesg 'channel "two\\nlines": a name must be 1 to 127 ASCII'

	# The name of a channel that has closed is free again.
	for name in "$long" Good_name-1.2 Good_name-1.2; do
		tell channel "$name"
	done
	assert_eq "$(find $debugfs)" "$(<before)" "the files"
}

each_twin check
