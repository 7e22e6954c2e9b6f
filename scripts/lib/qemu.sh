# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
#
# Boots a guest for scripts/vm, whose options these functions read. The files of
# a boot are in the folder $run, which the guest sees too.

qemu=()
children=()
is_multithreaded_tcg=false

stop_children() {
	if ((${#children[@]} > 0)); then
		kill "${children[@]}" 2>/dev/null || true
		wait "${children[@]}" 2>/dev/null || true
	fi
	children=()
}

# Some machines offer a /dev/kvm on which guests hang; their CPU shows neither flag.
kvm_works() {
	[[ -r /dev/kvm && -w /dev/kvm ]] && grep -qwE 'vmx|svm' /proc/cpuinfo
}

choose_amd64() {
	qemu=(qemu-system-x86_64 -machine "q35,sata=off,smbus=off" -cpu "max,la57=off"
		-L "$sysroot/usr/share/qemu" -L "$sysroot/usr/share/seabios")
	# Interrupts reach the CPUs from 255 only through an IOMMU.
	((cpus <= 255)) || qemu+=(-device "intel-iommu,intremap=on,eim=on")
	cmdline="console=ttyS0 tsc=reliable no_timer_check"
}

choose_arm64() {
	qemu=(qemu-system-aarch64 -machine "virt,gic-version=3" -cpu neoverse-n1
		-L "$sysroot/usr/share/qemu")
	cmdline="console=ttyAMA0"
}

# Starts the command lines of QEMU and the kernel.
choose_machine() {
	"choose_$guest_arch"
	qemu+=("${qemu_options[@]}")
	# A busy host stalls the guest, which must not blame its timers or itself.
	cmdline+=" rcupdate.rcu_cpu_stall_timeout=120 watchdog_thresh=60"
	cmdline+=" loglevel=5 printk.time=1 printk.devkmsg=on oops=panic panic=-1"
	# QEMU does not see virtiofsd fill a page, and would go on running the code that it
	# translated from that page before. It does see the guest clear the page.
	cmdline+=" init_on_alloc=1"

	if $icount; then
		qemu+=(-accel tcg -icount shift=0)
		cmdline+=" tsc_early_khz=1000000"
	elif [[ ${EVTRACE_KVM:-1} != 0 && $guest_arch == amd64 ]] && kvm_works; then
		qemu+=(-accel kvm -accel "tcg,thread=multi")
	else
		qemu+=(-accel "tcg,thread=multi")
		is_multithreaded_tcg=true
	fi
}

# install_modules BUILD...: lets modprobe find the modules of these build folders.
install_modules() {
	local dir build object

	dir=$run/fixed/modules/$(<"$kernel_build/include/config/kernel.release")
	mkdir -p "$dir/updates"
	if [[ -n $kernel_dir ]]; then
		ln -s "$kernel_dir"/modules/{kernel*,modules.*} "$dir"
	else
		cp "$kernel_build"/modules.builtin* "$dir"
		set -- "$kernel_build" "$@"
	fi
	for build; do
		while read -r object; do
			object=${object%.o}.ko
			"${cross_compile}strip" --strip-debug -o "$dir/updates/${object##*/}" "$build/$object"
		done <"$build/modules.order"
	done
	logged "$run/depmod.log" depmod depmod -C /dev/null -b "$run/fixed" -m /modules "${dir##*/}"
}

# Gives the guest the programs that Cargo has built, which a later build then leaves alone.
install_tools() {
	mkdir -p "$run/fixed/bin"
	[[ ! -d $tools_build ]] ||
		find "$tools_build" -maxdepth 1 -type f -perm -u+x -exec cp -t "$run/fixed/bin" {} +
}

# Serves the cache, $run/fixed, the checkout and the current folder, at the same paths as on the
# host. The first two never change, so the guest keeps their pages. It reads any other file again
# each time that it opens it, and QEMU then has to translate a program's code again.
start_shares() {
	local dirs=("$cache" "$run/fixed" "$checkout") dir tag=0 options

	[[ $cwd/ == "$checkout"/* || $cwd == "$cache" ]] || dirs+=("$cwd")
	printf '%s\n' "${dirs[@]}" | LC_ALL=C sort >initramfs/shares
	while IFS= read -r dir; do
		options=(--sandbox none --seccomp none --inode-file-handles=never
			--rlimit-nofile "$(ulimit -Hn)")
		[[ $dir != "$cache" && $dir != "$run/fixed" ]] || options+=(--readonly --cache always)
		if ((EUID != 0)); then
			options+=(--translate-uid "map:0:$EUID:1" --translate-gid "map:0:$(id -g):1")
		fi
		"$sysroot/usr/libexec/virtiofsd" "${options[@]}" --shared-dir "$dir" \
			--socket-path "share$tag" >>host.log 2>&1 &
		children+=($!)
		until [[ -S share$tag ]]; do
			kill -0 $! 2>/dev/null || die "cannot share $dir: $(<host.log)"
			sleep 0.02
		done
		qemu+=(-chardev "socket,id=share$tag,path=share$tag"
			-device "vhost-user-fs-pci,chardev=share$tag,tag=share$tag")
		tag=$((tag + 1))
	done <initramfs/shares
}

# Gives the guest a network that lies within QEMU, and leads nowhere but to that one port.
connect_host_port() {
	local forward="tcp:10.0.2.100:$host_port-cmd:$sysroot/usr/bin/busybox nc 127.0.0.1 $host_port"

	[[ -z $host_port ]] ||
		qemu+=(-netdev "user,id=net,restrict=on,guestfwd=$forward" -device "virtio-net-pci,netdev=net,romfile=")
}

# Prints its arguments as words for a POSIX shell.
shell_words() {
	printf "'%s' " "${@//\'/\'\\\'\'}"
}

pack_initramfs() {
	{
		echo "export $(shell_words "sysroot=$guest_root" "run=$run" "cwd=$cwd" \
			"checkout=$checkout" "kernel=$kernel" "host_port=$host_port")"
		echo "set -- $(shell_words "$@")"
	} >initramfs/job
	install -m755 "$guest_root/usr/bin/busybox" "$checkout/scripts/guest/init" initramfs
	(cd initramfs && printf '%s\n' * | cpio --quiet -o -H newc -R 0:0) >initramfs.cpio
}

# Runs a command in the guest, passing its output on. Sets $qemu_status.
boot() {
	local input pid stdout stderr

	cd "$run" || exit
	mkdir initramfs
	touch stdout stderr console
	choose_machine
	choose_ram
	start_monitor
	install_tools
	start_shares
	connect_host_port
	pack_initramfs "$@"

	# Leave a terminal alone: QEMU would take it over.
	if [[ -t 0 || ! -e /dev/stdin ]]; then
		exec {input}</dev/null
	else
		exec {input}<&0
	fi
	timeout --foreground -k 5 "$timeout" "${qemu[@]}" \
		-nodefaults -no-user-config -display none -smp "$cpus" -m "$memory" \
		-kernel "$kernel_image" -initrd initramfs.cpio -append "$cmdline $append" \
		-serial file:console -device virtio-serial-pci,max_ports=2 \
		-chardev stdio,id=stdin -device virtserialport,chardev=stdin,nr=1 \
		<&"$input" >>host.log 2>&1 &
	pid=$!
	tail -c+1 -f -s0.1 --pid=$pid stdout &
	stdout=$!
	tail -c+1 -f -s0.1 --pid=$pid stderr >&2 &
	stderr=$!
	children+=("$pid" "$stdout" "$stderr")

	qemu_status=0
	wait $pid || qemu_status=$?
	wait $stdout $stderr || true
	stop_children
}

# fail_boot STATUS MESSAGE
fail_boot() {
	tr -d '\r' <console >&2
	cp console "$out/vm/console.log"
	failure_status=$1 die "$2; the console log is above and in $out/vm/console.log"
}

# Succeeds if the first fault in the kernel log on stdin is a breakpoint that is not in memory.
#
# Linux sets a breakpoint while it patches its text. QEMU invalidates the translations of an address
# before it stores there, so another vCPU's thread can translate the old byte in between, and keep it.
is_stale_breakpoint() {
	local log

	log=$(cat)
	[[ $("$checkout/scripts/guest/kernel-warnings" <<<"$log" | sed -n 1p) == *'] Oops: int3'* ]] &&
		awk '/\] Oops: int3/ { in_oops = 1 }
			in_oops && /\] Code: / { is_stale = / [0-9a-f][0-9a-f] <[0-9a-f][0-9a-f]>/ && !/ cc </; exit }
			END { exit !is_stale }' <<<"$log"
}

# Exits with the command's status, unless the guest itself went wrong.
judge_boot() {
	# Bad page, oops, warning, soft lockup: these show even if the console was silenced.
	local taints=$((1 << 5 | 1 << 7 | 1 << 9 | 1 << 14)) warning

	if ((qemu_status == 124)); then
		fail_boot 124 "the VM was stopped after $timeout s (--timeout gives it longer)"
	elif ((qemu_status != 0)); then
		cat host.log >&2
		die "QEMU failed with status $qemu_status"
	elif warning=$(unexpected_console | "$checkout/scripts/guest/kernel-warnings"); then
		# The guest writes the files `case` and `failed`; scripts/lib/suite.sh reads the message.
		if $is_multithreaded_tcg && [[ ! -e failed ]] && unexpected_console | is_stale_breakpoint; then
			fail_boot 125 "QEMU ran a stale breakpoint$([[ ! -s case ]] || echo " in case $(<case)")"
		fi
		warning=$(sed '/cut here/d' <<<"$warning")
		fail_boot 125 "the kernel reported a fault: ${warning%%[$'\r\n']*}"
	elif crash_expected; then
		[[ -s status ]] || echo 0 >status
	elif [[ ! -s status ]]; then
		fail_boot 125 "the guest stopped before the command ended"
	elif (($(<tainted) & taints)); then
		fail_boot 125 "the kernel is tainted by a fault (flags $(<tainted))"
	fi
	cp console "$out/vm/console.log"
	exit "$(<status)"
}
