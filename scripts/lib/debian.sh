# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
#
# Downloads Debian packages with the host's apt, but with settings and state of
# our own: that needs no privilege, and apt checks signatures and expiry dates
# whatever the host's configuration says.

debian_suite=trixie
debian_keyring=/usr/share/keyrings/debian-archive-keyring.gpg

# Installs packages on the host, the only part of the set-up that needs root.
install_on_host() {
	local sudo=()

	if ((EUID != 0)); then
		command -v sudo >/dev/null ||
			die "this machine lacks $*; as root, run: apt-get install $*"
		sudo=(sudo)
	fi
	say "installing on this machine: $*"
	{
		"${sudo[@]}" apt-get -qq update &&
			"${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
				apt-get -qq install --no-install-recommends "$@"
	} >&2 || die "could not install them; as root, run: apt-get install $*"
}

# Prints the mirror that the user or the host's apt names, if there is one.
configured_mirror() {
	if [[ -n ${EVTRACE_MIRROR:-} ]]; then
		echo "$EVTRACE_MIRROR"
		return
	fi
	# shellcheck disable=SC2016 # apt expands these
	apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' |
		sed -n '/^\(https\?\|mirror+file\):/{p;q}'
}

# Prints mmdebstrap's default mirror, by stopping it once it has chosen one.
default_mirror() {
	local dir
	dir=$(mktemp -d)

	# shellcheck disable=SC2016 # the hook expands $1
	mmdebstrap --mode=chrootless --variant=extract --skip=check/chrootless \
		--setup-hook='cat "$1"/etc/apt/sources.list; false' \
		"$debian_suite" "$dir" 2>&1 |
		awk '$1 == "deb" && !seen++ { print $(NF - 2) }' || true
	rm -rf "$dir"
}

require_host_packages() {
	local missing=()

	command -v apt-get >/dev/null ||
		die "the set-up needs Debian or Ubuntu; elsewhere, use a container or 'make KDIR=...'"
	[[ $(uname -m) == x86_64 ]] ||
		die "the set-up needs an x86-64 machine; elsewhere, use 'make KDIR=...'"
	[[ -e $debian_keyring ]] || missing+=(debian-archive-keyring)
	[[ -e /etc/ssl/certs/ca-certificates.crt ]] || missing+=(ca-certificates)
	if [[ -z $(configured_mirror) ]] && ! command -v mmdebstrap >/dev/null; then
		missing+=(mmdebstrap)
	fi
	if ((${#missing[@]} > 0)); then
		install_on_host "${missing[@]}"
	fi
}

# apt_open DIR [ARCH]
#
# Points this shell's apt at fresh package lists in the scratch folder DIR. It prefers
# the suite $apt_release, if that is set.
apt_open() {
	local dir=$1 arch=${2:-amd64} mirror suite

	unset APT_CONFIG
	mirror=$(configured_mirror)
	[[ -n $mirror ]] || mirror=$(default_mirror)
	[[ -n $mirror ]] || die "found no Debian mirror; set EVTRACE_MIRROR to the URL of one"

	rm -rf "$dir"
	mkdir -p "$dir"/{lists/partial,archives/partial,empty}
	touch "$dir/status"
	for suite in "$debian_suite" "$debian_suite-backports"; do
		echo "deb [signed-by=$debian_keyring] $mirror $suite main"
	done >"$dir/sources.list"
	cat >"$dir/apt.conf" <<-EOF
		Dir::Etc::Main "/dev/null";
		Dir::Etc::Parts "$dir/empty";
		Dir::Etc::Preferences "/dev/null";
		Dir::Etc::PreferencesParts "$dir/empty";
		Dir::Etc::SourceList "$dir/sources.list";
		Dir::Etc::SourceParts "$dir/empty";
		Dir::State "$dir";
		Dir::State::status "$dir/status";
		Dir::Cache "$dir";
		Dir::Log "$dir";
		Acquire::Languages "none";
		Acquire::Retries "3";
		APT::Architecture "$arch";
		APT::Architectures { "$arch"; };
		APT::Install-Recommends "false";
		APT::Sandbox::User "$(id -un 2>/dev/null || echo root)";
	EOF
	[[ -z ${apt_release:-} ]] || echo "APT::Default-Release \"$apt_release\";" >>"$dir/apt.conf"
	apt-config dump | sed -n '/^Acquire::https\?::/Ip' >>"$dir/apt.conf"

	export APT_CONFIG=$dir/apt.conf
	apt-get -q --error-on=any update ||
		die "cannot read $mirror. If a key is missing, update debian-archive-keyring" \
			"to 2023.3 or later; to use another mirror, set EVTRACE_MIRROR"
}

# Prints the given packages and all that they depend on.
apt_closure() {
	apt-get --simulate install "$@" | awk '$1 == "Inst" { print $2 }'
}

# apt_unpack DIR PACKAGE...
#
# Unpacks packages into DIR, without their documentation. Runs none of their
# scripts.
apt_unpack() {
	local dir=$1 debs=${APT_CONFIG%/*}/debs
	shift

	mkdir -p "$dir" "$debs"
	(cd "$debs" && apt-get -qq download "$@")
	# shellcheck disable=SC2016 # the inner shell expands these
	printf '%s\0' "$debs"/*.deb | xargs -0 -n1 -P"$(nproc)" bash -o pipefail -c '
		dpkg-deb --fsys-tarfile "$2" |
			tar -x -C "$1" --no-same-owner --no-same-permissions \
				--exclude=./usr/share/{doc,info,locale,man}' - "$dir"
	rm -r "$debs"
}
