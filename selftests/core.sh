# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
#
# Helpers for cases that drive the core with the module evtrace_test.

# shellcheck source=selftests/lib.sh
. "${BASH_SOURCE[0]%/*}/lib.sh"

debugfs=/sys/kernel/debug/evtrace
test_parameters=/sys/module/evtrace_test/parameters

# start_core [PARAMETER...]: loads evtrace and evtrace_test, with empty buffers.
# shellcheck disable=SC2120
start_core() {
	modprobe evtrace "$@"
	modprobe evtrace_test
	[[ ! -d $debugfs/minimal ]] || cat "$debugfs"/minimal/cpu* >/dev/null
}

stop_core() {
	rmmod evtrace_test evtrace
}

# log_on CPU COMMAND...: has evtrace_test run a command on that CPU.
log_on() {
	taskset -c "$1" tee "$test_parameters/command" <<<"${*:2}" >/dev/null
}

# word KEY TEXT: prints the sum of the values of the KEY=value words.
word() {
	tr ' ' '\n' <<<"$2" | awk -F= -v key="$1" '$1 == key { n++; sum += $2 }
		END { if (n) print sum; else exit 1 }'
}

# counter CHANNEL KEY: prints a counter of the channel's stats, summed over CPUs.
counter() {
	word "$2" "$(<"$debugfs/$1/stats")"
}

# copy_channel CHANNEL DIR: consumes the channel into a new trace.
copy_channel() {
	rm -rf "$2"
	mkdir "$2"
	cp "$debugfs/$1"/cpu* "$debugfs/$1/metadata" "$2"
}

# query DIR FILTER: applies a jq filter to the array of the trace's events and losses.
query() {
	evtrace report --json "$1" | jq -cs "$2"
}

# start_reader DIR: starts recording the channel `minimal`, and waits until it has the last CPU.
start_reader() {
	rm -rf "$1"
	evtrace record -o "$1" 2>"$1.summary" &
	reader=$!
	wait_until grep -q "minimal/cpu$(($(nproc --all) - 1))" "/proc/$reader/maps"
}

stop_reader() {
	kill -TERM "$reader"
	wait "$reader"
}

# Whether every online CPU has logged at least $1 events of the load at each level.
load_reached() {
	local levels=4

	[[ $(uname -m) == x86_64 ]] || levels=3
	(($(awk -v least="$1" '$3 >= least' "$test_parameters/written" | wc -l) >= levels * $(nproc)))
}

# assert_timely DIR COUNT: that many test:clock events have a time between the two readings of
# CLOCK_MONOTONIC around them. That of the cycle counter is restored only so well.
assert_timely() {
	local errors slack=0

	(($(count_matches '"name":"cycles"' "$1/metadata") == 0)) || slack=200000
	# shellcheck disable=SC2016 # jq expands these
	errors=$(query "$1" 'map(select(.event == "test:clock")) | [.[:-1], .[1:]] | transpose
		| map(.[0] as $event | .[1].fields.previous_ended | select(. > 0)
			| [$event.fields.began - $event.time_ns, $event.time_ns - ., 0] | max)')
	assert_eq "$(jq -c "[length, map(select(. > $slack))]" <<<"$errors")" "[$2,[]]" \
		"the events, and by how many nanoseconds they are off"
}
