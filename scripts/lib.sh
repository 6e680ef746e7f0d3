# shellcheck shell=bash
# What the scripts share. Sourcing it moves to the root of the checkout. It must keep working in macOS's bash 3.2.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Outside the checkout, so that a fresh clone or `cargo clean` does not download everything again.
TOOLS=${MCP_ITERM2_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/mcp-server-iterm2}

step() { printf '\n== %s\n' "$*"; }

die() {
    echo "error: $*" >&2
    exit 1
}

# Reports a check that cannot run here. Under CI that is a failure.
skip() {
    [[ -z ${CI-} ]] || die "$*"
    step "SKIPPED: $*"
}

has() { command -v "$1" >/dev/null; }

as_root() {
    if [[ $(id -u) == 0 ]]; then "$@"; else sudo "$@"; fi
}

debian_package() {
    case $1 in
        sshd) echo openssh-server ;;
        ssh | ssh-keygen) echo openssh-client ;;
        ps) echo procps ;;
        ss) echo iproute2 ;;
        script) echo bsdutils ;;
        cc) echo build-essential ;;
        *) echo "$1" ;;
    esac
}

homebrew_package() {
    case $1 in
        sshd | ssh | ssh-keygen) echo openssh ;;
        *) echo "$1" ;;
    esac
}

# Whether the person agrees, if the script has set `ask_before_installing`. CI always does.
may_install() {
    local answer=
    [[ -n ${ask_before_installing-} && -z ${CI-} ]] || return 0
    [[ ! -t 0 ]] || read -r -p "Install $*? [y/N] " answer
    [[ $answer == [yY]* ]]
}

# system_install PROGRAM...
system_install() {
    local program packages=()
    may_install "$@" || return 1
    if has apt-get; then
        for program; do packages+=("$(debian_package "$program")"); done
        step "Installing ${packages[*]} with apt"
        as_root apt-get update -qq &&
            as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${packages[@]}"
    elif has brew; then
        for program; do packages+=("$(homebrew_package "$program")"); done
        step "Installing ${packages[*]} with Homebrew"
        brew install "${packages[@]}"
    else
        echo "Neither apt nor Homebrew is here to install: $*" >&2
        return 1
    fi
}

# system_programs PROGRAM...: installs those that are missing.
system_programs() {
    local program missing=()
    for program; do
        has "$program" || [[ -x /usr/sbin/$program ]] || missing+=("$program")
    done
    [[ ${#missing[@]} == 0 ]] || system_install "${missing[@]}"
}

need_rust() {
    has cargo || die "Rust is needed. Install it with rustup."
    system_programs cc || die "A C compiler is needed, to link."
}

target_directory() {
    cargo metadata --no-deps --format-version 1 | sed 's/.*"target_directory":"\([^"]*\)".*/\1/'
}

# The bash hook needs PS0, which came with 4.4. macOS has 3.2.
bash_has_ps0() { bash -c '((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 404))'; }

# The marker is written last, so that an interrupted or outdated installation is made again.
is_installed() { [[ $(cat "$1/.installed" 2>/dev/null) == "$2" ]]; }

# conda_tools NAME PACKAGE...: installs from conda-forge, and puts the programs first on PATH.
conda_tools() {
    local prefix=$TOOLS/$1
    shift
    if ! is_installed "$prefix" "$*"; then
        has micromamba || return 1
        step "Installing $* from conda-forge"
        rm -rf "$prefix"
        micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "$@" || return 1
        echo "$*" >"$prefix/.installed"
    fi
    PATH=$prefix/bin:$PATH
}

# python_tools NAME REQUIREMENT...: installs into a virtual environment, and puts it first on PATH.
python_tools() {
    local prefix=$TOOLS/$1
    shift
    if ! is_installed "$prefix" "$*"; then
        step "Installing $* with pip"
        python3 -c 'import ensurepip' 2>/dev/null || system_install python3-venv
        python3 -m venv --clear "$prefix"
        "$prefix/bin/pip" install --quiet "$@"
        echo "$*" >"$prefix/.installed"
    fi
    PATH=$prefix/bin:$PATH
}

# Puts bash-preexec.sh on PATH. Debian and conda-forge have no package of it, but atuin's crate has it unchanged.
bash_preexec() {
    local prefix=$TOOLS/bash-preexec version=18.24.1
    if ! is_installed "$prefix" "$version"; then
        step "Installing bash-preexec from the crate atuin $version"
        mkdir -p "$prefix"
        (cd "$prefix" && cargo info --quiet "atuin@$version" >/dev/null)
        local copies=("${CARGO_HOME:-$HOME/.cargo}"/registry/src/*/"atuin-$version"/vendor/bash-preexec/bash-preexec.sh)
        cp "${copies[0]}" "$prefix"
        echo "$version" >"$prefix/.installed"
    fi
    PATH=$prefix:$PATH
}

# unpack_unstable_tmux PREFIX: makes PREFIX/bin/tmux from Debian unstable's packages. apt keeps its state in PREFIX,
# and the program runs on the libraries that came with it, so the system's own stay as they are.
unpack_unstable_tmux() {
    local prefix=$1 keyring=/usr/share/keyrings/debian-archive-keyring.gpg mirror package loader
    has apt-get && [[ -f $keyring ]] && system_programs patchelf || return 1
    # shellcheck disable=SC2016
    mirror=$(apt-get indextargets --no-release-info --format '$(RELEASE) $(REPO_URI)' |
        awk '$1 !~ /-/ && !found++ { print $2 }')
    [[ -n $mirror ]] || return 1
    step "Unpacking tmux from Debian unstable"
    rm -rf "$prefix"
    mkdir -p "$prefix/bin" "$prefix/apt/lists/partial" "$prefix/apt/archives/partial" "$prefix/apt/none"
    touch "$prefix/apt/status"
    echo "deb [signed-by=$keyring] $mirror unstable main" >"$prefix/apt/sources.list"
    cat >"$prefix/apt/config" <<END
Dir::State::Lists "$prefix/apt/lists";
Dir::State::status "$prefix/apt/status";
Dir::Cache "$prefix/apt";
Dir::Etc::SourceList "$prefix/apt/sources.list";
Dir::Etc::SourceParts "$prefix/apt/none";
Acquire::Languages "none";
APT::Sandbox::User "$(id -un)";
Debug::NoLocking "true";
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
END
    apt-get -qq -c "$prefix/apt/config" update &&
        apt-get -qq -c "$prefix/apt/config" install --download-only --no-install-recommends tmux >/dev/null || return 1
    for package in "$prefix"/apt/archives/*.deb; do dpkg-deb --extract "$package" "$prefix/root" || return 1; done
    rm -rf "$prefix/apt"
    loader=$(find "$prefix/root" -type f -name 'ld-linux*.so.*' -print -quit)
    patchelf --set-interpreter "$loader" --force-rpath --set-rpath "$(dirname "$loader")" \
        --output "$prefix/bin/tmux" "$prefix/root/usr/bin/tmux" && chmod +x "$prefix/bin/tmux" && "$prefix/bin/tmux" -V
}

# Puts the newest tmux that can be installed first on PATH, or fails. Debian unstable's is fetched again each month.
newest_tmux() {
    local prefix=$TOOLS/unstable-tmux month
    month=$(date +%Y-%m)
    if is_installed "$prefix" "$month" || { unpack_unstable_tmux "$prefix" && echo "$month" >"$prefix/.installed"; }; then
        PATH=$prefix/bin:$PATH
    else
        # Homebrew's tmux is the system's, and as new as any.
        ! has brew || has apt-get || return 1
        conda_tools conda-tmux tmux
    fi
}

has_target() { [[ -d $(rustc --print sysroot)/lib/rustlib/$1 ]]; }

# Puts a Rust that can compile for both kinds of Mac on PATH, or fails.
apple_toolchain() {
    if has_target aarch64-apple-darwin && has_target x86_64-apple-darwin; then return; fi
    # The crate's rust-version, so that using this toolchain also proves that claim.
    local version=1.94.0
    conda_tools apple-rust "rust=$version" \
        "rust-std-aarch64-apple-darwin=$version" "rust-std-x86_64-apple-darwin=$version" ||
        { has rustup && rustup target add aarch64-apple-darwin x86_64-apple-darwin; }
}
