#!/usr/bin/env bash
# The long forms of the checks in docs/proofs.md: all of them, or those that are named.
# Run .ci/test first, for the servers that it installs.
set -euo pipefail
cd "$(dirname "$0")/.."
export PATH=$PATH:$PWD/target/services/bin:$PWD/target/cargo-tools/bin

tool() { command -v "$1" >/dev/null || cargo install --locked --root target/cargo-tools "$1"; }

seeds() { cargo run --locked --release -p ragfs-sim -- --minutes 20; }
loom() { LOOM_MAX_PREEMPTIONS=3 verify/loom/run.sh; }
models() { RAGFS_MODEL_EFFORT=2 cargo test --locked --test models --test ownership; }
kills() { RAGFS_TEST_KILLS=100 cargo test --locked --test servers -- --nocapture histories; }
soak() { RAGFS_TEST_SOAK_SECONDS=900 cargo test --locked --test servers -- --nocapture soak; }
fuzz() { tool cargo-fuzz && verify/fuzz/run.sh; }

# In a copy of the tree. Survivors are for a person to judge, so they don't fail the run.
mutants() {
    tool cargo-mutants
    local status=0
    timeout --signal INT 1h cargo mutants --shuffle --gitignore true || status=$?
    [[ $status =~ ^(0|2|3|124)$ ]]
}

checks=(seeds loom models kills soak fuzz mutants)
for check in "$@"; do
    [[ " ${checks[*]} " == *" $check "* ]] || { echo "usage: $0 [${checks[*]}]" >&2 && exit 2; }
done
for check in "${@:-${checks[@]}}"; do
    echo "== $check"
    "$check"
done
