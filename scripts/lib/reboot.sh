# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
#
# What a guest of scripts/vm needs in order to crash on purpose: RAM that outlives
# it, reboots, and QEMU's monitor. The guest's side is in scripts/guest/bin.

# Prints $memory in bytes.
get_memory_size() {
	numfmt --from=iec "${memory^^}"
}

# Splits the CPUs and the RAM evenly between $node_count NUMA nodes, each of which is a socket.
add_numa_nodes() {
	local node cpus_per_node=$((cpus / node_count)) size=$(($(get_memory_size) / node_count))

	qemu+=(-smp "sockets=$node_count")
	for ((node = 0; node < node_count; node++)); do
		qemu+=(-object "memory-backend-memfd,id=ram$node,size=$size,share=on"
			-numa "node,memdev=ram$node,cpus=$((node * cpus_per_node))-$(((node + 1) * cpus_per_node - 1))")
	done
}

# Gives the guest its RAM, which virtiofsd must be able to map too.
choose_ram() {
	if ((node_count > 1)); then
		add_numa_nodes
		return
	fi
	qemu+=(-machine memory-backend=ram)
	if [[ -z $ram ]]; then
		qemu+=(-object "memory-backend-memfd,id=ram,size=$memory,share=on")
	elif [[ -s $ram && $(stat -c %s "$ram") != "$(get_memory_size)" ]]; then
		die "$ram is not the RAM of a guest with --memory $memory; remove it, or give its size"
	else
		qemu+=(-object "memory-backend-file,id=ram,size=$memory,share=on,mem-path=${ram//,/,,}")
	fi
}

# Passes each of the guest's requests, "TEXT<tab>COMMAND", to the monitor once the
# console has shown TEXT.
relay_requests() {
	local text command request done=0

	while sleep 0.1; do
		while IFS= read -r request; do
			text=${request%%$'\t'*} command=${request#*$'\t'}
			[[ -z $text ]] || grep -aqF -- "$text" console || break
			echo "$command"
			done=$((done + 1))
		done < <(tail -n +$((done + 1)) requests)
	done
}

start_monitor() {
	echo "$reboots" >reboots
	((reboots > 0)) || qemu+=(-no-reboot)
	((reboots > 0)) || [[ -n $ram ]] || return 0

	touch requests monitor.out
	mkfifo monitor.in
	qemu+=(-monitor pipe:monitor)
	relay_requests 1<>monitor.in &
	children+=($!)
}

# Succeeds if the command said, in the last boot, that the kernel would crash.
crash_expected() {
	[[ -s boot && -e crash$(<boot) ]]
}

# Prints the console's log, without what lies between expect-crash and the next boot.
unexpected_console() {
	LC_ALL=C sed '/evtrace-vm: a crash is expected/,/evtrace-vm: boot /d' console
}
