#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: a test fails if a command in it fails, is missing or is killed, and only then
# shellcheck disable=SC2016 # the snippets are expanded when they run
#
# This does not source lib.sh, so that a fault there cannot hide its own result.

set -euo pipefail

library=$(realpath "${0%/*}/../lib.sh")
script=$(mktemp)
trap 'rm -f "$script"' EXIT
failure_count=0

# run_snippet SNIPPET: runs SNIPPET as line 3 of a test. Sets $output and $status.
run_snippet() {
	printf '%s\n' ". '$library'" 'crash() { sh -c "echo message; kill -KILL \$\$"; }' "$1" >"$script"
	status=0
	output=$(WAIT_SECONDS=1 timeout 60 bash "$script" 2>&1) || status=$?
}

report_mismatch() {
	printf 'FAIL: expected %s, got status %s, from: %s\n%s\n' "$1" "$status" "$2" "$output"
	failure_count=$((failure_count + 1))
}

while IFS= read -r snippet; do
	run_snippet "$snippet"
	[[ $status != 0 && $status != 124 && $output == *"FAIL: "*"${script##*/}:"[23]": "* ]] ||
		report_mismatch "a failure with its line number" "$snippet"
done <<'END'
false; true
false | true
fail message
(fail message) || true
assert
assert false
assert no_such_command
check() { false; true; }; assert check
if assert false; then :; fi
assert_eq a b
assert_eq "$(no_such_command)" ""
assert_eq "$(false)" ""
assert_eq "$(false 2>/dev/null)" ""
assert_eq "$(false; echo a)" ""
assert_eq "$(false | wc -l)" 0
assert_eq "$(crash)" message
assert_eq "$(echo "$(false)")" ""
assert_eq "$(cat missing.log)" ""
assert_eq "$(count_matches x missing.log)" ""
assert_eq "$(false | count_matches x)" 0
assert_eq $(($(false) + 0)) 0
assert_match a b
assert_match a ""
assert_match "$(echo a; false)" a
assert diff <(false) <(true)
assert diff <(crash) <(echo message)
assert test -z "$(false)"
assert_not true
assert_not no_such_function
assert_not ./no_such_program
assert_not grep x missing.log
assert_not grep x <(false)
assert_not grep x <<<"$(false)"
assert_not crash
has_output() { [[ -n $(false) ]]; }; assert_not has_output
has_match() { false | grep x; }; assert_not has_match
has_match() { crash | grep x; }; assert_not has_match
is_ready() { assert false; true; }; assert_not is_ready
assert_status 2 false
assert_killed false
assert_fails message echo message
assert_fails other sh -c 'echo message; exit 1'
assert_fails message crash
assert_fails message sh -c 'echo message; exit 101'
assert_fails message timeout 0.1 sh -c 'echo message; exec sleep 10'
assert_fails . no_such_command
assert_fails . ./no_such_program
wait_until false
wait_until eval '! no_such_command'
wait_while true
wait_while crash
if no_such_command; then :; fi
no_such_command || true
echo "$(false)"
echo "$(false)"; exit 0
get_value() { local value=$(false); }; get_value
while read -r _; do :; done < <(false)
END

# Bash itself reports these.
for snippet in 'assert_eq "$(<missing.log)" ""' 'assert_not grep x <missing.log' 'assert_eq "$unset" ""'; do
	run_snippet "$snippet"
	((status == 1)) || report_mismatch "status 1" "$snippet"
done

while IFS= read -r snippet; do
	run_snippet "$snippet"
	[[ $status == 0 && $output != *FAIL* ]] || report_mismatch success "$snippet"
done <<'END'
assert true; assert_eq "$(echo a)" a; assert_match abc '^a.c$'
assert_not false; assert_not grep x /dev/null; assert_not test -e missing.log
has_match() { echo a | grep x; }; assert_not has_match
is_empty() { [[ -z $(echo a) ]]; }; assert_not is_empty
is_ready() { return 1; }; check() { assert_not is_ready; }; assert check
assert_eq "$(count_matches x /dev/null) $(echo x | count_matches x)" "0 1"
assert_eq "$(yes | head -n 1)" y
assert grep -q y <(yes)
assert_status 137 crash
sleep 10 & kill -KILL $!; assert_killed wait $!
assert_fails message sh -c 'echo message >&2; exit 2'
value=$(false) || value=default; if value=$(false); then exit 1; fi
touch flag; (sleep 0.2; rm flag) & WAIT_SECONDS=30 wait_while test -e flag
(sleep 0.2; touch flag) & WAIT_SECONDS=30 wait_until test -e flag
END
((failure_count == 0))
