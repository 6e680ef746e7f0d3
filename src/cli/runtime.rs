//! What any of our programs does to start and stop: flags for tmux and the audit log, logging, the runtime.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Mutex;

use clap::{ArgMatches, Parser};
use rustix::fs::{Access, access};
use rustix::io::Errno;
use tokio::signal::unix::{SignalKind, signal};
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

use super::output;
use crate::sync::locked;
use crate::terminal::tmux::Server;
use crate::tools::audit::AuditLog;

#[derive(clap::Args)]
pub struct CommonFlags {
    /// Use the tmux server on this socket; repeatable
    #[arg(long, value_name = "PATH", global = true, value_parser = path)]
    tmux_socket: Vec<PathBuf>,

    /// Use tmux on this host, through ssh; repeatable
    #[arg(long, value_name = "HOST", global = true, value_parser = host)]
    tmux_ssh: Vec<String>,

    /// Append a JSON line for each call to this file
    #[arg(long, value_name = "FILE", global = true, value_parser = path)]
    audit_log: Option<PathBuf>,
}

/// A client's configuration goes through no shell, so `~` arrives as it was typed.
fn path(text: &str) -> Result<PathBuf, String> {
    let path = text.strip_prefix("~/").zip(std::env::home_dir()).map_or(text.into(), |(rest, home)| home.join(rest));
    std::path::absolute(path).map_err(|error| error.to_string())
}

fn host(text: &str) -> Result<String, &'static str> {
    let valid =
        !text.is_empty() && !text.starts_with('-') && !text.contains(|c: char| c.is_whitespace() || c.is_control());
    valid.then(|| text.into()).ok_or("give one host as you would to ssh, and put options in ~/.ssh/config")
}

impl CommonFlags {
    /// In the order of their flags.
    pub fn tmux_servers(&self, matches: &ArgMatches) -> Vec<Server> {
        let indices = |flag: &str| matches.indices_of(flag).into_iter().flatten();
        let sockets = indices("tmux_socket").zip(self.tmux_socket.iter().cloned().map(Server::Socket));
        let mut servers: Vec<_> =
            sockets.chain(indices("tmux_ssh").zip(self.tmux_ssh.iter().cloned().map(Server::Host))).collect();
        servers.sort_by_key(|(index, _)| *index);
        servers.into_iter().map(|(_, server)| server).collect()
    }

    /// Whether the audit log could be opened, without making it.
    pub fn check_audit_log(&self) -> Result<(), String> {
        let Some(path) = &self.audit_log else { return Ok(()) };
        let needed = if path.exists() { path } else { path.parent().unwrap_or(path) };
        let writable = if path.is_dir() { Err(Errno::ISDIR) } else { access(needed, Access::WRITE_OK) };
        writable.map_err(|error| format!("cannot write the audit log {}: {error}", path.display()))
    }

    pub fn audit_log(&self) -> Result<Option<AuditLog>, String> {
        let open = |path: &PathBuf| {
            AuditLog::open(path).map_err(|error| format!("cannot open the audit log {}: {error}", path.display()))
        };
        self.audit_log.as_ref().map(open).transpose()
    }
}

/// A program's `main`: parses the command line, runs `program`, and reports its error or a failure to print.
pub fn main<Cli: Parser>(program: impl FnOnce(Cli, &ArgMatches) -> Result<ExitCode, String>) -> ExitCode {
    let parsed = Cli::command().try_get_matches().and_then(|matches| Ok((Cli::from_arg_matches(&matches)?, matches)));
    output::exit_status(match parsed {
        Ok((cli, matches)) => program(cli, &matches),
        // `--help` and `--version` come this way too.
        Err(message) => {
            output::note(message.print());
            Ok(ExitCode::from(message.exit_code() as u8))
        }
    })
}

/// Runs a program to its end or to a signal.
pub fn run(program: impl Future<Output = Result<ExitCode, String>>) -> Result<ExitCode, String> {
    run_to_its_end(async {
        tokio::select! {
            biased;
            status = signalled() => Ok(status),
            outcome = program => outcome,
        }
    })
}

/// Returns at the next signal that asks a program to end, with the exit status that tells of it.
pub async fn signalled() -> ExitCode {
    let received = async |kind: SignalKind| match signal(kind) {
        Ok(mut signals) => signals.recv().await.map(|()| ExitCode::from(128 + kind.as_raw_value() as u8)),
        Err(_) => None,
    };
    tokio::select! {
        Some(status) = received(SignalKind::terminate()) => status,
        Some(status) = received(SignalKind::interrupt()) => status,
        Some(status) = received(SignalKind::hangup()) => status,
        else => std::future::pending().await,
    }
}

/// As `run`, for a program that has things to put back, and so awaits `signalled` itself.
pub fn run_to_its_end(program: impl Future<Output = Result<ExitCode, String>>) -> Result<ExitCode, String> {
    // Libraries log whole messages, cookies included, and a panic's message can quote terminal text.
    let ours_only = Targets::new().with_target(env!("CARGO_CRATE_NAME"), LevelFilter::WARN);
    tracing_subscriber::registry().with(tracing_subscriber::fmt::layer().with_writer(|| Log)).with(ours_only).init();
    std::panic::set_hook(Box::new(|panic| {
        tracing::error!(location = panic.location().map(ToString::to_string), "panicked")
    }));

    // Dropping the runtime drops every task, which ends each child process that one owns.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    runtime.map_err(|error| error.to_string())?.block_on(program)
}

/// The log's lines while a `LogHold` keeps them off stderr.
static HELD_LOG: Mutex<Option<Vec<u8>>> = Mutex::new(None);
const MOST_HELD_BYTES: usize = 64 << 10;

struct Log;

impl Write for Log {
    fn write(&mut self, line: &[u8]) -> std::io::Result<usize> {
        match &mut *locked(&HELD_LOG) {
            Some(held) if held.len() < MOST_HELD_BYTES => held.extend(line),
            Some(_) => {}
            None => output::note(std::io::stderr().write_all(line)),
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

/// Keeps the log back until it is dropped, so that it does not write over a full-screen view.
pub struct LogHold(());

impl LogHold {
    pub fn begin() -> Self {
        *locked(&HELD_LOG) = Some(Vec::new());
        Self(())
    }
}

impl Drop for LogHold {
    fn drop(&mut self) {
        output::note(std::io::stderr().write_all(&locked(&HELD_LOG).take().unwrap_or_default()));
    }
}
