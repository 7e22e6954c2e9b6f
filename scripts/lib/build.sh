# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154,SC2034
#
# Builds the checkout with the toolchain. All results go under out/.

tools=$checkout/rust/tools
# Apart from out/build, where Kbuild's `clean` deletes every object file.
cargo_target=$out/cargo
tools_build=$cargo_target/release

# exclusively DIR COMMAND...: runs COMMAND, one at a time for each build folder.
exclusively() {
	local lock

	mkdir -p "$1"
	exec {lock}>"$1/.lock"
	flock "$lock"
	"${@:2}"
	exec {lock}>&-
}

# Runs cargo in the workspace of the command.
workspace_cargo() {
	(cd "$tools" && CARGO_TARGET_DIR=$cargo_target cargo "$@")
}

# build_tools [TARGET]: builds the command, by default for this machine. Sets $tools_build.
# shellcheck disable=SC2120
build_tools() {
	local cargo_target=$cargo_target EVTRACE_RUST=$EVTRACE_RUST

	# The user's Rust need not have the library for another target. Two compilers would keep
	# replacing each other's results in one folder.
	if [[ -n ${1:-} ]]; then
		use_backported_rust
		cargo_target+=-cross
	fi
	tools_build=$cargo_target/${1:+$1/}release
	[[ -e $tools_build ]] || say "building the command (about 2 minutes on 2 cores) ..."
	workspace_cargo build --release --quiet ${1:+--target "$1"} >&2 ||
		die "building the command failed"
}

# make_modules SOURCE OUTPUT [MAKE-ARGUMENT...], against the kernel in use.
make_modules() {
	if ! is_plain_path "$1" || ! is_plain_path "$2"; then
		die "Kbuild cannot build in '$1'; move it to a path without spaces or punctuation"
	fi
	exclusively "$2" run_kbuild "$@"
}

# BTF is left out, as it needs the kernel's own debug information.
run_kbuild() {
	kbuild "$kernel_build" -s M="$1" MO="$2" CONFIG_DEBUG_INFO_BTF_MODULES= "${@:3}" modules >&2 ||
		die "building the modules in $1 failed"
}

# Builds the project's modules for the kernel in use. Sets $modules_build.
# shellcheck disable=SC2120 # arguments for make are optional
build_modules() {
	modules_build=$out/build/$kernel
	[[ $linux_series == "$newest_series" ]] || modules_build+=-$linux_series
	make_modules "$checkout" "$modules_build" EVTRACE_SELFTESTS=1 "$@"
}

# get_outside_build SOURCE: prints the build directory of the outside module in SOURCE.
get_outside_build() {
	echo "$out/outside/$kernel/$(digest <<<"$1")"
}

# Builds the outside module in the folder $1. Sets $outside_build.
build_outside_module() {
	local source=$1

	outside_build=$(get_outside_build "$source")
	if ! is_plain_path "$source"; then
		rm -rf "$outside_build.source"
		mkdir -p "$outside_build.source"
		cp -a "$source/." "$outside_build.source"
		source=$outside_build.source
	fi
	make_modules "$source" "$outside_build" EVTRACE="$checkout" EVTRACE_BUILD="$modules_build"
}
