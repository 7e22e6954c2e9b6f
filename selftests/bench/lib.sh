# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Helpers for benchmarks, on top of those for tests. In the guest,
# $BENCH_MEASURE is "instructions" under --icount, and otherwise "time".

# shellcheck source=selftests/lib.sh
. "${BASH_SOURCE[0]%/*}/../lib.sh"

BENCH_MEASURE=${BENCH_MEASURE:-time}
BENCH_RESULTS=${BENCH_RESULTS:-/dev/null}
BENCH_BUILT=$EVTRACE/out/bench

# What a nanosecond of the clock stands for.
if [[ $BENCH_MEASURE == instructions ]]; then
	BENCH_UNIT=instructions
elif [[ -n ${EVTRACE_KERNEL:-} && $(lscpu) != *KVM* ]]; then
	BENCH_UNIT="emulated ns"
else
	BENCH_UNIT=ns
fi

bench_line() {
	local IFS=$'\t'

	echo "$1$IFS${0##*/}$IFS${*:2}" >>"$BENCH_RESULTS"
	echo "${*:2}" >&2
}

# calc EXPRESSION: prints it to one decimal place.
calc() {
	awk "BEGIN { printf \"%.1f\\n\", $1 }"
}

# result WORK TOOL VALUE [UNIT]: adds a figure to the table.
result() {
	bench_line result "$1" "$2" "$3" "${4:-$BENCH_UNIT}"
	if [[ ${4:-$BENCH_UNIT} == instructions && -n ${BENCH_PROFILE:-} && "$1, $2" =~ $BENCH_PROFILE ]]; then
		save_profile "$1, $2"
	fi
}

# Prints the watcher's latest report.
watched() {
	# The guest would otherwise go by the size that the file had before.
	stat --cached=never "$BENCH_BUILT/watched" >/dev/null
	awk '{ print; last = $0 } END { exit last != "end" }' "$BENCH_BUILT/watched"
}

# Keeps what the watcher saw of the last loop, for `run` to show.
save_profile() {
	local folder=$BENCH_BUILT/profiles/${1//[^[:alnum:]]/_}

	mkdir -p "$folder"
	echo "$1" >"$folder/title"
	echo "$LOOP_EVENTS" >"$folder/pieces"
	watched | awk '$1 == "run" { print $2, "~", $3 }' >"$folder/counts"
	# Listing the symbols takes seconds, so the last list serves while the modules stay.
	if ! cmp -s <(cut -d' ' -f1,6 /proc/modules) "$test_dir/modules"; then
		cut -d' ' -f1,6 /proc/modules >"$test_dir/modules"
		cat /proc/kallsyms >"$test_dir/symbols"
	fi
	cp "$test_dir/symbols" "$folder"
}

# require TEXT EXPRESSION '<='|'>=' BOUND: says whether a required figure is met.
# In the guest only counts of instructions repeat well enough to be required.
require() {
	[[ -z ${EVTRACE_KERNEL:-} || $BENCH_MEASURE == instructions ]] || return 0
	bench_line requirement "$1" "$(awk "BEGIN { printf \"%.2f\", $2 }")" "$3 $4" \
		"$(awk "BEGIN { print (($2) $3 ($4)) }")"
}

# How many events a loop logs, and how often it is run. Counts of instructions hardly vary.
LOOP_EVENTS=50000
LOOP_ROUNDS=5
[[ $BENCH_MEASURE != instructions ]] || LOOP_ROUNDS=2

# best_of COMMAND...: each run prints its nanoseconds. Prints the least, for each of $LOOP_EVENTS.
best_of() {
	local best='' elapsed round

	for ((round = 0; round < LOOP_ROUNDS; round++)); do
		elapsed=$("$@")
		if [[ -z $best ]] || ((elapsed < best)); then
			best=$elapsed
		fi
	done
	calc "$best / $LOOP_EVENTS"
}

# run_loop NAME [SIZE [HOW]]: runs a loop of evtrace_bench once, and prints its nanoseconds.
run_loop() {
	local run=/sys/module/evtrace_bench/parameters/run

	echo "$1 $LOOP_EVENTS ${2:-0} ${3:-here}" >$run
	echo "$(<$run)"
}

# time_loop NAME [SIZE [HOW]]: prints the nanoseconds per event of the best round, loop included.
time_loop() {
	best_of run_loop "$@"
}

# run_work KIND [FILE]: runs tools/work.c once, and prints its nanoseconds.
run_work() {
	"$BENCH_BUILT/work" "$1" "$LOOP_EVENTS" "${@:2}"
}

# result_bytes WORK TOOL: adds $bytes to the table, once.
result_bytes() {
	# shellcheck disable=SC2154
	[[ $BENCH_MEASURE != instructions ]] || result "$1" "$2" "$bytes" bytes
}

# Work that the kernel defers from its boot would be counted as ours.
[[ -z ${EVTRACE_KERNEL:-} ]] || sleep 2
