#!/usr/bin/env bash
# Runs every tool through the real binary, on iTerm2 and then on tmux: the ones you are in, or else stand-ins.
# Then asks the README's questions.
# The argument is a binary to try instead of one built from this checkout.

binary=${1-}
[[ -z $binary || $binary == /* ]] || binary=$PWD/$binary

# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"

ask_before_installing=1
need_rust
cargo build --locked --bins --example double --example smoke
built=$(target_directory)/debug
binary=${binary:-$built/mcp-server-iterm2}
smoke=$built/examples/smoke
failed=0

step "Versions, for a bug report"
echo "$("$binary" --version), checkout $(git describe --always --dirty 2>/dev/null || echo unknown)"
if has sw_vers; then echo "macOS $(sw_vers -productVersion) $(uname -m)"; else uname -srm; fi
echo "terminal ${TERM_PROGRAM:-unknown} ${TERM_PROGRAM_VERSION-}, shell ${SHELL:-unknown}, bash $BASH_VERSION"
rustc --version

# tmux and other terminals inherit the id of the iTerm2 session that started them.
if [[ -n ${ITERM_SESSION_ID-} && -z ${TMUX-} && ${TERM_PROGRAM:-iTerm.app} == iTerm.app ]]; then
    step "iTerm2: this pane. If macOS or iTerm2 asks for permission, give it"
    "$smoke" this-iterm2 "$binary" || failed=1
else
    step "iTerm2: a DOUBLE, not the real one, as this is not directly inside iTerm2"
    "$built/examples/double" "$smoke" double "$binary" || failed=1
fi

if [[ -n ${TMUX-} ]]; then
    step "tmux: this pane"
    "$smoke" this-tmux "$binary" || failed=1
elif system_programs tmux; then
    step "tmux: a private server, as this is not inside tmux"
    if bash_has_ps0; then shell=bash; else shell=zsh; fi
    "$smoke" private-tmux "$binary" "$shell" || failed=1
else
    skip "tmux is not installed"
fi

step "The README's questions in shells with no integration, on the iTerm2 DOUBLE"
"$smoke" ask-double "$binary" || failed=1
if has tmux; then
    step "The README's questions in shells with no hook, on a private tmux"
    "$smoke" ask-tmux "$binary" || failed=1
fi

exit "$failed"
