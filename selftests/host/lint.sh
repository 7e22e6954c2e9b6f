#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: the checks of licences and of the manual's citations reject what they should

. "$(dirname "$(realpath "$0")")/../lib.sh"

check_licenses=("$EVTRACE/scripts/check-licenses" tree)

# write_crate DIRECTORY NAME LINE...: the lines end its Cargo.toml.
write_crate() {
	local spdx='SPDX-License-Identifier: GPL-2.0-only OR MIT'

	mkdir -p "$1/src"
	echo "// $spdx" >"$1/src/lib.rs"
	printf '%s\n' "# $spdx" '[package]' "name = '$2'" "version = '1.0.0'" "edition = '2024'" "${@:3}" \
		>"$1/Cargo.toml"
}

mkdir -p tree/{include,selftests,rust/core}
echo '// SPDX-License-Identifier: GPL-2.0' >tree/rust/core/lib.rs
write_crate indirect indirect "license = 'MIT'"
write_crate direct direct "license = 'MIT'" "[dependencies]" "indirect.path = '../indirect'"
write_crate tree/rust/tools tool "license = 'GPL-2.0-only OR MIT'" "[dependencies]" "direct.path = '$PWD/direct'"
(cd tree/rust/tools && cargo generate-lockfile --quiet --offline)

for license in Apache-2.0 MIT/Apache-2.0 'LGPL-2.1-or-later OR MIT' '(MIT OR GPL-3.0-only) AND Unicode-3.0'; do
	write_crate indirect indirect "license = '$license'"
	assert "${check_licenses[@]}"
done
for license in CDDL-1.0 GPL-2.0-only 'MIT AND GPL-3.0-only' '(MIT OR Zlib) AND MPL-2.0' 'MIT WITH other'; do
	write_crate indirect indirect "license = '$license'"
	assert_fails 'indirect v1.0.0.* has the licence' "${check_licenses[@]}"
done
write_crate indirect indirect
assert_fails "indirect v1.0.0.* has the licence ''" "${check_licenses[@]}"

write_crate indirect indirect "license = 'MIT'"
cp tree/rust/core/lib.rs tree/rust/tools/src/copied.rs
cp tree/rust/tools/src/lib.rs tree/rust/core/copied.rs
assert_fails "rust/tools/src/copied.rs .*expected '.*OR MIT'" "${check_licenses[@]}"
assert_fails "rust/core/copied.rs .*expected '.*GPL-2.0'" "${check_licenses[@]}"

# shellcheck disable=SC2016 # Markdown
echo '`core/load`, `core/allocation`, `selftests/host/lint.sh`' >page.md
assert "$EVTRACE/scripts/check-citations" page.md
for name in sources/everything full/vm core/missing host/missing; do
	echo "\`core/load\` and \`$name\`" >page.md
	assert_fails "page.md:1: cites $name, which CI does not run" "$EVTRACE/scripts/check-citations" page.md
done
