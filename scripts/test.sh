#!/usr/bin/env bash
# Installs what the tests need, and runs them all. Arguments go to the test harness, as in `scripts/test.sh cursor`.
# With `--newest-tmux` first, it runs the tmux and workbench suites on tmux 3.8 or later, and with `--oldest-tmux` on
# 3.2a. Under CI, it fails if that version cannot be installed.

# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"

need_rust
system_programs tmux sshd ssh ssh-keygen zsh fish less ps lsof script direnv git vim fzf python3 perl
[[ $(uname) != Linux ]] || system_programs ss
bash_has_ps0 || system_install bash
has starship || conda_tools starship starship || system_install starship
bash_preexec
# macOS allows 256 open files by default, which tests that run side by side exceed.
[[ $(ulimit -Sn) == unlimited ]] || (($(ulimit -Sn) >= 4096)) || ulimit -Sn 4096

# Both runs use the same features, so that the second builds nothing.
observer=(--workspace)
workbench=(--lib --test 'workbench*')
if [[ ${1-} == --newest-tmux ]]; then
    shift
    newest_tmux || true
    version=$(tmux -V | tr -cd '0-9.')
    if ((${version%%.*} * 100 + ${version#*.} < 308)); then
        skip "tmux 3.8 or later cannot be installed here"
        exit 0
    fi
    observer=(--test tmux --test scenarios)
    workbench=(--test 'workbench*')
elif [[ ${1-} == --oldest-tmux ]]; then
    shift
    if ! conda_tools oldest-tmux tmux=3.2a; then
        skip "tmux 3.2a cannot be installed here"
        exit 0
    fi
    observer=(--test tmux --test scenarios)
    workbench=(--test 'workbench*')
fi

step "Tests on $(tmux -V)"
cargo test --locked --no-fail-fast "${observer[@]}" -- "$@"

step "Tests with the workbench feature on $(tmux -V)"
# The observer's suites are slow, and have just run.
cargo test --locked --no-fail-fast --features workbench "${workbench[@]}" -- "$@"
