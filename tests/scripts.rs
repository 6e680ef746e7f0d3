//! The scripts that people and CI run.

#[path = "../scripts/smoke/reason.rs"]
mod reason;

use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Output, Stdio};

/// Runs `commands` after `scripts/lib.sh`, with stand-ins for the package managers.
fn with_library(commands: &str, ci: &str) -> Output {
    let stand_ins = "as_root() { echo installing; }; brew() { echo installing; }";
    let script = format!("source scripts/lib.sh; {stand_ins}; {commands}");
    Command::new("bash").args(["-c", &script]).env("CI", ci).stdin(Stdio::null()).output().unwrap()
}

#[test]
fn a_check_that_cannot_run_fails_under_ci() {
    assert_eq!(["", "true"].map(|ci| with_library("skip 'no tmux'", ci).status.success()), [true, false]);
}

#[test]
fn a_script_that_asks_installs_nothing_without_an_answer() {
    let installs = |ci| {
        let output = with_library("ask_before_installing=1; system_programs no-such-program", ci);
        String::from_utf8_lossy(&output.stdout).contains("installing")
    };
    assert_eq!(["", "true"].map(installs), [false, true]);
}

#[test]
fn a_failed_smoke_check_quotes_no_pane() {
    let printed = |message| reason::without_pane_text("readers.rs:88", message);
    assert_eq!(printed("\"marker\" is missing from: access denied, CANARY"), "the check at readers.rs:88 failed");
    assert_eq!(printed("wait_for({}) failed: CANARY timed out."), "the check at readers.rs:88 failed: timed out");
}

#[test]
fn the_bundle_starts_without_its_execute_bit_from_a_path_with_spaces() {
    let directory = tempfile::Builder::new().prefix("Claude Extensions $(x) ").tempdir().unwrap();
    let program = directory.path().join("server/mcp-server-iterm2");
    std::fs::create_dir(program.parent().unwrap()).unwrap();
    std::fs::write(&program, "#!/bin/sh\necho \"$# ${1%%=*}\"\n").unwrap();
    std::fs::set_permissions(&program, PermissionsExt::from_mode(0o600)).unwrap();
    let launch = "import os, runpy, sys
config = runpy.run_path('scripts/bundle.py')['manifest']('1', '', 'darwin')['server']['mcp_config']
words = [word.replace('${__dirname}', sys.argv[1]) for word in [config['command'], *config['args']]]
os.execv(words[0], words)";
    let output = Command::new("python3").args(["-c", launch]).arg(directory.path()).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout), "2 --read-only\n", "{output:?}");
}
