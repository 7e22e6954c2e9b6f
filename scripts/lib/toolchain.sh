# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
#
# The toolchain is a tree of unpacked Debian packages whose programs are patched
# to load the tree's own libraries. It so runs in place at native speed, with no
# chroot, namespace or privilege, and also serves as the guest's /usr.

sysroot=$cache/root
sysroot_lib=$sysroot/usr/lib/x86_64-linux-gnu
sysroot_loader=$sysroot_lib/ld-linux-x86-64.so.2
toolchain_packages=$checkout/scripts/config/packages

# Makes the absolute symbolic links under $1 relative.
relocate_links() {
	local link target up

	find "$1" -type l -lname '/*' -printf '%P\t%l\n' |
		while IFS=$'\t' read -r link target; do
			up=${link//[^\/]/}
			ln -sfn "${up//\//../}${target#/}" "$1/$link"
		done
}

set_elf_type() {
	printf '%b' "\\0$2" | dd of="$1" bs=1 seek=16 conv=notrunc status=none
}

# Points the ELF files under $1 at the libraries of the tree $2, and at the loader and
# libraries of $sysroot.
#
# A program's DT_RPATH also serves its libraries, except those that have a
# search path of their own, so these are the only libraries to patch.
relocate_programs() {
	local stage=$1 lib=$1${sysroot_lib#"$sysroot"} tool=$1.patchelf
	local patchelf file magic old entry path args type own=$2${sysroot_lib#"$sysroot"}

	# patchelf is itself in the tree, perhaps still waiting to be patched.
	cp "$stage/usr/bin/patchelf" "$tool" 2>/dev/null || cp "$sysroot/usr/bin/patchelf" "$tool"
	patchelf=("$lib/${sysroot_loader##*/}" --library-path "$lib:$sysroot_lib" "$tool")
	[[ -e ${patchelf[0]} ]] || patchelf[0]=$sysroot_loader

	while IFS= read -r -d '' file; do
		LC_ALL=C read -r -n4 -d '' magic <"$file" || continue
		[[ $magic == $'\x7fELF' ]] || continue
		old=$("${patchelf[@]}" --print-rpath "$file" 2>/dev/null) || continue
		args=()
		if [[ $file != *.so* ]] && "${patchelf[@]}" --print-interpreter "$file" &>/dev/null; then
			args=(--set-interpreter "$sysroot_loader")
		elif [[ -z $old ]]; then
			continue
		fi
		path=
		for entry in ${old//:/ }; do
			path+=${entry/#\//$2/}:
		done
		[[ $2 == "$sysroot" ]] || path+=$own:
		# patchelf 0.18 corrupts programs that are not position-independent
		# (type 2), unless it takes them for ones that are (type 3).
		type=$(od -An -j16 -N1 -tu1 "$file")
		set_elf_type "$file" 3
		"${patchelf[@]}" "${args[@]}" --force-rpath --set-rpath "$path$sysroot_lib" "$file"
		set_elf_type "$file" $((type))
	done < <(find "$stage" -type f \( -perm -u+x -o -name '*.so*' \) -print0)
}

# install_packages LIST TREE ARCH
#
# Adds the listed packages that the tree lacks. Those that it has stay as they
# are, because kernels in the cache depend on the exact compiler.
install_packages() {
	local list=$1 tree=$2 work=$cache/tmp/toolchain wanted new

	apt_open "$work" "$3"
	mkdir -p "$tree"
	touch "$tree/.packages"
	mapfile -t wanted < <(entries "$list" | grep -v '^-')
	apt_closure "${wanted[@]}" >"$work/closure"
	entries "$list" | sed -n 's/^-//p' >"$work/unwanted"
	mapfile -t new < <(grep -vxF -f "$work/unwanted" -f "$tree/.packages" "$work/closure")

	if ((${#new[@]} > 0)); then
		apt_unpack "$work/stage" "${new[@]}"
		relocate_links "$work/stage"
		[[ $3 != amd64 ]] || relocate_programs "$work/stage" "$tree"
		cp -al --remove-destination "$work/stage/." "$tree"
		printf '%s\n' "${new[@]}" >>"$tree/.packages"
	fi
	rm -rf "$work"
}

# Makes the links in the tree $1 that the packages' own scripts would have made.
link_tree() {
	local name

	for name in bin lib lib64 sbin; do
		ln -sfn "usr/$name" "$1/$name"
	done
	ln -sf gawk "$1/usr/bin/awk"
	ln -sf which.debianutils "$1/usr/bin/which"
}

# wrapper NAME WORD...: makes NAME run the given words, then its own arguments.
wrapper() {
	local file=$cache/bin/$1
	shift

	printf '#!/bin/sh\nexec %s "$@"\n' "${*@Q}" >"$file.new"
	chmod +x "$file.new"
	mv "$file.new" "$file"
}

# Tells the programs that have absolute paths built in where their files are.
configure_tree() {
	local bin=$sysroot/usr/bin name perl=() dir
	local link=-Wl,--dynamic-linker=$sysroot_loader,--disable-new-dtags,-rpath,$sysroot_lib

	mkdir -p "$cache/bin"
	for name in cc gcc x86_64-linux-gnu-gcc; do
		wrapper "$name" "$bin/gcc" --sysroot="$sysroot" "$link"
	done
	wrapper clang "$bin/clang" --start-no-unused-arguments \
		--sysroot="$sysroot" "$link" --end-no-unused-arguments
	wrapper bison env BISON_PKGDATADIR="$sysroot/usr/share/bison" M4="$bin/m4" "$bin/bison"
	wrapper flex env M4="$bin/m4" "$bin/flex"
	wrapper pkg-config env PKG_CONFIG_SYSROOT_DIR="$sysroot" \
		PKG_CONFIG_LIBDIR="$sysroot_lib/pkgconfig:$sysroot/usr/share/pkgconfig" "$bin/pkgconf"
	wrapper bindgen env LIBCLANG_PATH="$sysroot_lib" "$bin/bindgen"
	wrapper babeltrace2 "$bin/babeltrace2" --omit-system-plugin-path \
		--plugin-path="$sysroot_lib/babeltrace2/plugins"
	for dir in "$sysroot_lib"/perl-base "$sysroot_lib"/perl/*/ "$sysroot"/usr/share/perl/*/; do
		perl+=("-I$dir")
	done
	wrapper perl "$bin/perl" "${perl[@]}"

	# Cargo gets a home without rustup's proxies, but keeps the user's settings.
	mkdir -p "$cache/cargo"
	if [[ -e ${CARGO_HOME:-$HOME/.cargo}/config.toml && ! -e $cache/cargo/config.toml ]]; then
		ln -sf "${CARGO_HOME:-$HOME/.cargo}/config.toml" "$cache/cargo/"
	fi
}

install_toolchain() {
	install_packages "$toolchain_packages" "$sysroot" amd64
	link_tree "$sysroot"
	configure_tree
}

# Sets up the toolchain if need be, and puts it first on this shell's path.
use_toolchain() {
	local stamp dirs dir path=$checkout/scripts/bin:$cache/bin:$sysroot/usr/bin:$sysroot/usr/sbin

	is_plain_path "$cache" ||
		die "Linux cannot be built in '$cache'; set EVTRACE_CACHE to a path without spaces or punctuation"
	stamp=toolchain@$(cat "$toolchain_packages" "${BASH_SOURCE[0]}" | digest)
	if ! is_done "$stamp"; then
		[[ -e $cache/bin ]] || announce_setup
		require_host_packages
		step "$stamp" "unpacking the toolchain" install_toolchain
	fi

	export EVTRACE_RUST=${EVTRACE_RUST:-$(own_rust)}
	[[ -n $EVTRACE_RUST ]] || use_backported_rust

	IFS=: read -ra dirs <<<"$PATH"
	for dir in "${dirs[@]}"; do
		[[ $dir == "$cache"/* || $dir == "$checkout/scripts/bin" || $dir/rustc -ef $dir/rustup ]] || path+=:$dir
	done
	unset RUSTUP_TOOLCHAIN RUSTC RUSTDOC RUST_LIB_SRC LD_LIBRARY_PATH
	export PATH=$path CARGO_HOME=$cache/cargo
}

announce_setup() {
	cat >&2 <<-EOF
		evtrace: setting up in $cache (EVTRACE_CACHE moves it).
		  toolchain     about 1 minute on 2 cores, 1.5 GB of disk
		  stock kernel  about 3 minutes, 2.2 GB
		  debug kernel  about 14 minutes, 0.8 GB, and only if asked for
		This happens once. If it is interrupted, the same command resumes it.
	EOF
}
