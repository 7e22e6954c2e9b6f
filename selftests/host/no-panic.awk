# SPDX-License-Identifier: GPL-2.0
#
# Reads `objdump -dr` of x86-64 modules, and prints each chain of calls from a root to a panic.
#
#   roots    a pattern of the functions to start from
#   sources  a pattern of modules, in which whatever leads to the entry point is a root too
#
# A function whose address is taken counts as called. The last line has the number of those reached.

# The kernel builds these into all C code, the bodies of its own tracepoints included.
BEGIN { hardening = "^(__stack_chk_fail|__fortify_panic)$" }

function link(name) {
	if (name != "" && name != current)
		targets[module, current][name]
}

# Returns the function that a name stands for in a module, or else the name.
function resolve(module, name,    parts, at) {
	if (match(name, /^(\.[a-z_.]*text[^+-]*)([+-]0x[0-9a-f]+)?$/, parts)) {
		at = strtonum(substr(parts[2], 2)) * (parts[2] ~ /^-/ ? -1 : 1) + 4
		while (at >= 0 && !((module, parts[1], at) in starts))
			at--
		return at < 0 ? name : starts[module, parts[1], at]
	}
	sub(/[+-]0x[0-9a-f]+$/, "", name)
	return (module, name) in names ? module SUBSEP name : name in anywhere ? anywhere[name] : name
}

function name_of(node) {
	return node in names ? names[node] : node
}

function add_callers(node,    caller) {
	if (node in callers)
		for (caller in callers[node])
			if (caller ~ sources && !(caller in is_root)) {
				is_root[caller]
				add_callers(caller)
			}
}

function visit(node, chain,    callee) {
	chain = chain name_of(node)
	if (name_of(node) ~ /panic|_fail(ed|$|[A-Z])|rust_begin_unwind|BUG/ && node !~ hardening)
		print chain
	else if (!(node in seen)) {
		seen[node]
		if (node in callees)
			for (callee in callees[node])
				visit(callee, chain " -> ")
	}
}

# A relocation replaces the target that is printed with the instruction before it.
$2 ~ /^R_X86_64_(PLT32|PC32)$/ { link($3) }
$2 == "R_X86_64_32S" && $3 !~ /^\./ { link($3) }
$2 ~ /^R_X86_64_/ { pending = ""; next }
{ link(pending); pending = "" }

/: +file format / { module = $1 }
/^Disassembly of section / { section = substr($4, 1, length($4) - 1) }
/^[0-9a-f]+ <.*>:$/ {
	current = substr($2, 2, length($2) - 3)
	names[module, current] = current
	anywhere[current] = starts[module, section, strtonum("0x" $1)] = module SUBSEP current
}
$2 ~ /^(call|j[a-z]+)$/ && $4 ~ /^</ { pending = substr($4, 2, length($4) - 2) }

END {
	for (node in targets)
		for (target in targets[node]) {
			split(node, parts, SUBSEP)
			callee = resolve(parts[1], target)
			callees[node][callee]
			callers[callee][node]
		}
	for (node in names) {
		if (names[node] ~ roots && names[node] !~ /^__pfx_/)
			is_root[node]
		if (sources != "" && names[node] ~ /^evtrace_(log|lose)/)
			add_callers(node)
	}
	for (node in is_root)
		visit(node, "")
	print length(seen)
}
