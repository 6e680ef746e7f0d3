//! Running AppleScript with a minimal environment and a deadline.

use std::fs::File;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use tokio::process::Command;

#[derive(Debug)]
pub enum Failure {
    /// There is no `osascript`, as on Linux.
    Missing,
    TimedOut,
    /// The script failed. Messages are localised, so only the error number is reliable.
    Script(Option<i32>),
}

/// Runs the script's lines with `arguments` as its `argv`, and gives what it printed.
pub async fn run(script: &[&str], arguments: &[&str], deadline: Duration) -> Result<String, Failure> {
    let mut command = command(script, arguments);
    command.stdin(Stdio::null()).kill_on_drop(true);
    crate::system::deadline::timeout(deadline, output_of(command)).await.unwrap_or(Err(Failure::TimedOut))
}

/// Runs a script that must never be cut short: it outlives this process, and Ctrl-C does not reach it. It holds the
/// locked file `lock` as its input, so that the lock lasts exactly as long as it does.
pub async fn run_to_its_end(script: &str, lock: Option<File>) -> Result<String, Failure> {
    let mut command = command(&[script], &[]);
    command.stdin(lock.map_or_else(Stdio::null, Stdio::from)).process_group(0);
    output_of(command).await
}

fn command(script: &[&str], arguments: &[&str]) -> Command {
    // The program is never looked up on PATH, since whatever runs here is handed the keys to iTerm2.
    let program = crate::system::env("MCP_ITERM2_OSASCRIPT").unwrap_or_else(|| "/usr/bin/osascript".into());
    let mut command = Command::new(PathBuf::from(".").join(program));
    command.args(script.iter().flat_map(|line| ["-e", line]));
    if !arguments.is_empty() {
        command.arg("--").args(arguments);
    }
    let inherited =
        ["HOME", "USER", "TMPDIR", "LANG"].into_iter().filter_map(|name| Some((name, crate::system::env(name)?)));
    command.env_clear().envs(inherited).env("PATH", "/usr/bin:/bin");
    command
}

async fn output_of(mut command: Command) -> Result<String, Failure> {
    let output = command.output().await.map_err(|error| match error.kind() {
        std::io::ErrorKind::NotFound => Failure::Missing,
        _ => Failure::Script(None),
    })?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned());
    }
    let message = String::from_utf8_lossy(&output.stderr);
    let number = message.trim_end().strip_suffix(')').and_then(|rest| rest.rsplit_once('(')?.1.parse().ok());
    Err(Failure::Script(number))
}

impl Failure {
    pub fn describe(&self) -> String {
        match self {
            Self::Missing => "osascript was not found".into(),
            Self::TimedOut => "osascript timed out".into(),
            Self::Script(Some(number)) => format!("osascript failed with error {number}"),
            Self::Script(None) => "osascript failed".into(),
        }
    }
}
