#!/usr/bin/env bash
# Makes include/ragfs.h again or, with --check, fails if that would change it.
set -euo pipefail
cd "$(dirname "$0")/.."

version=0.29.4
tool=${CARGO_TARGET_DIR:-target}/cbindgen-$version
[ -x "$tool/bin/cbindgen" ] || cargo install --quiet --locked --debug --root "$tool" "cbindgen@$version"

# `Text` is how the Rust side takes a string without `unsafe`.
header=$("$tool/bin/cbindgen" --quiet --config ffi-c/cbindgen.toml ffi-c/src/lib.rs | sed 's/\bText /const char */g')
if [ "${1:-}" = --check ]; then
    diff -u ffi-c/include/ragfs.h - <<<"$header"
else
    echo "$header" >ffi-c/include/ragfs.h
fi
