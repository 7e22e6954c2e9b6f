# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
#
# Runs test suites for scripts/test. Logs go to $log_directory, and results are
# appended to the files passed, failed and reruns in the directory $results.

# find_interrupted_case LOG
#
# Succeeds if scripts/vm reports that QEMU ran a stale breakpoint, and a rerun would discard no
# failure. Prints the number of the case that was running, or 0 if LOG is not from selftests/run.
find_interrupted_case() {
	awk '/^(not )?ok [0-9]+ / { reported = $1 == "ok" ? $2 : $3 }
		/^# resuming at case / { reported = $5 - 1 }
		/^(FAIL|not ok)/ { has_failed = 1 }
		/^evtrace: QEMU ran a stale breakpoint/ {
			number = $7 == "in" ? $9 + 0 : 0
			# The result of the previous case may have been lost with the guest.
			can_rerun = number ? number == reported + 1 : !has_failed
			exit
		}
		END { if (!can_rerun) exit 1; print number }' "$1"
}

# count_results NAME STATUS LOG...
#
# Counts the results in the logs of a suite, which are KTAP or from Rust's test harness. A suite
# that prints none is a single test. A non-zero STATUS alone is a failure too.
count_results() {
	local name=$1 status=$2 passed_count failures
	shift 2

	passed_count=$(awk '/^(not )?ok [0-9]+ / {
			key = $1 == "ok" ? $2 " " $3 : $3 " " $4
			if (!(key in first_log))
				first_log[key] = FILENAME
			count += $1 == "ok" && first_log[key] == FILENAME
		}
		/^test .* \.\.\. ok$/ { count++ }
		END { print count + 0 }' "$@")
	mapfile -t failures < <(sed -n 's/^not ok [0-9]* \([^ ]*\).*/\1/p; s/^test \(.*\) \.\.\. FAILED$/\1/p' "$@")
	if ((${#failures[@]} == 0 && status != 0)); then
		failures=("status $status")
	elif ((${#failures[@]} == 0 && passed_count == 0)); then
		passed_count=1
	fi
	echo "$passed_count" >>"$results/passed"
	((${#failures[@]} == 0)) || printf 'FAILED %s\n' "${failures[@]/#/$name: }" >>"$results/failed"
}

# run_suite KIND NAME COMMAND...
#
# KIND says what happens after QEMU has run a stale breakpoint:
#   cases   COMMAND ends in selftests/run, which resumes at the interrupted case, once for each case
#   script  COMMAND is a single test, which runs again, once
#   other   the suite fails
run_suite() {
	local kind=$1 name=$2 start=$SECONDS status stem logs number previous_number=-1 resume=()
	shift 2

	say "testing: $name"
	stem=$log_directory/${name//[^[:alnum:]]/-}
	rm -f "$stem".rerun*.log
	logs=("$stem.log")
	while :; do
		status=0
		"$@" "${resume[@]}" </dev/null 2>&1 | tee "${logs[-1]}" || status=$?
		[[ $status != 0 && $kind != other ]] || break
		number=$(find_interrupted_case "${logs[-1]}") || break
		((number > previous_number)) || break
		case $kind:$number in
		script:0) ;;
		cases:[1-9]*) resume=(--from "$number") ;;
		*) break ;;
		esac
		previous_number=$number
		echo "RERUN $name${resume:+, case $number}: QEMU ran a stale breakpoint; see ${logs[-1]}" |
			tee -a "$results/reruns"
		logs+=("$stem.rerun${#logs[@]}.log")
	done
	count_results "$name" $status "${logs[@]}"
	say "$name took $((SECONDS - start)) s"
}

# Prints the reruns, the failures and "N passed, N failed". Succeeds if nothing failed.
print_summary() {
	cat "$results"/{reruns,failed}
	[[ ! -s $results/reruns ]] || echo "$(wc -l <"$results/reruns") rerun after a fault of QEMU"
	echo "$(awk '{ sum += $1 } END { print sum + 0 }' "$results/passed") passed, $(wc -l <"$results/failed") failed"
	[[ ! -s $results/failed ]]
}
