//! `double COMMAND [ARG…]` runs a command as if in iTerm2, on a machine that has none.
//!
//! The command's pane has some output and a selection. Its sibling is a real bash with prompt marks, whose last
//! command failed. The exit status is the command's, or 1 if it did something that an observer must not.

#[path = "../tests/support/mod.rs"]
pub mod support;

use std::process::{Command, ExitCode};

use support::Iterm2;

fn main() -> ExitCode {
    let mut arguments = std::env::args_os().skip(1);
    let Some(program) = arguments.next() else {
        eprintln!("usage: double COMMAND [ARG...]");
        return ExitCode::from(2);
    };

    let iterm2 = Iterm2::default();
    let me = iterm2.window();
    me.print("Hello from the iTerm2 double.\nThe first word above is selected.\n");
    me.select((0, 0), (0, 5));
    // A server that has a terminal believes its tty, and not its environment.
    if let Ok(tty) = rustix::termios::ttyname(std::io::stdin(), Vec::new()) {
        me.set_variable("tty", tty.to_str().ok());
    }
    let shell = me.split().bash();
    shell.execute("echo 'Compiling demo v0.1.0'");
    shell.execute("sh -c 'echo \"error: the build failed\"; exit 101'");

    // The command must not find the tmux of whoever runs it.
    let status = Command::new(&program)
        .args(arguments)
        .envs(iterm2.environment(&me))
        .env("TMUX_TMPDIR", iterm2.home.directory("tmux"))
        .env_remove("TMUX")
        .env_remove("TMUX_PANE")
        .env_remove("IT2_SUITE")
        .status();

    let violations = iterm2.take_violations();
    violations.iter().for_each(|violation| eprintln!("double: violation: {violation}"));
    match status {
        Ok(status) if violations.is_empty() => ExitCode::from(status.code().unwrap_or(1) as u8),
        Ok(_) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("double: cannot run {}: {error}", program.display());
            ExitCode::from(127)
        }
    }
}
