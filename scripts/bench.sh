#!/bin/sh
# Measures the server against the iTerm2 double and a private tmux, in about seven minutes.
#
#   scripts/bench.sh [--tmux-peer PATH] [--server PATH] [--only NAME]
#
# --tmux-peer is a build of tmux-mcp-rs 0.6.0 to take turns with, and --server replaces this checkout's server.
# BENCH_PROFILE=dev skips the release build; its figures only show that the benchmark works.
set -eu

manifest=$(dirname "$0")/../Cargo.toml
profile=${BENCH_PROFILE:-release}

case " $* " in
*" --server "*) ;;
*) cargo build --locked --manifest-path "$manifest" --profile "$profile" --bin mcp-server-iterm2 ;;
esac
exec cargo run --locked --manifest-path "$manifest" --profile "$profile" --example bench -- "$@"
