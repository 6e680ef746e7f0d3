#!/usr/bin/env bash
# Installs the server in every supported way, outside the checkout, and has the official MCP clients call all its tools
# against the iTerm2 double. Run scripts/wheels.sh first. The installations from git and the crate are of HEAD.
# Arguments pick among the checks: clients wheel bundle sdist uvx-git cargo-git crate

# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"

[[ $# != 0 ]] || set -- clients wheel bundle sdist uvx-git cargo-git crate

need_rust
python_tools mcp-1 'mcp>=1.30,<2'
python_tools mcp-2 'mcp>=2.4,<3'
python_tools uv uv
cargo build --locked --bins --example double
checkout=$PWD
target=$(target_directory)

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -R scripts/clients "$work"

# A repository of its own, since cargo cannot fetch from a shallow clone or a detached head.
mkdir "$work/repository"
git archive HEAD | tar -x -C "$work/repository"
cd "$work/repository"
git init --quiet
git add --all
git -c user.name=check -c user.email=check@localhost -c commit.gpgsign=false commit --quiet --message HEAD
cd "$work"

# One target directory, so that the dependencies are compiled once. The double replaces HOME.
export CARGO_TARGET_DIR=$target/check-install UV_CACHE_DIR=$work/uv
export CARGO_HOME=${CARGO_HOME:-$HOME/.cargo} RUSTUP_HOME=${RUSTUP_HOME:-$HOME/.rustup}

in_double() { "$target/debug/examples/double" "$@" --backend iterm2; }

# python_client MAJOR_VERSION ERA COMMAND...
python_client() { in_double "$TOOLS/mcp-$1/bin/python" clients/client.py "${@:2}"; }

node_packages() {
    has npm || conda_tools node 'nodejs>=22' || die "Node.js 20 or later is needed."
    npm install --silent --ignore-scripts --prefix clients "$@"
}

check_clients() {
    local binary=$target/debug/mcp-server-iterm2
    node_packages @modelcontextprotocol/sdk@1 @modelcontextprotocol/client@2
    python_client 1 handshake "$binary"
    python_client 2 handshake "$binary"
    python_client 2 stateless "$binary"
    in_double node clients/client.mjs sdk handshake "$binary"
    in_double node clients/client.mjs client handshake "$binary"
    in_double node clients/client.mjs client stateless "$binary"
}

check_uvx() {
    [[ $1 == git+* || -f $1 ]] || die "$1 is missing. Run scripts/wheels.sh first."
    # A client would give up during the first run, which may compile.
    uvx --from "$1" mcp-server-iterm2 --version
    python_client 2 stateless uvx --quiet --from "$1" mcp-server-iterm2
}

# released EXTENSION: the file of that kind for this machine.
released() {
    local system=manylinux
    [[ $(uname -s) != Darwin ]] || system=macosx
    echo "$checkout"/dist/*"$system"*"$(uname -m).$1"
}

check_wheel() {
    check_uvx "$(released whl)"

    # What setup registers from uvx's cache must outlast that cache.
    local home=$work/home registered
    mkdir -p "$home/.claude"
    env -i HOME="$home" PATH="$PATH" uvx --quiet --offline --cache-dir "$work/passing" --from "$(released whl)" \
        mcp-server-iterm2 setup --yes >/dev/null
    rm -rf "$work/passing"
    registered=$(python3 -c 'import json, sys; print(json.load(sys.stdin)["mcpServers"]["iterm2"]["command"])' \
        <"$home/.claude.json")
    python_client 2 stateless "$registered"
}

# The makers' library validates and unpacks the bundle, and says how Claude Desktop would start it.
check_bundle() {
    local word words=()
    [[ -f $(released mcpb) ]] || die "The bundle is missing. Run scripts/wheels.sh first."
    node_packages @anthropic-ai/mcpb@2
    clients/node_modules/.bin/mcpb unpack "$(released mcpb)" bundle
    clients/node_modules/.bin/mcpb validate bundle/manifest.json
    # As Claude Desktop unpacks it.
    chmod 600 bundle/server/*
    while IFS= read -r word; do words+=("$word"); done < <(node clients/bundle.mjs "$work/bundle")
    python_client 2 stateless "${words[@]}"
}

check_cargo_install() {
    rm -rf installed
    cargo install --quiet --locked --root installed "$@"
    [[ $(ls installed/bin) == mcp-server-iterm2 ]] || die "More than the observer was installed."
    python_client 2 stateless "$work/installed/bin/mcp-server-iterm2"
}

check_crate() {
    rm -f "$CARGO_TARGET_DIR"/package/*.crate
    cargo package --quiet --locked --no-verify --manifest-path repository/Cargo.toml
    mkdir crate
    tar -xzf "$CARGO_TARGET_DIR"/package/*.crate --strip-components 1 -m -C crate
    check_cargo_install --path crate
    # The unit tests read files from outside src/, which the crate must therefore hold.
    cargo check --quiet --locked --all-targets --all-features --manifest-path crate/Cargo.toml
    echo "pass the crate's unit tests and workbench compile"
}

for check; do
    step "$check"
    # cargo goes by file times, and would take the last check's build for this one's.
    cargo clean --quiet --release --package mcp-server-iterm2 --manifest-path repository/Cargo.toml
    case $check in
        clients) check_clients ;;
        wheel) check_wheel ;;
        bundle) check_bundle ;;
        sdist) check_uvx "$checkout"/dist/*.tar.gz ;;
        uvx-git) check_uvx "git+file://$work/repository" ;;
        cargo-git) check_cargo_install --git "file://$work/repository" ;;
        crate) check_crate ;;
        *) die "There is no check named $check." ;;
    esac
done
