#!/usr/bin/env bash
# Runs the loom models, or those whose names have the arguments in them.
# LOOM_MAX_PREEMPTIONS=3 searches deeper than the default of 2.
set -euo pipefail
cd "$(dirname "$0")/../.."

export RUSTFLAGS="--cfg loom" CARGO_TARGET_DIR=target/loom
export CARGO_PROFILE_DEV_DEBUG=false CARGO_PROFILE_DEV_DEBUG_ASSERTIONS=false CARGO_PROFILE_DEV_OVERFLOW_CHECKS=true
exec cargo test --locked -p ragfs-loom --test loom -- --nocapture --skip product:: "$@"
