//! Starting other programs. They get our environment without the keys to iTerm2, and end when they are dropped.

use std::ffi::OsStr;

use tokio::process::Command;

/// The variables that let a program use iTerm2's API with no further consent.
const ITERM2_CREDENTIALS: [&str; 2] = ["ITERM2_COOKIE", "ITERM2_KEY"];

/// The command with which to start `program`.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    for name in ITERM2_CREDENTIALS {
        command.env_remove(name);
    }
    command.kill_on_drop(true);
    command
}
