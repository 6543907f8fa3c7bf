#!/usr/bin/env bash
# Tests the native providers on their makers' packages, which it installs under target/native.
# With both names, the workspace is built once. It needs Linux, g++, pip, unshare and ip.
set -euo pipefail
cd "$(dirname "$0")/.."

usage() {
    echo "usage: $0 [--bench] mooncake|yuanrong... [-- ARGUMENTS OF THE TESTS OR THE BENCHMARK]" >&2
    exit 2
}

is_bench=false names=()
while [ $# -gt 0 ]; do
    case $1 in
    --bench) is_bench=true ;;
    mooncake | yuanrong) names+=("$1") ;;
    --) shift && break ;;
    *) usage ;;
    esac
    shift
done
[ ${#names[@]} -gt 0 ] || usage

home=$PWD/target/native
declare -A server

# A package that is only half there would fail every later run.
install() {
    [ -d "$home/$1" ] && return
    rm -rf "$home/partial"
    python3 -m pip install --quiet --no-deps --no-compile --only-binary :all: --target "$home/partial" "$2"
    mv "$home/partial" "$home/$1"
}

prepare_mooncake() {
    install mooncake mooncake-transfer-engine-non-cuda==0.3.13.post1
    server[mooncake]=$home/mooncake/mooncake/mooncake_master
    if grep 'not found' < <(ldd "$home/mooncake/mooncake/store.so" 2>/dev/null) >&2; then
        echo "Mooncake needs these. On Debian: apt-get install libibverbs1 libnuma1 libcurl4" >&2
        exit 1
    fi
    export MOONCAKE_STORE_LIBRARY=$home/libmooncake_adapter.so MC_TCP_BIND_ADDRESS=127.0.0.1
    export GLOG_minloglevel=2 MC_LOG_LEVEL=ERROR
    providers/mooncake-adapter/build.sh "$home/mooncake" "$MOONCAKE_STORE_LIBRARY"
    verify/no-libasan.sh "$MOONCAKE_STORE_LIBRARY" "$home/mooncake/mooncake/store.so"
}

prepare_yuanrong() {
    install yuanrong openyuanrong-datasystem==0.8.1
    local sdk=$home/yuanrong/yr/datasystem
    server[yuanrong]=$sdk/datasystem_worker
    export YUANRONG_SDK_INCLUDE=$sdk/include YUANRONG_SDK_LIB_DIR=$sdk/lib
    export DATASYSTEM_CLIENT_LOG_DIR=$home/logs
    rm -rf "$DATASYSTEM_CLIENT_LOG_DIR"
}

# The services listen on all addresses, so they get a network with only loopback. The tests start
# and stop them there, and whatever is left ends with the namespace of processes.
isolated() {
    local as_root=()
    [ "$(id -u)" -eq 0 ] || as_root=(--map-root-user)
    PATH=$PATH:/usr/sbin:/sbin unshare "${as_root[@]}" --net --pid --kill-child --mount-proc \
        bash -c 'ip link set lo up && "$@"; exit' - "$@"
}

# The wheel as docs/python.md builds it, but unoptimised. It brings Yuanrong's libraries along.
install_wheel() {
    [ -x "$home/venv/bin/pytest" ] || python3 -m venv "$home/venv"
    "$home/venv/bin/pip" install --quiet 'maturin[patchelf]' pytest
    rm -rf "$home/wheels"
    PATH=$home/venv/bin:$PATH maturin build --locked --manifest-path ffi-python/Cargo.toml \
        --features "${names[*]}" --strip --out "$home/wheels"
    verify/no-libasan.sh "$home"/wheels/*.whl
    "$home/venv/bin/pip" install --quiet --force-reinstall "$home"/wheels/*.whl
}

for name in "${names[@]}"; do
    "prepare_$name"
    chmod +x "${server[$name]}"
done

build=(--locked --workspace --features "${names[*]}")
if $is_bench; then
    cargo build "${build[@]}" --release --bin ragfs-bench
    run=(target/release/ragfs-bench native "$@")
else
    install openviking openviking==0.5.2
    install_wheel
    cargo clippy "${build[@]}" --all-targets -- -D warnings
    tests=(--test providers --test cached --test native)
    # In one command, so that the dependencies are built with one set of features.
    cargo build "${build[@]}" --bins --lib "${tests[@]}"
    verify/no-libasan.sh target/debug/{ragfs,ragfs-glommio,libragfs_openviking.so}
    run=(cargo test "${build[@]}" "${tests[@]}" --no-fail-fast -- --test-threads 1 "${@:-native}")
fi

for name in "${names[@]}"; do
    echo "== $name"
    RAGFS_NATIVE_PROVIDER=$name RAGFS_NATIVE_SERVER=${server[$name]} isolated "${run[@]}"
done
