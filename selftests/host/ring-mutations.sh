#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: the ring's tests notice when it is broken on purpose
#
# A copy of the ring gets all the faults, each behind a test of $MUTANT, so it is built only once.
# The loom test does the same for each barrier.

. "$(dirname "$(realpath "$0")")/../lib.sh"

copy=$EVTRACE/out/mutants
rm -rf "$copy"
mkdir -p "$copy"
(cd "$EVTRACE" && cp -a --parents rust selftests/{check-load,torture} "$copy")
cd "$copy/rust/tools"
export CARGO_TARGET_DIR=$EVTRACE/out/cargo PROPTEST_MAX_SHRINK_ITERS=0 RUST_BACKTRACE=0
faults=()

# mutate WHAT FILE EXPRESSION REPLACEMENT
mutate() {
	local file=../ring/src/$2 source

	source=$(<"$file")
	[[ $source == *"$3"* ]] || fail "$1: $2 no longer has '$3'"
	printf '%s\n' "${source/"$3"/"(if crate::mutant() == ${#faults[@]} { $4 } else { $3 })"}" >"$file"
	faults+=("$1")
}

mutate "a record runs into the next slot" position.rs \
	'end ^ self.0 < subbuffer_size' 'end ^ self.0 < subbuffer_size * 2'
mutate "a gap of 2^22 gets a short header" writer.rs \
	'now.wrapping_sub(self.last_time.load(Relaxed)) >= LONG_GAP' \
	'now.wrapping_sub(self.last_time.load(Relaxed)) > LONG_GAP'
mutate "nested writers miss the owner's time" writer.rs \
	'self.owner_time.store(now, Relaxed)' ''
mutate "the owner leaves nested records unpublished" writer.rs \
	'Position(self.state.head.load(Relaxed)).is_pending()' false
mutate "an unfinished packet is overwritten" writer.rs \
	'mode == Mode::Overwrite && finished' 'mode == Mode::Overwrite'
mutate "a lap of empty packets repeats the head" writer.rs \
	'loss_time == 0 || !finished' 'loss_time == 0'
mutate "a loss is not counted" writer.rs \
	'total.wrapping_add(count)' total
mutate "the reader is not woken" publish.rs \
	'self.host.wake()' ''
mutate "the reader keeps no slot for itself" reader.rs \
	'self.release(ring, entry, self.spare)' 'self.release(ring, entry, entry.slot())'

cat >>../ring/src/lib.rs <<'EOF'
extern crate std;
fn mutant() -> usize {
    static NUMBER: std::sync::OnceLock<usize> = std::sync::OnceLock::new();
    *NUMBER.get_or_init(|| std::env::var("MUTANT").unwrap().parse().unwrap())
}
EOF

# With all of the workspace, the dependencies are those that its own tests have built.
cargo test --workspace --test nesting --no-run --message-format json >built 2>log || fail "$(<log)"
nesting=$(jq -r 'select(.target.name == "nesting").executable' built)

# passes MUTANT
passes() {
	MUTANT=$1 "$nesting" anything_interrupts_a_writer flushes_do_not_bring_the_head_back >log 2>&1
}

passes ${#faults[@]} || fail "the tests fail on the intact ring: $(<log)"
for mutant in "${!faults[@]}"; do
	if passes "$mutant" || ! grep -q '^test result: FAILED' log; then
		fail "no test notices that ${faults[mutant]}: $(<log)"
	fi
	echo "caught: ${faults[mutant]}"
done
