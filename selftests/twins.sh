# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
#
# Helpers for cases that hold the Rust and the C API to the same results, through
# the two muxes that modules/twins/commands.h describes.

# shellcheck source=selftests/core.sh
. "${BASH_SOURCE[0]%/*}/core.sh"

twins=(rust c)
always_flight=0 ask_log=1 always_log=2 ask_flight=3 refuse=4
stop=1 start=2 freeze=3 defer=4 storm=5

# each_twin FUNCTION: runs it on a new core with each mux, whose name is then $twin.
each_twin() {
	for twin in "${twins[@]}"; do
		echo "with the mux in $twin:"
		dmesg --read-clear >>kernel.log
		start_core minimal=1
		modprobe "evtrace_twin_$twin"
		"$1"
		[[ ! -e /sys/module/evtrace_twin_$twin ]] || rmmod "evtrace_twin_$twin"
		stop_core
	done
	assert_not "$EVTRACE/scripts/guest/kernel-warnings" <kernel.log
}

# tell COMMAND...: gives $twin a command, and prints the result.
tell() {
	local parameters=/sys/module/evtrace_twin_$twin/parameters write=(printf)

	# The shell's own printf writes each line apart.
	[[ $* != *$'\n'* ]] || write=(env printf)
	"${write[@]}" %s "$*" >"$parameters/command" || return
	case $1 in
	snapshot) cat "$parameters/result" ;;
	status) printf '%s\n' "$(<"$parameters/result")" ;;
	esac
}

# is KEY VALUE: whether $twin's status says so.
is() {
	[[ " $(tell status 0) " == *" $1=$2 "* ]]
}

# values CHANNEL: consumes it, and prints the values of its test:count events.
values() {
	copy_channel "$1" trace
	query trace 'map(.fields.value | values)'
}

# grows CHANNEL KEY: waits until that counter of the channel's stats is higher than now.
grows() {
	wait_until exceeds "$1" "$2" "$(counter "$1" "$2")"
}

exceeds() {
	(($(counter "$1" "$2") > $3))
}

# set_load 0|1
set_load() {
	echo "$1" >"$test_parameters/load"
}

# Prints how many events the load has logged.
load_total() {
	awk '{ sum += $3 } END { print sum + 0 }' "$test_parameters/written"
}

# Makes the load light enough to decode, and to leave time for the test.
slow_load() {
	echo 20000 >"$test_parameters/pause_us"
	echo 10000 >"$test_parameters/period_us"
}
