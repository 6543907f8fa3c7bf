#!/usr/bin/env bash
# Fuzzes the named targets, or all, for FUZZ_SECONDS each. It needs `cargo install cargo-fuzz`.
# With FUZZ_KEEP=1, a few inputs that cover the most then replace each corpus.
set -euo pipefail
cd "$(dirname "$0")"

[ $# -gt 0 ] || set -- $(basename -s .rs targets/*.rs)
# Debug assertions and overflow checks are on. A sanitizer would need a nightly compiler.
cargo fuzz build --fuzz-dir . --features libfuzzer --dev --sanitizer none --codegen-units 16
built=$PWD/../../target/fuzz/$(rustc --print host-tuple)/debug

for target; do
    work=$built/$target-work
    mkdir -p "$work/found" "$work/failed"
    sed -n "s/^$target //p" corpora/failed.txt | cat - "corpora/$target.txt" | while read -r line; do
        base64 -d <<<"$line" >"$work/found/$(cksum <<<"$line" | tr ' ' -)"
    done
    echo "== $target"
    if ! "$built/$target" "$work/found" -max_total_time="${FUZZ_SECONDS:-180}" -max_len=256 \
        -timeout=30 -artifact_prefix="$work/failed/" 2>"$work/log"; then
        tail -n 30 "$work/log"
        echo "Fix it, and add '$target' and that input in base64 as a line of corpora/failed.txt." >&2
        exit 1
    fi
    grep DONE "$work/log"
    if [ -n "${FUZZ_KEEP:-}" ]; then
        rm -rf "$work/kept" && mkdir "$work/kept"
        "$built/$target" -set_cover_merge=1 -use_counters=0 "$work/kept" "$work/found" 2>"$work/merge-log"
        for input in "$work"/kept/*; do base64 -w0 "$input" && echo; done | sort >"corpora/$target.txt"
    fi
done
