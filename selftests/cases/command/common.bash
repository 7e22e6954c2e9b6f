# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Helpers for the cases of the command.

# shellcheck source=selftests/core.sh
. "${BASH_SOURCE[0]%/*}/../../core.sh"

# start_record ARGUMENT...: records to ./trace in the background. Sets $recorder.
start_record() {
	evtrace record -o trace "$@" 2>summary &
	recorder=$!
	wait_until eval 'find trace -name metadata -size +0 2>/dev/null | grep -q .'
}

# stop_record: presses Ctrl-C, and fails unless the recorder ends well.
stop_record() {
	kill -INT "$recorder"
	wait "$recorder" || fail "record failed: $(<summary)"
}

# count_of EVENT [DIR]
count_of() {
	evtrace stats "${2:-trace}" | awk -v event="$1" '$1 == event { n = $2 } END { print n + 0 }'
}

has_count() {
	(($(count_of "$2" "${3:-}") == $1))
}

# lost_in DIR
lost_in() {
	evtrace stats --json "$1" | jq .lost
}

# Prints each line of babeltrace2 as the time, the event and its sorted values, all as numbers.
flatten_babeltrace() {
	gawk -M '{
		time = substr($1, 2, length($1) - 2) + 0
		line = substr($0, index($0, "{"))
		gsub(/\( [^()]* : container = /, "", line)
		delete values
		while (match(line, /(\w+) = ("[^"]*"|-?\w+)/, part)) {
			value = part[2] ~ /^0x/ ? strtonum(part[2]) : part[2]
			if (part[1] !~ /^_.*_length$/)
				values[length(values)] = part[1] "=" value
			line = substr(line, RSTART + RLENGTH)
		}
		printf "%d %s", time, $3
		for (i = 1; i <= asort(values); i++)
			printf " %s", values[i]
		print ""
	}'
}

# The same for `evtrace report --json`.
flatten_report() {
	jq -r 'def bit: if . then 1 else 0 end;
		select(.event) | (.fields + {
			cpu_id: .cpu, tid, preempt_depth,
			level: ({task: 0, softirq: 1, hardirq: 2, nmi: 3}[.level]),
			irqs_off: (.irqs_off | bit), softirqs_off: (.softirqs_off | bit)
		} | to_entries) as $values
		| "\(.time_ns) \(.event): \($values | map("\(.key)=\(.value | tojson)") | sort | join(" "))"'
}

# assert_agree DIR: babeltrace2 reads the same events, with the same times, contexts and values.
#
# Events of one nanosecond may come in either order.
assert_agree() {
	evtrace report --json --no-symbols "$1" 2>warnings | flatten_report >ours
	assert_eq "$(<warnings)" "" "the warnings of report"
	babeltrace2 --clock-cycles --no-delta "$1" | flatten_babeltrace | LC_ALL=C sort >theirs
	assert sort --check --stable --numeric-sort --key=1,1 ours
	LC_ALL=C sort ours | diff - theirs >differences ||
		fail "evtrace (<) and babeltrace2 (>) differ: $(head differences)"
}
