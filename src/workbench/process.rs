//! Running one program with no shell, stdin or terminal, so that nothing of it outlasts the call.

use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use process_wrap::tokio::{CommandWrap, ProcessSession};
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::AsyncReadExt;
use tokio::time::{Instant, interval, sleep_until};

use super::WITHHELD_VARIABLES;
use super::output::Output;
use crate::error::{Error, Result};
use crate::operations::{Observer, Progress};
use crate::text::budget;

/// Output is read twice for this long after the program's end. A process that left the group can hold the pipes open.
const DRAIN_TIME: Duration = Duration::from_millis(500);
const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);
/// The longest gap between two reports, since some clients give up on a call that reports nothing.
const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(2);
const PROGRESS_BYTES: usize = 8 << 10;
const READ_BYTES: usize = 64 << 10;

#[derive(Clone, Copy)]
pub struct Limits {
    pub time: Duration,
    /// For stdout and stderr together.
    pub bytes: usize,
}

#[derive(Default)]
pub struct Finished {
    pub status: Option<ExitStatus>,
    pub stdout: String,
    pub stderr: String,
    pub timed_out: bool,
    pub truncated: bool,
    /// A process that it left behind still held its stdout or stderr when reading stopped.
    pub left_output_open: bool,
}

/// Ends a process group when dropped, as it is when the call is cancelled or the server exits.
struct Group(Pid);

impl Drop for Group {
    fn drop(&mut self) {
        let _ = kill_process_group(self.0, Signal::KILL);
    }
}

/// A program, and where and with what it starts.
pub struct Invocation<'a> {
    pub words: &'a [String],
    pub directory: &'a Path,
    /// Added to our own environment.
    pub variables: Vec<(String, String)>,
}

pub async fn run(observer: &Observer, invocation: Invocation<'_>, limits: Limits) -> Result<Finished> {
    let Invocation { words, directory, variables } = invocation;
    let mut command = crate::system::child::command(locate(&words[0], directory)?);
    command.arg0(&words[0]).args(&words[1..]).current_dir(directory).env("PWD", directory);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    WITHHELD_VARIABLES.iter().for_each(|name| _ = command.env_remove(name));
    command.envs(variables);
    // In a session of its own, it cannot reach the person's terminal through /dev/tty.
    let mut child = CommandWrap::from(command).wrap(ProcessSession).spawn().map_err(|error| {
        Error::Refused(format!("Cannot start {}: {error}. Check that it is an executable program.", words[0]))
    })?;
    let mut group = child.id().and_then(|id| Pid::from_raw(id as i32)).map(Group);
    let (mut stdout, mut stderr) = child.stdout().take().zip(child.stderr().take()).ok_or(Error::Internal("Pipe"))?;

    let redact = |text| observer.gate().redact_text(text);
    let mut outputs = [Output::new(limits.bytes, redact), Output::new(limits.bytes, redact)];
    let (mut out_buffer, mut err_buffer, mut open) = (vec![0; READ_BYTES], vec![0; READ_BYTES], [true; 2]);
    let mut reporter = Reporter { observer, unsent: String::new(), started: Instant::now(), last_sent: Instant::now() };
    let mut ticks = interval(PROGRESS_INTERVAL);
    let (mut finished, mut deadline) = (Finished::default(), Instant::now() + limits.time);
    let mut may_drain_again = true;
    while finished.status.is_none() || open.contains(&true) {
        let (stream, bytes) = tokio::select! {
            read = stdout.read(&mut out_buffer), if open[0] => (0, &out_buffer[..read.unwrap_or(0)]),
            read = stderr.read(&mut err_buffer), if open[1] => (1, &err_buffer[..read.unwrap_or(0)]),
            // The wrapper's own `wait` would wait for the whole group.
            status = child.inner_mut().wait(), if finished.status.is_none() => {
                finished.status = Some(status.map_err(|_| Error::Internal("Wait"))?);
                (group, deadline) = (None, Instant::now() + DRAIN_TIME);
                continue;
            }
            () = sleep_until(deadline) => {
                if group.take().is_some() {
                    (finished.timed_out, deadline) = (true, Instant::now() + DRAIN_TIME);
                } else if std::mem::take(&mut may_drain_again) {
                    // We may have been stalled for all that time, with output waiting in the pipes.
                    deadline = Instant::now() + DRAIN_TIME;
                } else {
                    break;
                }
                continue;
            }
            _ = ticks.tick() => {
                reporter.send();
                continue;
            }
        };
        open[stream] = !bytes.is_empty();
        reporter.add(&outputs[stream].push(bytes));
        // A program that never stops printing must not starve other calls, or the timers.
        tokio::task::yield_now().await;
    }
    outputs.iter_mut().for_each(|output| reporter.add(&output.close()));
    reporter.send();

    let [stdout, stderr] = outputs;
    let stderr_share = (limits.bytes / 2).max(limits.bytes.saturating_sub(stdout.len()));
    let (stderr, stderr_is_cut) = stderr.text(stderr_share);
    let (stdout, stdout_is_cut) = stdout.text(limits.bytes - stderr.len());
    let (truncated, left_output_open) = (stdout_is_cut || stderr_is_cut, open.contains(&true));
    Ok(Finished { stdout, stderr, truncated, left_output_open, ..finished })
}

/// The path of a program. A relative entry of `PATH` is passed over, or the caller's `cwd` would choose the program.
fn locate(program: &str, directory: &Path) -> Result<PathBuf> {
    if program.contains('/') {
        return Ok(directory.join(program));
    }
    crate::system::files::on_path(program).next().ok_or_else(|| not_installed(program))
}

pub fn not_installed(program: &str) -> Error {
    Error::Refused(format!("{program} was not found on PATH. Install it, or add its directory to PATH."))
}

/// Sends output as progress, at a rate that a client can follow.
struct Reporter<'a> {
    observer: &'a Observer,
    unsent: String,
    started: Instant,
    last_sent: Instant,
}

impl Reporter<'_> {
    fn add(&mut self, redacted: &str) {
        if self.unsent.len() <= PROGRESS_BYTES {
            self.unsent.push_str(redacted);
        }
    }

    fn send(&mut self) {
        if !self.unsent.is_empty() || self.last_sent.elapsed() >= HEARTBEAT_INTERVAL {
            self.last_sent = Instant::now();
            let message = budget::cut(&std::mem::take(&mut self.unsent), PROGRESS_BYTES).into_owned();
            self.observer.report(Progress { done: self.started.elapsed().as_secs_f64(), total: None, message });
        }
    }
}
