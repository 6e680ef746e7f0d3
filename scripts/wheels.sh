#!/usr/bin/env bash
# Builds the wheels and Claude Desktop bundles for macOS and Linux, and the source distribution, into dist/.
# Runs on Linux, with no Apple SDK.
# Arguments are Rust targets to build instead of all three.

# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"

[[ $(uname -s) == Linux ]] || die "This script cross-links on Linux. On a Mac, run: uvx maturin build --release"
[[ $# != 0 ]] || set -- aarch64-apple-darwin x86_64-apple-darwin "$(uname -m)-unknown-linux-gnu"

need_rust
apple_toolchain || die "No Rust for the macOS targets can be installed. It needs micromamba or rustup."
python_tools wheels 'maturin>=1.16,<2' ziglang==0.17.1

rm -f dist/*.whl dist/*.mcpb dist/*.tar.gz
for target; do
    step "Wheel for $target"
    # On Linux too, zig links against an old glibc rather than this machine's.
    maturin build --release --zig --target "$target" --target-dir "${CARGO_TARGET_DIR:-target}/wheels" --out dist
done

step "Source distribution"
maturin sdist --out dist

step "Claude Desktop bundles"
python3 scripts/bundle.py dist/*.whl

step "What the wheels and bundles hold"
python3 scripts/check_wheels.py dist/*.whl dist/*.mcpb
