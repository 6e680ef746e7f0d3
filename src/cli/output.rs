//! Printing, for every command. `println!` would panic on a closed pipe or a full disk.
//!
//! A failed write never stops a command half done. It is noted, and `exit_status` reports it at the end. A reader
//! that has gone, such as `head`, has seen enough and is no failure.

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;
use std::sync::OnceLock;

static FIRST_FAILURE: OnceLock<io::Error> = OnceLock::new();

/// Writes to stdout as it is.
pub fn text(text: &str) {
    let mut stdout = io::stdout().lock();
    note(stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()));
}

/// Writes a line to stdout.
pub fn line(line: impl Display) {
    text(&format!("{line}\n"));
}

/// Writes a line to stderr.
pub fn error(line: impl Display) {
    note(io::stderr().write_all(format!("{line}\n").as_bytes()));
}

/// Notes the outcome of a write that something else has made.
pub fn note(outcome: io::Result<()>) {
    if let Err(failure) = outcome
        && !matches!(failure.kind(), ErrorKind::BrokenPipe | ErrorKind::ConnectionReset)
    {
        let _ = FIRST_FAILURE.set(failure);
    }
}

/// The status with which a program ends. It prints the command's error, and any failure to write.
pub fn exit_status(outcome: Result<ExitCode, String>) -> ExitCode {
    note(io::stdout().flush());
    let status = outcome.inspect_err(|message| error(message)).unwrap_or(ExitCode::FAILURE);
    let Some(failure) = FIRST_FAILURE.get() else { return status };
    error(format!("cannot write the output: {failure}"));
    if status == ExitCode::SUCCESS { ExitCode::FAILURE } else { status }
}
