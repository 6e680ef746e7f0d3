//! The variables that name a pane's foreground job, taken from the real processes on its tty.

use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::Version;
use super::app::Session;

/// The variables that [`Session::poll_job`] sets.
pub const VARIABLES: [&str; 6] =
    ["jobName", "jobPid", "processTitle", "commandLine", "deepestJob", "foregroundJobAncestors"];

/// About how long iTerm2 takes to notice a new job.
const LAG: Duration = Duration::from_millis(600);

/// A header for `ps` that fixes the width of the name's column, since a name may hold spaces.
const NAME_HEADER: &str = "NNNNNNNNNNNNNNNNNNNN";

struct Process {
    pid: u32,
    parent: u32,
    in_foreground: bool,
    /// The kernel's name for it, which is cut short.
    name: String,
    command_line: String,
}

impl Process {
    fn parse(line: &str) -> Option<Self> {
        let mut rest = line;
        let [pid, parent, group, foreground_group] = [(); 4].map(|()| {
            let (number, after) = rest.trim_start().split_once(' ')?;
            rest = after;
            number.parse::<u32>().ok()
        });
        let (name, command_line) = rest.trim_start().split_at_checked(NAME_HEADER.len())?;
        let (name, command_line) = (name.trim().to_owned(), command_line.trim().to_owned());
        Some(Self { pid: pid?, parent: parent?, in_foreground: group? == foreground_group?, name, command_line })
    }

    fn title(&self) -> &str {
        let program = self.command_line.split(' ').next().unwrap_or_default();
        program.rsplit('/').next().unwrap_or_default()
    }

    /// Whether its input or output is the tty. Always false where there is no `/proc` to ask.
    fn is_attached_to(&self, tty: &str) -> bool {
        let target = |descriptor| std::fs::read_link(format!("/proc/{}/fd/{descriptor}", self.pid));
        [0, 1].into_iter().flat_map(target).any(|target| target.as_os_str() == tty)
    }
}

impl Session {
    /// Keeps the job's present name for a while, as iTerm2 does when a key changes the job.
    pub(super) fn let_job_lag(&mut self, version: Version) {
        self.poll_job(version);
        self.job_lags_until = self.job_lags_until.or(Some(Instant::now() + LAG));
    }

    /// Names the job as iTerm2 does: by its deepest process, and from 3.7 by the deepest that uses the tty.
    pub(super) fn poll_job(&mut self, version: Version) {
        self.job_lags_until.take_if(|until| *until < Instant::now());
        let is_due = self.has_processes && self.job_lags_until.is_none();
        let Some(tty) = self.variables.get("tty").and_then(Value::as_str).filter(|_| is_due) else {
            return;
        };
        let processes = processes_on(tty);
        let lineage = |process| {
            let parent = |child: &&Process| processes.iter().find(|other| other.pid == child.parent);
            Vec::from_iter(std::iter::successors(Some(process), parent))
        };
        let foreground = || processes.iter().filter(|process| process.in_foreground);
        let Some(deepest) = foreground().max_by_key(|process| lineage(process).len()) else { return };
        let attached = foreground().filter(|process| version >= Version::V3_7 && process.is_attached_to(tty));
        let shown = attached.max_by_key(|process| lineage(process).len()).unwrap_or(deepest);
        self.set("jobName", json!(shown.name));
        self.set("jobPid", json!(shown.pid));
        self.set("processTitle", json!(shown.title()));
        self.set("commandLine", json!(shown.command_line));
        if version >= Version::V3_7 {
            // The list stops before the pane's own shell, and so before its `login`.
            let lineage = lineage(deepest);
            let ancestors =
                Vec::from_iter(lineage[..lineage.len().saturating_sub(2)].iter().map(|process| process.title()));
            self.set("deepestJob", json!(deepest.name));
            self.set("foregroundJobAncestors", json!(ancestors.join("\n")));
        }
    }
}

/// The child of `login`, once it has become a program of its own.
pub(super) fn started_by(login: u32, tty: &str) -> Option<u32> {
    let is_started = |process: &Process| process.parent == login && !process.command_line.contains("ShellLauncher");
    processes_on(tty).into_iter().find(is_started).map(|process| process.pid)
}

fn processes_on(tty: &str) -> Vec<Process> {
    let columns = ["pid", "ppid", "pgid", "tpgid", &format!("ucomm={NAME_HEADER}"), "args"];
    let mut ps = Command::new("ps");
    ps.args(["-ww", "-t", tty.trim_start_matches("/dev/")]).args(columns.iter().flat_map(|column| ["-o", column]));
    String::from_utf8_lossy(&ps.output().expect("ps runs").stdout).lines().filter_map(Process::parse).collect()
}
