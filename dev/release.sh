#!/usr/bin/env bash
# Builds the release tarball for this machine in a directory, by default target/dist, and prints
# its path. It needs what ffi-c/install.sh does.
set -euo pipefail
repo=$(dirname "$(realpath "$0")")/..

profile=release
if [ "${1:-}" = --profile ] && [ $# -ge 2 ]; then
    profile=$2
    shift 2
fi
if [ $# -gt 1 ] || [[ ${1:-} == -* ]]; then
    echo "usage: $0 [--profile NAME] [DIRECTORY]" >&2
    exit 2
fi
out=$(realpath -m -- "${1:-${CARGO_TARGET_DIR:-$repo/target}/dist}")
mkdir -p "$out"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cargo build --locked --manifest-path "$repo/Cargo.toml" --profile "$profile" \
    -p ragfs -p ragfs-glommio -p ragfs-openviking --message-format json-render-diagnostics >"$work/built"
built=$(sed -n 's|.*"executable":"\([^"]*\)/ragfs".*|\1|p' "$work/built")
name=$("$built/ragfs" -V | tr ' ' -)-$(rustc --print host-tuple)
root=$work/$name

DESTDIR='' "$repo/ffi-c/install.sh" --profile "$profile" --features fs "$root" >&2
install -D -t "$root/bin" "$built"/{ragfs,ragfs-glommio}
install -D -t "$root/lib" "$built/libragfs_openviking.so"

share=$root/share
mkdir -p "$share"/{bash-completion/completions,zsh/site-functions,fish/vendor_completions.d,ragfs,doc/ragfs}
for program in ragfs ragfs-glommio; do
    "$built/$program" completions bash >"$share/bash-completion/completions/$program"
    "$built/$program" completions zsh >"$share/zsh/site-functions/_$program"
    "$built/$program" completions fish >"$share/fish/vendor_completions.d/$program.fish"
done
cp -r "$repo"/dev/{standalone,cluster,ov.conf,ragfs.service} "$repo/ffi-c/examples" "$share/ragfs"
cp -r "$repo"/{LICENSE,README.md,docs} "$share/doc/ragfs"

"$repo/verify/no-libasan.sh" "$root" >&2
tar -C "$work" --sort=name --owner=0 --group=0 --mode=u+w,go=rX -czf "$out/$name.tar.gz" "$name"
echo "$out/$name.tar.gz"
