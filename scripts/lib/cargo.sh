# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154,SC2034
#
# Chooses the Rust that builds the tools. The toolchain's `rustc` is the kernel's, which is too old
# for them, so its `cargo` runs the one in the folder $EVTRACE_RUST.

backported_rust=$cache/rust

# Prints the folder of the user's own Rust, unless that is missing or older than the tools need.
own_rust() {
	local needed version

	needed=$(sed -n 's/^rust-version = "\(.*\)"$/\1/p' "$checkout/rust/tools/Cargo.toml")
	read -r _ version _ < <(rustc --version 2>/dev/null) || return 0
	if printf '%s\n' "$needed" "$version" | sort -VC; then
		echo "$(rustc --print sysroot)/bin"
	fi
}

# unpack_rust_package PACKAGE ARCH: adds PACKAGE to the backported Rust, at its compiler's version.
unpack_rust_package() {
	local version

	read -r _ version _ < <("$backported_rust/usr/bin/rustc" --version)
	apt_open "$cache/tmp/rust" "$2"
	version=$(versions_of "$1" | grep -F "$version+")
	apt_unpack "$backported_rust" "$1=$version"
	rm -rf "$cache/tmp/rust"
}

# Unpacks Debian's newest Rust, with its library for arm64 too, beside the toolchain.
install_backported_rust() {
	local apt_release=$debian_suite-backports

	rm -rf "$backported_rust"
	mkdir -p "$backported_rust"
	grep -v rust "$sysroot/.packages" >"$backported_rust/.packages"
	install_packages "$checkout/scripts/config/packages-rust" "$backported_rust" amd64
	unpack_rust_package libstd-rust-dev arm64
}

set_up_backported_rust() {
	step rust "unpacking Rust from Debian's backports (about 20 seconds, 0.6 GB)" install_backported_rust
}

use_backported_rust() {
	set_up_backported_rust
	export EVTRACE_RUST=$backported_rust/usr/bin
}
