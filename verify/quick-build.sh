# shellcheck shell=bash
# Sourced from the repository's root by the scripts that test installing. They build much and run
# little, so they share one target directory in which the dev profile does the least.
export CARGO_TARGET_DIR=$(realpath -m "${CARGO_TARGET_DIR:-target}/install")
export CARGO_PROFILE_DEV_OPT_LEVEL=0 CARGO_PROFILE_DEV_DEBUG=false CARGO_INCREMENTAL=0

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

step() { echo "== $* (at ${SECONDS} s)"; }

fail() {
    echo "$0: $*" >&2
    exit 1
}

need() {
    for program in "$@"; do
        command -v "$program" >/dev/null || fail "this needs $program on PATH"
    done
}
