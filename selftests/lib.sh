# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Helpers for tests, in the guest and on the host. A test that sources this file
# runs in an empty temporary directory, and fails if any command outside a
# condition fails. $EVTRACE is the checkout.
#
# Bash discards the status of $(...) in an argument, and of <(...). So a subshell
# records its failure in $test_failure_log, which each assertion and the EXIT trap check.

set -Eeuo pipefail
shopt -s inherit_errexit

EVTRACE=$(realpath "${BASH_SOURCE[0]%/*}/..")
export EVTRACE

test_dir=$(mktemp -d)
test_failure_log=$test_dir.failures
test_cleanups=()
# The command that `assert` is running, and the PID of the subshell of evaluate_predicate.
test_assertion='' test_predicate_pid=''

# record_failure MESSAGE: makes the test fail. The message names the first caller outside this file.
record_failure() {
	local frame=1 message

	while [[ ${BASH_SOURCE[frame]:-} == "${BASH_SOURCE[0]}" ]]; do
		frame=$((frame + 1))
	done
	message=${BASH_SOURCE[frame]:-$0}
	message="${message##*/}:${BASH_LINENO[frame - 1]}: $*"
	echo "$message" >>"$test_failure_log"
	echo "FAIL: $message" >&2
	# If the guest dies before the test ends, this tells scripts/vm that it had already failed.
	[[ -z ${EVTRACE_VM:-} ]] || : >"$EVTRACE_VM/failed"
}

# fail MESSAGE: ends the test.
fail() {
	record_failure "$@"
	exit 1
}

# Exits if a subshell has failed. Repeats its message, as its stderr may have been redirected.
check_failure_log() {
	local message

	[[ -e $test_failure_log ]] || return 0
	read -r message <"$test_failure_log"
	echo "FAIL: a subshell failed: $message" >&2
	exit 1
}

# handle_error COMMAND STATUS PIPESTATUS...: the ERR trap.
handle_error() {
	local status=$2 statuses="${*:3}"

	[[ $- == *e* ]] || return 0
	# After these two, bash updates PIPESTATUS only when the trap has returned.
	[[ $1 != '[['* && $1 != '(('* ]] || statuses=$status
	# Status 141 is SIGPIPE: the reader, such as `head` or `grep -q`, needed no more input.
	if ((BASHPID != $$ && status == 141)) && [[ " $statuses" =~ ^(\ 0|\ 141)+$ ]]; then
		return 0
	fi
	if [[ $BASHPID == "$test_predicate_pid" && -z $test_assertion && $statuses =~ ^(0\ )*1$ ]]; then
		return 0
	fi
	record_failure "status $status from: $1${test_assertion:+, in: assert $test_assertion}"
}

# Bash calls this in a subshell, also in conditions, where the ERR trap does not run.
command_not_found_handle() {
	record_failure "command not found: $1"
	return 127
}

# assert COMMAND...: COMMAND succeeds. If it is a function, so does each command in it.
assert() {
	local test_assertion=$*

	(($# > 0)) || fail "assert needs a command"
	"$@"
	# This is reached with a non-zero status only if the caller is a condition.
	# shellcheck disable=SC2181
	(($? == 0)) || fail "not true: $*"
	check_failure_log
}

# evaluate_predicate COMMAND...: runs COMMAND in a subshell, and sets $predicate_status to 0 (true)
# or 1 (false). Any other status fails the test, as does a failure of what feeds the predicate.
evaluate_predicate() {
	local -

	set +e
	(
		set -e
		test_assertion='' test_predicate_pid=$BASHPID
		"$@"
	)
	predicate_status=$?
	check_failure_log
	((predicate_status <= 1)) || fail "status $predicate_status, expected 0 or 1, from: $*"
}

# assert_not COMMAND...: COMMAND exits with status 1. `! COMMAND` never stops a script.
assert_not() {
	local predicate_status

	evaluate_predicate "$@"
	((predicate_status == 1)) || fail "should not be true: $*"
}

# assert_status STATUS COMMAND...: COMMAND exits with STATUS.
assert_status() {
	local actual_status=0

	"${@:2}" || actual_status=$?
	assert_eq $actual_status "$1" "the status of ${*:2}"
}

# assert_killed COMMAND...: a signal terminates COMMAND, as in `assert_killed wait $pid`.
assert_killed() {
	local actual_status=0

	"$@" || actual_status=$?
	check_failure_log
	((actual_status > 128)) || fail "status $actual_status, expected a signal, from: $*"
}

# assert_eq ACTUAL EXPECTED [WHAT]
assert_eq() {
	check_failure_log
	[[ $1 == "$2" ]] || fail "${3:+$3: }got '$1', expected '$2'"
}

# assert_match TEXT PATTERN [WHAT]: some line matches the extended regular expression.
assert_match() {
	check_failure_log
	[[ -n $2 ]] || fail "${3:+$3: }the pattern is empty"
	grep -qE -- "$2" <<<"$1" || fail "${3:+$3: }nothing matches '$2' in:"$'\n'"$1"
}

# assert_fails PATTERN COMMAND...: COMMAND exits with an error, and its output matches PATTERN.
# A Rust panic (101), a timeout (124), a failure to execute (126, 127) and a signal do not count.
assert_fails() {
	local pattern=$1 output actual_status=0
	shift

	output=$("$@" 2>&1) || actual_status=$?
	if [[ $actual_status =~ ^(0|101|124)$ ]] || ((actual_status >= 126)); then
		fail "status $actual_status, expected an ordinary error, from: $*"$'\n'"$output"
	fi
	assert_match "$output" "$pattern" "$*"
}

# assert_dmesg PATTERN: the kernel has logged such a line since the case began.
assert_dmesg() {
	assert_match "$(dmesg)" "$1" "the kernel log"
}

# filter_lines GREP-ARGUMENT...: grep, except that finding no line is a success.
filter_lines() {
	grep "$@" || (($? == 1))
}

# count_matches GREP-ARGUMENT...: prints the number of matching lines, which may be 0.
count_matches() {
	filter_lines -c "$@"
}

# wait_until COMMAND...: retries until COMMAND succeeds, for $WAIT_SECONDS at most.
wait_until() {
	local limit=${WAIT_SECONDS:-60} start=$SECONDS

	until "$@"; do
		check_failure_log
		((SECONDS - start < limit)) || fail "still not true after $limit s: $*"
		sleep 0.1
	done
	check_failure_log
}

# wait_while COMMAND...: retries until COMMAND is false as for assert_not, for $WAIT_SECONDS at most.
wait_while() {
	local limit=${WAIT_SECONDS:-60} start=$SECONDS predicate_status

	while :; do
		evaluate_predicate "$@"
		((predicate_status == 0)) || return 0
		((SECONDS - start < limit)) || fail "still true after $limit s: $*"
		sleep 0.1
	done
}

# defer COMMAND...: runs it when the test ends, however it ends; last in, first out.
defer() {
	test_cleanups=("${*@Q}" "${test_cleanups[@]}")
}

test_finish() {
	local status=$? cleanup

	((status != 0)) || (check_failure_log) || status=1
	for cleanup in "${test_cleanups[@]}"; do
		eval "$cleanup" || true
	done
	cd / && rm -rf "$test_dir" "$test_failure_log"
	exit $status
}

trap test_finish EXIT
trap 'handle_error "$BASH_COMMAND" $? "${PIPESTATUS[@]}"' ERR
cd "$test_dir"
