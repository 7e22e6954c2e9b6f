# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
#
# What `make install` and the Debian packages have in common.

# Prints the names of the project's modules: one for each rust/*/Kbuild.
module_names() {
	local file

	for file in "$checkout"/rust/*/Kbuild; do
		file=${file%/Kbuild}
		file=evtrace_${file##*/}
		echo "${file%_core}"
	done
}

module_folder() {
	if [[ $1 == evtrace ]]; then echo rust/core; else echo "rust/${1#evtrace_}"; fi
}

# Prints the release of the kernel tree $1. Debian's headers have no kernel.release to trust.
kernel_release() {
	cut -d'"' -f2 "$1/include/generated/utsrelease.h" ||
		die "there is no built kernel tree in $1; set KDIR"
}

# copy_sources FOLDER PATH...: copies from the checkout, for everybody to read.
copy_sources() {
	mkdir -p "$1"
	(cd "$checkout" && cp -r --parents -t "$1" "${@:2}")
	chmod -R u+w,go=rX "$1"
}

# copy_metadata BUILD FOLDER: makes FOLDER serve as EVTRACE_BUILD.
copy_metadata() {
	install -Dm644 -t "$2/rust/core" "$1"/rust/core/{*.rmeta,built-for}
	grep -v $'\tselftests/' "$1/Module.symvers" >"$2/Module.symvers"
}
