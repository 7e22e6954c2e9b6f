#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# A guest streams a trace over TCP to the host, which checks, summarises, draws and exports it.

# shellcheck source=selftests/cases/command/common.bash
. "${0%/*}/../cases/command/common.bash"

evtrace collect -o traces 127.0.0.1:0 2>log &
collector=$!
defer kill $collector
wait_until grep -qs listening log
port=$(sed -n 's/.*listening on 127.0.0.1://p' log)
# shellcheck disable=SC2016
"$EVTRACE/scripts/vm" --timeout 600 --host-port "$port" -- sh -ec '
	modprobe evtrace_sources "events=sched:*,irq:*,timer:hrtimer_expire_entry"
	exec evtrace record --to "host:$0" -- sh -c "seq 100000 | gzip | wc -c"' "$port" \
	</dev/null 2>summary || fail "streaming failed: $(<summary)"

assert grep -q ' function=tick_nohz_handler' <(evtrace report traces)
evtrace stats traces --json >stats.json
assert grep -q "recorded $(jq .count stats.json) events, .* $(jq .lost stats.json) lost" summary
assert jq -e '.threads[] | select(.comm == "gzip") | .cpu_ns > 0 and .runs > 0' stats.json
assert jq -e '[.durations[].kind] | contains(["wakeup", "softirq"])' stats.json
assert_agree traces

evtrace export traces --format svg -o picture.svg
assert grep -q '<title>gzip-[0-9]*</title>' picture.svg
evtrace export traces --format perfetto -o perfetto
assert_eq "$(protoc --decode_raw <perfetto | grep -c '^      4 {$')" \
	"$(grep -c ' sched:sched_switch: ' theirs)" "switches in the export for Perfetto"
evtrace export traces --format ctf1.8 -o old
assert_eq "$(babeltrace2 old | wc -l)" "$(wc -l <theirs)" "events in the export as CTF 1.8"
