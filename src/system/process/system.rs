//! Single questions to the system about a process or a tty, and running its tools.

use std::process::Stdio;
use std::time::Duration;

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};
use rustix::termios::{LocalModes, tcgetattr};

use crate::error::{Error, Result};

const DEADLINE: Duration = Duration::from_secs(4);
/// In any other locale, `ps` and `lsof` replace what is not ASCII.
const LOCALE: &str = if cfg!(target_os = "macos") { "en_US.UTF-8" } else { "C.UTF-8" };

/// Sends no signal.
pub fn is_alive(pid: u32) -> bool {
    let pid = i32::try_from(pid).ok().and_then(Pid::from_raw);
    pid.is_some_and(|pid| test_kill_process(pid) != Err(Errno::SRCH))
}

/// Whether a tty leaves line editing and Ctrl-C to its program.
pub fn is_raw(tty: &str) -> bool {
    local_modes(tty).is_some_and(|modes| !modes.intersects(LocalModes::ICANON | LocalModes::ISIG))
}

/// Reads a tty's settings as `stty` does, and none of its input.
pub fn local_modes(tty: &str) -> Option<LocalModes> {
    let flags = OFlags::RDONLY | OFlags::NOCTTY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    Some(rustix::fs::open(tty, flags, Mode::empty()).and_then(tcgetattr).ok()?.local_modes)
}

/// What one of the system's tools prints. It gets none of our environment, parts of which would change its output.
pub async fn output_of(program: &str, arguments: &[&str]) -> Result<String> {
    let path =
        Vec::from_iter(crate::system::env("PATH").into_iter().chain(["/bin:/usr/bin:/usr/sbin".into()])).join(":");
    let mut command = crate::system::child::command(program);
    command.args(arguments).env_clear().env("PATH", path).env("LC_ALL", LOCALE).stdin(Stdio::null());
    let failed = |why| Error::unavailable(program, format!("{why}. Install it, or let the client's sandbox run it"));
    let output =
        crate::system::deadline::timeout(DEADLINE, command.output()).await.map_err(|_| Error::timed_out(program))?;
    let output = output.map_err(|error| failed(error.to_string()))?;
    // `lsof` also exits with 1 when it finds nothing, but then it does not complain.
    match String::from_utf8_lossy(&output.stderr).lines().next() {
        Some(complaint) if !output.status.success() && output.stdout.is_empty() => Err(failed(complaint.into())),
        _ if !matches!(output.status.code(), Some(0 | 1)) => Err(failed(format!("it ended with {}", output.status))),
        _ => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
    }
}
