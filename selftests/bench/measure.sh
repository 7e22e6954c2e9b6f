# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
#
# Times the loops of evtrace_bench, and checks that their events were recorded.
# Each function that measures leaves its figures in $cost and $bytes.

debugfs=/sys/kernel/debug/evtrace
tracefs=/sys/kernel/tracing

# load_core [PARAMETER...]: loads evtrace afresh, and the loops.
load_core() {
	local module

	for module in evtrace_bench_mux evtrace_bench evtrace; do
		[[ ! -d /sys/module/$module ]] || rmmod $module
	done
	modprobe evtrace "$@"
	modprobe evtrace_bench
}

# load_mux [PARAMETER...]: loads the mux with the channels bench0 and bench1 afresh.
load_mux() {
	[[ ! -d /sys/module/evtrace_bench_mux ]] || rmmod evtrace_bench_mux
	modprobe evtrace_bench_mux "$@"
}

# Prints how many events the ring of the channel $1 has accepted.
accepted() {
	tr ' ' '\n' <"$debugfs/$1/stats" | awk -F= '
		$1 == "written" { sum += $2 }
		$1 ~ /^(full|oversize|nesting|stopped)$/ { sum -= $2 }
		END { print sum }'
}

# Prints the bytes of each event that is left in the channel $1, with packet headers.
bytes_in() {
	local events

	rm -rf trace && mkdir trace
	cp "$debugfs/$1"/{cpu*,metadata} trace
	events=$(evtrace stats trace --json)
	[[ $events =~ \"count\":\ *([1-9][0-9]*) ]] || fail "no event decodes in $1"
	calc "$(cat trace/cpu* | wc -c) / ${BASH_REMATCH[1]}"
}

# measure WORK TOOL LOOP [SIZE [CHANNEL...]]
measure() {
	local work=$1 tool=$2 loop=$3 size=${4:-0} channels=("${@:5}") channel
	local -A before

	((${#channels[@]} > 0)) || channels=(minimal)
	for channel in "${channels[@]}"; do
		cat "$debugfs/$channel"/cpu* >/dev/null
		before[$channel]=$(accepted "$channel")
	done
	cost=$(time_loop "$loop" "$size")
	for channel in "${channels[@]}"; do
		assert_eq $(($(accepted "$channel") - before[$channel])) \
			$((LOOP_ROUNDS * LOOP_EVENTS)) "events of $loop in $channel"
	done
	result "$work" "$tool" "$cost"
	bytes=0
	[[ $BENCH_MEASURE != instructions ]] || bytes=$(bytes_in "${channels[0]}")
	result_bytes "$work" "$tool"
}

# start_ftrace [EVENT...]
start_ftrace() {
	echo 2048 >$tracefs/buffer_size_kb
	: >$tracefs/trace
	echo "$*" >$tracefs/set_event
}

# stop_ftrace LEAST: it has recorded at least that many events. Sets $bytes.
stop_ftrace() {
	local events

	: >$tracefs/set_event
	read -r events bytes < <(awk '{ n[$1] += $2 }
		END { printf "%d %.1f\n", n["entries:"] + n["overrun:"], n["bytes:"] / n["entries:"] }' \
		$tracefs/per_cpu/cpu*/stats)
	assert test "$events" -ge "$1"
}

# measure_ftrace WORK EVENT LOOP [SIZE [TOOL]]: an EVENT of "-" is for trace_printk().
measure_ftrace() {
	start_ftrace "${2#-}"
	cost=$(time_loop "$3" "${4:-0}")
	stop_ftrace $((LOOP_ROUNDS * LOOP_EVENTS))
	result "$1" "${5:-ftrace}" "$cost"
	result_bytes "$1" "${5:-ftrace}"
}

# start_evtrace OPTION...: starts the recording "bench".
start_evtrace() {
	evtrace start bench --no-messages "$@"
}

# stop_evtrace LEAST: it has recorded at least that many events. Sets $bytes.
stop_evtrace() {
	evtrace stop bench
	assert test "$(accepted bench)" -ge "$1"
	[[ $BENCH_MEASURE != instructions ]] || bytes=$(bytes_in bench)
	evtrace destroy bench
}
