#!/usr/bin/env bash
# Installs what the tests need, and runs them all. Arguments go to the test harness, as in `scripts/test.sh cursor`.

# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"

need_rust
system_programs tmux sshd ssh ssh-keygen zsh fish less ps lsof
bash_has_ps0 || system_install bash

step "Tests"
cargo test --locked --no-fail-fast -- "$@"

step "Tests with the workbench feature"
# The observer's suites are slow, and have just run.
cargo test --locked --no-fail-fast --features workbench --lib --test 'workbench*' -- "$@"
