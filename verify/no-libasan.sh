#!/usr/bin/env bash
# Fails if an artifact contains or needs AddressSanitizer's runtime.
set -euo pipefail

[ $# -gt 0 ] || { echo "usage: $0 BINARY|LIBRARY|WHEEL|DIRECTORY..." >&2; exit 2; }
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

status=0
fail() {
    echo "$1: $2" >&2
    status=1
}

for artifact in "$@"; do
    tree=$(realpath -e -- "$artifact")
    if [[ $tree == *.whl ]]; then
        unpacked=$(mktemp -d -p "$scratch")
        python3 -m zipfile -e "$tree" "$unpacked"
        tree=$unpacked
    fi
    checked=0
    while IFS= read -r -d '' file; do
        name=$artifact${file#"$tree"}
        [[ ${file##*/} != libasan* ]] || fail "$name" "is libasan"
        readelf -h "$file" >/dev/null 2>&1 || continue
        checked=$((checked + 1))
        # The symbol finds code that needs the runtime, and the text a runtime that is linked in.
        if grep -qE 'NEEDED.*lib(clang_rt\.)?asan|\b__asan_init\b' < <(readelf -dsW "$file") ||
            grep -qaF 'Shadow bytes around the buggy address' "$file"; then
            fail "$name" "contains or needs libasan"
        fi
    done < <(find -L "$tree" -type f -print0)
    [ $checked -gt 0 ] || fail "$artifact" "has no ELF file to check"
done
[ $status -ne 0 ] || echo "no libasan in: $*"
exit $status
