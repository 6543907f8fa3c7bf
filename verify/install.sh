#!/usr/bin/env bash
# Installs ragfs in each way that docs/installing.md gives, outside the checkout, and runs it.
# With names, it tries only those ways. It needs Linux with io_uring, and Python with venv.
set -euo pipefail
cd "$(dirname "$0")/.."
. verify/quick-build.sh
need cc git pkg-config python3
repo=$PWD url=file://$CARGO_TARGET_DIR/ragfs.git

# A repository of the files as they are now. The same files give the same commit, and no rebuild.
snapshot() (
    export GIT_DIR=${url#file://} GIT_{AUTHOR,COMMITTER}_{NAME=ragfs,EMAIL=ragfs@localhost,DATE='@0 +0000'}
    rm -rf "$GIT_DIR"
    git init --quiet --bare
    git --work-tree="$repo" -C "$repo" add --all
    git update-ref HEAD "$(git commit-tree --no-gpg-sign -m snapshot "$(git write-tree)")"
)

prints_hello() { [ "$("$@")" = hello ] || fail "this didn't print hello: $*"; }

# serves PROGRAM [ARGUMENT...]: a key and a file go in and come back.
serves() (
    export HOME=$PWD RAGFS_CONFIG_SERVER_LISTEN_{DATA,CTRL,FILES}_ADDR=127.0.0.1:0
    # Emptied here, or the last server's line could pass for this one's.
    : >server.log
    "$1" start "${@:2}" 2>>server.log &
    server=$!
    trap 'kill "$server" 2>/dev/null || true' EXIT
    for _ in {1..600}; do
        ! grep -q 'listening on' server.log && kill -0 $server || break
        sleep 0.1
    done
    address() { grep -oP "http://\S+(?= \($1\))" server.log || fail "no $1 port: $(<server.log)"; }
    data=$(address data)
    files=$(address files)
    "$1" put "$1" --url "$data" <files/a.md
    prints_hello "$1" get "$1" --url "$data"
    RAGFS_URL=$files prints_hello "$1" fs cat /a.md
    kill $server
    wait $server
)

cargo_install() {
    for program in ragfs ragfs-glommio; do
        cargo install --quiet --locked --debug --root cargo --git "$url" $program
        serves "$PWD/cargo/bin/$program" --root files
    done
}

tarball() {
    mkdir -p unpacked .ragfs/workspace/viking
    cp files/a.md .ragfs/workspace/viking
    tar -C unpacked --strip-components=1 -xf "$("$repo/dev/release.sh" --profile dev dist)"
    local root=$PWD/unpacked examples=$PWD/unpacked/share/ragfs
    cmp "$repo/LICENSE" "$root/share/doc/ragfs/LICENSE"

    for program in ragfs ragfs-glommio; do
        serves "$root/bin/$program" -c "$examples/standalone/config.toml" --config "$examples/ov.conf"
        completed=$(bash -c '. "$1"; COMP_WORDS=("$2" doc) COMP_CWORD=1
            $(complete -p "$2" | grep -oP "(?<=-F )\S+") "$2" doc "$2"; echo "${COMPREPLY[@]}"' \
            - "$root/share/bash-completion/completions/$program" $program)
        [ "$completed" = doctor ] || fail "bash completes \`$program doc\` to: $completed"
        grep -q doctor "$root/share/zsh/site-functions/_$program"
        grep -q doctor "$root/share/fish/vendor_completions.d/$program.fish"
    done

    PKG_CONFIG_PATH=$root/lib/pkgconfig pkg-config --cflags --libs ragfs_core | xargs cc -o grep "$examples/examples/files.c"
    [ "$(LD_LIBRARY_PATH=$root/lib ./grep)" = "/notes/today.md:2:A needle" ] || fail "files.c is wrong"

    python3 -m venv openviking
    openviking/bin/pip install --quiet --no-deps --no-compile --only-binary :all: openviking==0.5.2
    HOME=$PWD openviking/bin/python "$repo/verify/peers/check_openviking.py" plug-in \
        "{\"library\": \"$root/lib/libragfs_openviking.so\", \"provider\": \"memory\"}"
}

wheel() {
    python3 -m venv python
    python/bin/pip install --quiet maturin
    python/bin/maturin build --quiet --locked --profile dev -m "$repo/ffi-python/Cargo.toml" --out wheels
    "$repo/verify/no-libasan.sh" wheels/*.whl
    for source in wheels/*-abi3-*.whl "$repo/ffi-python" "git+$url#subdirectory=ffi-python"; do
        step "pip install $source"
        MATURIN_PEP517_ARGS="--locked --profile dev" python/bin/pip install --quiet "$source"
        prints_hello python/bin/python -I "$repo/verify/install/use_wheel.py"
        python/bin/pip uninstall --quiet --yes ragfs
    done
}

program() {
    cargo new --quiet --vcs none --name ragfs-user program
    cp "$repo/verify/install/program.rs" program/src/main.rs
    # With our versions of the other crates, which are built already.
    cp "$repo/Cargo.lock" program
    printf '%s = { git = "%s" }\n' ragfs-host "$url" ragfs-fs "$url" >>program/Cargo.toml
    prints_hello cargo run --quiet --manifest-path program/Cargo.toml
}

package() {
    # cargo would check each crate against the others as they were on an earlier run, since it
    # caches them by their version and the target directory's name. So that gets a new name.
    ln -s "$CARGO_TARGET_DIR" target
    cargo package --quiet --locked --allow-dirty --manifest-path "$repo/Cargo.toml" --target-dir "$PWD/target" \
        --package=ragfs-{core,host,client,providers,fs,service,c,openviking}
}

doc() {
    # Some warnings are cargo's own, such as that of two crates with one name.
    cargo doc --locked --manifest-path "$repo/Cargo.toml" --workspace --no-deps --features ragfs-c/fs \
        --color never 2>doc.log || fail "$(<doc.log)"
    ! grep -A 20 ^warning doc.log || fail "cargo doc warns"
}

ways=(cargo_install tarball wheel program package doc)
for way in "$@"; do
    [[ " ${ways[*]} " == *" $way "* ]] || fail "the ways are: ${ways[*]}"
done

snapshot
cd "$scratch"
mkdir files
echo hello >files/a.md
for way in "${@:-${ways[@]}}"; do
    step "$way"
    "$way"
done
step "installing passes"
