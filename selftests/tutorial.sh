# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Runs a tutorial of the manual.

# shellcheck source=selftests/lib.sh
. "${BASH_SOURCE[0]%/*}/lib.sh"

# follow_tutorial PAGE: follows its code blocks, in order, in the new folder ./empty.
#
# A block after "Save this as `NAME`:" is that file, a block of `sh` is run, and a block of
# `text` is what the one before it prints, from each event's name on.
follow_tutorial() {
	local line name='' language='' block='' printed='' checks=0

	mkdir empty
	while IFS= read -r line; do
		case $language:$line in
		':Save this as `'*'`:') name=$(cut -d\` -f2 <<<"$line") ;;
		':```'*) language=${line:3} block='' ;;
		:*) ;;
		*':```')
			case ${name:+file}:$language in
			file:*) printf %s "$block" >"empty/$name" ;;
			:sh) printed=$(cd empty && bash -o pipefail -ec "$block" </dev/null) ;;
			:text)
				assert_eq "$(awk '{ sub(/^.*[0-9]\.[0-9]+: /, "") } 1' <<<"$printed")" "${block%$'\n'}"
				checks=$((checks + 1))
				;;
			*) fail "what is the reader to do with this block?"$'\n'"$block" ;;
			esac
			name='' language=''
			;;
		*) block+=$line$'\n' ;;
		esac
	done <"$EVTRACE/Documentation/$1"
	assert test $checks -gt 0
}
