#!/usr/bin/env bash
# Builds libragfs_core and installs it, with its headers and its pkg-config and CMake packages.
# It needs Linux, a C compiler and binutils. No installed file names PREFIX, so they can be moved.
set -euo pipefail
here=$(dirname "$(realpath "$0")")

usage() {
    echo "usage: [DESTDIR=DIR] $0 [--features LIST] [--profile NAME] PREFIX" >&2
    exit 2
}

features='' profile=release prefix=''
while [ $# -gt 0 ]; do
    case $1 in
    --features) features+=" ${2-}" && shift 2 || usage ;;
    --profile) profile=${2-} && shift 2 || usage ;;
    -* | '') usage ;;
    *) [ -z "$prefix" ] && prefix=$1 && shift || usage ;;
    esac
done
[ -n "$prefix" ] || usage
prefix=${DESTDIR:-}$(realpath --no-symlinks -m -- "$prefix")
mkdir -p -- "$prefix"/{include,lib}

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

manifest=(--locked --manifest-path "$here/Cargo.toml")
archive=$(cargo rustc "${manifest[@]}" --profile "$profile" --features "$features" \
    --crate-type staticlib --message-format json-render-diagnostics |
    grep -o '"[^"]*/libragfs_c\.a"' | tr -d '"')
version=$(cargo pkgid "${manifest[@]}" | sed 's/.*[#@]//')
soname=libragfs_core.so.$(sed -n 's/^#define RAGFS_ABI_VERSION //p' "$here/include/ragfs.h")

libs=(-lpthread -lm -ldl -lrt -lutil)
if [[ $features == *yuanrong* ]]; then
    libs+=("-L$YUANRONG_SDK_LIB_DIR" "-Wl,--disable-new-dtags,-rpath,$YUANRONG_SDK_LIB_DIR")
    libs+=("-l${YUANRONG_SDK_LIB_NAME:-datasystem}" -lstdc++)
fi

# Both libraries are one object whose only global symbols are ours. So Rust's runtime and the C
# code of our dependencies can't clash with another copy in the program.
readelf -sW "$archive" | awk '$5 == "GLOBAL" && $7 != "UND" && $8 ~ /^ragfs_[a-z0-9_]+$/ { print $8 }' >"$work/ours"
mapfile -t roots < <(sed 's/^/--undefined=/' "$work/ours")
ld -r --gc-sections --force-group-allocation "${roots[@]}" "$archive" -o "$work/ragfs_core.o"
# ld leaves the imports of the code that it dropped, and makes the weak ones strong.
readelf -sW "$work/ragfs_core.o" | awk '$7 == "UND" { print $8 }' >"$work/imports"
trim=(--strip-unneeded-symbols="$work/imports" --remove-section=.llvmbc --remove-section=.llvmcmd)
[ "$profile" != release ] || trim+=(--strip-debug)
objcopy "${trim[@]}" --keep-global-symbols="$work/ours" "$work/ragfs_core.o"
ar rcsD "$work/libragfs_core.a" "$work/ragfs_core.o"
# It is never unloaded, as idle threads outlast the handles for a moment.
"${CC:-cc}" -shared "$work/ragfs_core.o" -o "$work/$soname" -Wl,--as-needed "${libs[@]}" \
    "-Wl,-soname,$soname,-z,nodelete,-z,noexecstack,-z,relro,-z,now,--no-undefined,--gc-sections"

install -m 644 -- "$here"/include/ragfs.{h,hpp} "$prefix/include"
install -m 644 -- "$work/libragfs_core.a" "$prefix/lib"
install -m 755 -- "$work/$soname" "$prefix/lib"
ln -sf -- "$soname" "$prefix/lib/libragfs_core.so"

cflags=$(! grep -qx ragfs_fs_open "$work/ours" || echo -DRAGFS_FS)
for template in "$here"/templates/{pkgconfig,cmake/ragfs_core}/*; do
    sed "s|@VERSION@|$version|; s|@SONAME@|$soname|; s|@CFLAGS@|$cflags|; s|@LIBS@|${libs[*]}|" "$template" |
        install -D -m 644 -- /dev/stdin "$prefix/lib/${template#"$here/templates/"}"
done
echo "installed libragfs_core $version in $prefix"
