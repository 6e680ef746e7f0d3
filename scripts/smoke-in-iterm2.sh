#!/usr/bin/env bash
# Installs iTerm2 on a hosted Mac, and runs scripts/smoke.sh inside it.

# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"

[[ -n ${GITHUB_ACTIONS-} ]] || die "This changes iTerm2's settings and your shell's start-up files. Use scripts/smoke.sh."
work=$(mktemp -d)

step "Building, and installing iTerm2"
system_programs tmux
cargo build --locked --bins --example double --example smoke
brew install --cask iterm2
# Nobody is there to answer a dialog, and a modal one stops the API.
xattr -dr com.apple.quarantine /Applications/iTerm.app
defaults write com.googlecode.iterm2 EnableAPIServer -bool true
defaults write com.googlecode.iterm2 SUEnableAutomaticChecks -bool false
defaults write com.googlecode.iterm2 NoSyncTipsDisabled -bool true

# The first shell that iTerm2 opens runs this, whichever it is.
{
    printf 'mkdir %q 2>/dev/null || exit 0\n' "$work/started"
    printf 'cd %q && PATH=%q CI=true scripts/smoke.sh >%q 2>&1\n' "$PWD" "$PATH" "$work/log"
    # shellcheck disable=SC2016
    printf 'echo $? >%q && mv %q %q\n' "$work/draft" "$work/draft" "$work/status"
} >"$work/run"
for startup_file in ~/.zshrc ~/.bash_profile; do
    # shellcheck disable=SC2016
    printf '\n[ "$TERM_PROGRAM" != iTerm.app ] || /bin/bash %q\n' "$work/run" >>"$startup_file"
done

step "The smoke test, inside iTerm2"
open /Applications/iTerm.app
deadline=$((SECONDS + 900))
until [[ -f $work/status ]] || ((SECONDS > deadline)); do sleep 2; done
cat "$work/log" || die "iTerm2 opened no shell."
[[ -f $work/status ]] || die "The smoke test did not end. A dialog may be showing."
grep -q '^== iTerm2: this pane' "$work/log" || die "The smoke test used the double."
exit "$(cat "$work/status")"
