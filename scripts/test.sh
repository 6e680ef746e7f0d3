#!/usr/bin/env bash
# Installs what the tests need, and runs them all. Arguments go to the test harness, as in `scripts/test.sh cursor`.
# With `--newest-tmux` first, it runs the tmux and workbench suites on the newest tmux that it can install, and with
# `--oldest-tmux` on 3.2a.

# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"

need_rust
system_programs tmux sshd ssh ssh-keygen zsh fish less ps lsof script direnv git vim fzf python3
bash_has_ps0 || system_install bash
has starship || conda_tools starship starship || system_install starship
bash_preexec

# Both runs use the same features, so that the second builds nothing.
observer=(--workspace)
workbench=(--lib --test 'workbench*')
if [[ ${1-} == --newest-tmux ]]; then
    shift
    system_tmux=$(tmux -V)
    if ! newest_tmux || [[ $(tmux -V) == "$system_tmux" ]]; then
        step "SKIPPED: no tmux newer than the system's $system_tmux can be installed here"
        exit 0
    fi
    observer=(--test tmux)
    workbench=(--test 'workbench*')
elif [[ ${1-} == --oldest-tmux ]]; then
    shift
    if ! conda_tools oldest-tmux tmux=3.2a; then
        step "SKIPPED: tmux 3.2a cannot be installed here"
        exit 0
    fi
    observer=(--test tmux)
    workbench=(--test 'workbench*')
fi

step "Tests on $(tmux -V)"
cargo test --locked --no-fail-fast "${observer[@]}" -- "$@"

step "Tests with the workbench feature on $(tmux -V)"
# The observer's suites are slow, and have just run.
cargo test --locked --no-fail-fast --features workbench "${workbench[@]}" -- "$@"
