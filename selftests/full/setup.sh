#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: the set-up works from nothing at each level of privilege, and resumes
#
# usage: selftests/full/setup.sh [root|user|container]...

if ((EUID != 0)); then
	echo "this test drops privileges, so it has to start as root" >&2
	exec sudo --preserve-env env PATH="$PATH" "$0" "$@"
fi
. "$(dirname "$(realpath "$0")")/../lib.sh"

docker_capabilities=-all,+chown,+dac_override,+fowner,+fsetid,+kill,+setgid,+setuid
docker_capabilities+=,+setpcap,+net_bind_service,+net_raw,+sys_chroot,+mknod,+audit_write,+setfcap

# Prints a seccomp filter for x86-64 that refuses namespaces as Docker's does.
namespace_filter() {
	perl -e 'print map { pack "SCCL", @$_ }
		[0x20, 0, 0, 0],          # load the system call number
		[0x15, 6, 0, 435],        # clone3: ENOSYS
		[0x15, 4, 0, 272],        # unshare: EPERM
		[0x15, 0, 2, 56],         # not clone: allow
		[0x20, 0, 0, 16],         # load its flags
		[0x45, 1, 0, 0x7e020000], # any CLONE_NEW*: EPERM
		[0x06, 0, 0, 0x7fff0000], # allow
		[0x06, 0, 0, 0x50001],    # EPERM
		[0x06, 0, 0, 0x50026]     # ENOSYS'
}

# Makes a home with a copy of the sources. Sets $enter, which runs a command there.
new_machine() {
	home=$PWD/$1
	cache=$home/.cache/evtrace
	mkdir -p "$home/evtrace"
	tar -cC "$EVTRACE" --exclude=./out --exclude=./.git --exclude=target . | tar -xC "$home/evtrace"
	case $1 in
	root) uid=0 enter=() ;;
	user) uid=65534 enter=(--reuid "$uid" --regid "$uid" --clear-groups --seccomp-filter filter) ;;
	container) uid=0 enter=(--bounding-set "$docker_capabilities" --seccomp-filter filter) ;;
	*) fail "there is no mode '$1'" ;;
	esac
	chown -R "$uid:$uid" "$home"
	enter=(setpriv "${enter[@]}" /usr/bin/env -C "$home/evtrace"
		-u EVTRACE_CACHE -u EVTRACE_RUST -u XDG_CACHE_HOME -u CARGO_HOME -u CARGO_TARGET_DIR
		HOME="$home" PATH=/usr/sbin:/usr/bin:/sbin:/bin)
}

exists_or_ended() {
	[[ -e $1 ]] || ! kill -0 "$2" 2>/dev/null
}

# Starts the set-up, and kills all of it as soon as the file $1 appears.
interrupt_at() {
	local pid

	set -m
	"${enter[@]}" scripts/build </dev/null >interrupted.log 2>&1 &
	pid=$!
	set +m
	WAIT_SECONDS=3600 wait_until exists_or_ended "$1" $pid
	kill -KILL -- -$pid || fail "the set-up ended before it made $1: $(<interrupted.log)"
	assert_killed wait $pid
}

boot() {
	"${enter[@]}" scripts/vm -- sh -ec 'modprobe evtrace
		evtrace record -o out/trace -- true
		id -u >out/guest' </dev/null >boot.log 2>&1 || fail "$(<boot.log)"
	assert_eq "$(<"$home/evtrace/out/guest")" 0 "the user in the guest"
	assert_eq "$(stat -c %u "$home/evtrace/out/guest")" $uid "the owner of the guest's file"
	assert "${enter[@]}" scripts/toolchain babeltrace2 out/trace
	rm -r "$home"/evtrace/out/{trace,guest}
}

chmod 755 .
namespace_filter >filter
(($# > 0)) || set -- root user container
for mode; do
	new_machine "$mode"
	if [[ $mode != root ]]; then
		assert_fails "not permitted" "${enter[@]}" unshare --user true
	fi
	if [[ $mode == user ]]; then
		interrupt_at "$cache/tmp/toolchain/stage.patchelf"
		assert_match "$(<interrupted.log)" "minutes.* GB" "the notice of time and disk"
		interrupt_at "$cache/linux-${EVTRACE_LINUX:-7.3}/stock/build/tools/objtool/objtool"
	fi

	TIMEFORMAT="$mode, set-up and first boot: %0R s, with %0U + %0S s of CPU time"
	time boot
	if [[ $mode == user ]]; then
		assert_match "$(<boot.log)" "preparing the stock kernel" "the interrupted step"
		assert_not grep unpacking boot.log
	fi
	TIMEFORMAT="$mode, second boot: %0R s, with %0U + %0S s of CPU time"
	time boot
	assert_not grep -E "unpacking|preparing" boot.log
	du -sh "$cache"/{root,linux-*} "$home/evtrace/out"
	rm -rf "$home"
done
