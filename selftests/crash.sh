# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
#
# Helpers for tests that crash a guest. Such a test defines a function for each boot, and
# one, `host`, that calls `boots`. Its last line is `crash_test "$@"`.

self=$(realpath "$0")
# In the guest, the host's folder for this test.
shared=$PWD
# shellcheck source=selftests/lib.sh
. "${BASH_SOURCE[0]%/*}/lib.sh"

parameters=/sys/module/evtrace_test_crash/parameters
# The page in which evtrace_test_crash counts its events.
ledger=0x13000000

# generate_arguments [SIZE]: prints the kernel arguments that the guest of `boots` generates.
generate_arguments() {
	"$EVTRACE/scripts/vm" --memory 512M --cpus 1 -- evtrace generate cmdline "$@" </dev/null
}

# boots "FUNCTION..." ARGUMENTS [OPTION...]: boots once for each function, which runs there.
boots() {
	local functions

	read -ra functions <<<"$1"
	rm -f reached
	"$EVTRACE/scripts/vm" --memory 512M --timeout 1000 --reboots $((${#functions[@]} - 1)) \
		--append "$2 memmap=4K\$$ledger evtrace_test_crash.ledger=$ledger" "${@:3}" -- \
		"$self" "${functions[@]}" </dev/null
	assert_eq "$(xargs <reached)" "$1" "the boots"
}

crash_test() {
	if [[ -z ${EVTRACE_BOOT:-} ]]; then
		host
		return
	fi
	modprobe evtrace_test_crash
	echo "${!EVTRACE_BOOT}" >>"$shared/reached"
	"${!EVTRACE_BOOT}"
}

# on CPU COMMAND...: has evtrace_test_crash run a command on that CPU.
on() {
	taskset -c "$1" tee $parameters/command <<<"${*:2}" >/dev/null
}

# Unloads the modules of evtrace that `start_recording` uses, and evtrace_test_crash.
unload_modules() {
	local module

	for module in evtrace_test_crash evtrace_recorder evtrace_sources evtrace; do
		[[ ! -e /sys/module/$module ]] || rmmod $module
	done
}

# start_recording NAME [OPTION...]: records evtrace_test_crash, whose events start from 0.
start_recording() {
	on 0 forget
	evtrace start "$1" --persistent --no-messages -e 'crash:*' "${@:2}"
}

# Logs from every CPU, until each has gone round its buffer.
start_load() {
	on 0 load
	wait_until has_written 100000
}

has_written() {
	(($(awk -v least="$1" '$2 == 0 && $4 >= least' $parameters/written | wc -l) == $(nproc)))
}

# die COMMAND...: runs a command after which the machine must go down.
die() {
	expect-crash
	"$@" || true
	sleep 60
	fail "still alive after: $*"
}

# survive COMMAND...: runs a command that oopses, but does not take the machine down.
survive() {
	expect-crash
	echo 0 >/proc/sys/kernel/panic_on_oops
	assert_killed "$@"
}

# recover DIR [OPTION...]: leaves the messages in DIR.log, and has babeltrace2 count the events.
recover() {
	evtrace recover -o "$@" 2>"$1.log" || fail "$(<"$1.log")"
	evtrace report --json "$1" >"$1.json" 2>"$1.report"
	assert_not grep damaged "$1.report"
	assert_eq "$(babeltrace2 "$1" -c sink.utils.counter -p step=+0 |
		awk '/Event messages?$/ { print $1 }')" "$(grep -c '"event":' "$1.json")" "babeltrace2's count"
}

# reasons DIR: prints the CPU, the reason and the message of each crash that the trace tells of.
reasons() {
	grep -F '"evtrace:crash"' "$1.json" |
		jq -r '"\(.cpu) \(["warning", "oops", "panic"][.fields.reason - 1]) \(.fields.message)"'
}

# compare DIR [WRITTEN]: compares the events with the ledger, and prints the totals.
compare() {
	gawk -v torn="${torn:-0}" -f "$EVTRACE/selftests/crash.awk" "${2:-$parameters/written}" "$1.json"
}
