//! Every command with a reader that has gone, and with a full disk.

use std::io::Write;
use std::process::{Output, Stdio};

use crate::BINARY;
use crate::support::{Server, Tmux, assert_has};

const COMMANDS: [&[&str]; 10] = [
    &[],
    &["--help"],
    &["--version"],
    &["doctor"],
    &["status"],
    &["explain", "%0"],
    &["call", "list_sessions"],
    &["shell-init", "bash"],
    &["completions", "zsh"],
    &["setup", "--dry-run"],
];

fn closed_pipe() -> Stdio {
    std::io::pipe().unwrap().1.into()
}

fn run(server: &Server, arguments: &[&str], stdout: Stdio, stderr: Stdio) -> Output {
    let mut child =
        server.command().args(arguments).stdin(Stdio::piped()).stdout(stdout).stderr(stderr).spawn().unwrap();
    // This gives the server something to answer. Another command may have ended already.
    let _ = child.stdin.take().unwrap().write_all(b"not JSON\n");
    child.wait_with_output().unwrap()
}

/// Each command of each program that prints.
fn commands(tmux: &Tmux) -> Vec<(Server, &'static [&'static str])> {
    let observer = COMMANDS.map(|arguments| (tmux.server(BINARY), arguments));
    let workbench = option_env!("CARGO_BIN_EXE_mcp-server-workbench").filter(|_| cfg!(feature = "workbench"));
    let shared = [COMMANDS[0], COMMANDS[1], COMMANDS[6]];
    let workbench = workbench.into_iter().flat_map(|program| shared.map(|arguments| (Server::new(program), arguments)));
    observer.into_iter().chain(workbench).collect()
}

#[test]
fn a_reader_that_has_seen_enough_is_no_error() {
    for (server, arguments) in commands(&Tmux::default()) {
        let output = run(&server, arguments, closed_pipe(), Stdio::piped());
        assert_eq!((output.status.code(), &*String::from_utf8_lossy(&output.stderr)), (Some(0), ""), "{arguments:?}");
    }
}

#[test]
fn a_full_disk_is_an_error() {
    let tmux = Tmux::default();
    for (server, arguments) in commands(&tmux) {
        // With no room for a file to grow, a write fails as on a full disk. macOS has no /dev/full.
        let server = server.through(&["/bin/sh", "-c", "trap '' XFSZ; ulimit -f 0; exec \"$@\"", "-"]);
        let output = run(&server, arguments, tempfile::tempfile().unwrap().into(), Stdio::piped());
        assert_eq!(output.status.code(), Some(1), "{arguments:?}");
        assert_has(String::from_utf8_lossy(&output.stderr), "cannot write the output");
    }
}

#[test]
fn an_error_keeps_its_status_when_nobody_reads_it() {
    let server = Server::new(BINARY);
    for (arguments, status) in [(&["--nosuch"][..], 2), (&["call", "nosuch"], 1), (&["setup", "--hide", "agent:no"], 1)]
    {
        assert_eq!(run(&server, arguments, closed_pipe(), closed_pipe()).status.code(), Some(status));
    }
}
