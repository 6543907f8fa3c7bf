#!/usr/bin/env bash
# Builds a library for MOONCAKE_STORE_LIBRARY over the makers' wheel. It needs g++ and binutils.
set -euo pipefail

package=mooncake-transfer-engine-non-cuda
version=0.3.13.post1
wheel=${package//-/_}-$version

if [ $# -ne 2 ]; then
    echo "usage: $0 SITE_DIR OUTPUT.so, after: pip install --no-deps --target SITE_DIR $package==$version" >&2
    exit 2
fi
site=$(realpath -m -- "$1")
module=$site/mooncake/store.so

# The wheel's RECORD has each file's hash, so this also finds a module from another release.
hash=$(sha256sum 2>/dev/null <"$module" | cut -c -64 | tr a-f A-F | basenc -d --base16 | basenc --base64url | tr -d =) || true
if ! grep -qsF "mooncake/store.so,sha256=$hash," "$site/$wheel.dist-info/RECORD"; then
    echo "$site doesn't have $package $version, the only wheel that this adapter is made for" >&2
    exit 1
fi

# The module names Python's symbols, though its C++ client uses none. Placeholders let it load in
# a process with no Python; in one with Python, the real symbols come first.
nm -D --undefined-only "$module" | awk '$2 ~ /^_?Py/ { print "char " $2 "[1024];" }' |
    "${CXX:-g++}" -std=c++17 -O2 -Wall -Wextra -shared -fPIC -o "$2" \
        -DWHEEL="\"$wheel\"" -DMODULE_SIZE="$(stat -Lc %s "$module")" \
        "$(dirname "$0")/adapter.cc" -x c++ - -x none -L"$site/mooncake" -l:store.so -ldl \
        -Xlinker --disable-new-dtags -Xlinker -rpath -Xlinker "$site/mooncake"
