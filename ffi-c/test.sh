#!/usr/bin/env bash
# Installs the C library, and builds and runs its examples and tests outside the checkout.
set -euo pipefail
cd "$(dirname "$0")/.."
. verify/quick-build.sh
need cc c++ cmake make pkg-config readelf valgrind
repo=$PWD
strict=(-g -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Werror)

# build OUTPUT SOURCE PKG_CONFIG_ARGUMENTS [FLAG...]
build() {
    local compiler=(cc -std=c11)
    [[ $2 != *.cpp ]] || compiler=(c++ -std=c++17)
    # shellcheck disable=SC2086 # There may be several arguments.
    pkg-config --cflags --libs $3 | xargs "${compiler[@]}" "${strict[@]}" "${@:4}" -o "$1" "$2"
}

# Runs a program in an empty directory.
run() { (cd "$(mktemp -d -p "$scratch")" && timeout 300 "$@"); }

# greets PROGRAM shared|static
greets() {
    local needs=static
    ! grep -qF '[libragfs_core.so.1]' < <(readelf -d "$1") || needs=shared
    [ $needs = "$2" ] || fail "$1 isn't $2"
    [ "$(run sh -c '"$0" && "$0"' "$PWD/$1")" = $'hello from run 1\nhello from run 2' ] || fail "$1 is wrong"
}

# Uses the library in that prefix from now on.
use() {
    prefix=$1
    export PKG_CONFIG_PATH=$prefix/lib/pkgconfig LD_LIBRARY_PATH=$prefix/lib
}

# Both libraries have the header's functions, apart from those that match, and no other symbol.
exports_all_but() {
    grep -v '^ *//' "$prefix/include/ragfs.h" | grep -oE '\bragfs_\w+\(' | tr -d '(' | grep -vE "$1" | sort >declared
    nm -D --defined-only "$prefix/lib/libragfs_core.so" | awk '{ print $3 }' | sort | diff declared -
    nm -g --defined-only "$prefix/lib/libragfs_core.a" | awk 'NF == 3 { print $3 }' | sort | diff declared -
}

passes() {
    for test in "$@"; do
        step "$test, under AddressSanitizer"
        build test "tests/$test" ragfs_core -pthread -fsanitize=address,undefined -fno-sanitize-recover=all
        run "$PWD/test"
    done
}

step "the header is current, and the default build has no async runtime"
ffi-c/header.sh --check
dependencies=$(cargo tree --locked -p ragfs-c -e normal)
! grep -E 'tokio|glommio' <<<"$dependencies" || fail "the default build has a runtime"

cp -r ffi-c/examples/* ffi-c/tests "$scratch"
cd "$scratch"

# Both come before PKG_CONFIG_PATH changes, which would make cargo rebuild some dependencies.
step "the store alone in a relative prefix with a space, and with the filesystem in DESTDIR"
"$repo/ffi-c/install.sh" --profile dev "a prefix"
DESTDIR=$PWD/stage "$repo/ffi-c/install.sh" --profile dev --features fs /opt/ragfs

use "$PWD/a prefix"
exports_all_but '^ragfs_(fs|entries|matches)_'

step "the examples, by pkg-config"
for source in hello.c hello.cpp; do
    build hello $source ragfs_core
    greets hello shared
    build hello $source ragfs_core_static
    greets hello static
done
build hello hello.c "--static ragfs_core" -static 2>static.log || fail "$(<static.log)"
greets hello static

step "the examples, by CMake"
cmake -B cmake -DCMAKE_PREFIX_PATH="$prefix" >/dev/null
cmake --build cmake >/dev/null
for program in cmake/hello-{c,cpp}-{shared,static}; do LD_LIBRARY_PATH='' greets $program "${program##*-}"; done

step "beside another Rust library"
echo '#[no_mangle] extern "C" fn other() -> bool { std::panic::catch_unwind(|| std::panic::resume_unwind(Box::new(()))).is_err() }' |
    rustc --edition 2021 --crate-type staticlib -o libother.a -
echo '#include <ragfs.h>
bool other(void);
int main(void) { return !(other() && ragfs_store_clear(NULL) == RAGFS_RESULT_NULL_POINTER); }' >both.c
pkg-config --cflags --libs ragfs_core_static | xargs cc -o both both.c libother.a
./both

passes store.c threads.c process.c wrapper.cpp

# AddressSanitizer sees only what the library does through libc.
step "store.c, under valgrind"
build test tests/store.c ragfs_core
run valgrind --quiet --error-exitcode=1 "$PWD/test"

step "the filesystem"
use "$PWD/stage/opt/ragfs"
exports_all_but '^$'
build files files.c ragfs_core_static
[ "$(run "$PWD/files")" = "/notes/today.md:2:A needle" ] || fail "files.c is wrong"
passes fs.c hangup.c wrapper.cpp
step "the C library passes"
