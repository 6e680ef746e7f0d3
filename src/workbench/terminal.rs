//! One of our panes, and the facts about it that the workbench keeps in pane options.

use std::sync::Arc;

use super::host::{Host, Hosts};
use super::script::Dialect;
use crate::backend::Backend;
use crate::error::{Error, Result};
use crate::model::is_set;

pub const NAME: &str = "@workbench_name";
/// What `open_terminal` was asked to start.
pub const COMMAND: &str = "@workbench_command";
pub const LAUNCHER: &str = "@workbench_launcher";
pub const DIRECTORY: &str = "@workbench_directory";
/// Set if that is a shell which reads commands at a prompt.
pub const INTERACTIVE: &str = "@workbench_interactive";
/// The directories that layouts have for the pane, a line each. A shell may have moved on since.
pub const SAVED_DIRECTORIES: &str = "@workbench_saved_directories";
/// The id of the newest command that the shell has begun, and its exit status once it has ended.
pub const RUN: &str = "@workbench_run";
pub const STATUS: &str = "@workbench_status";
/// Where that command's output starts, as `history size,cursor row,width,label`.
/// In a terminal that was opened with a program, it is set to anything until keys are sent.
pub const MARK: &str = "@workbench_mark";

const FIELDS: [&str; 23] = [
    "#{pane_id}",
    "#{window_id}",
    "#{session_id}",
    "#{pid} #{pane_pid}",
    "#{@mcp_hidden}",
    "#{pane_dead}",
    "#{pane_dead_status}",
    "#{pane_current_command}",
    "#{pane_current_path}",
    "#{history_size}",
    "#{session_name}",
    "#{?automatic-rename,,#{window_name}}",
    "#{window_layout}",
    "#{@workbench_name}",
    "#{@workbench_command}",
    "#{@workbench_launcher}",
    "#{@workbench_run}",
    "#{@workbench_status}",
    "#{@workbench_mark}",
    "#{@workbench_directory}",
    "#{@workbench_interactive}",
    "#{@workbench_saved_directories}",
    "#{pane_synchronized}",
];

#[derive(Clone)]
pub struct Terminal {
    pub host: Arc<Host>,
    /// As tmux knows it.
    pub pane: String,
}

#[derive(Clone)]
pub struct Facts {
    pub pane: String,
    pub window: String,
    pub session: String,
    /// Differs when the pane's id has come to mean another process, as after tmux restarts.
    pub process: String,
    pub hidden: bool,
    pub synchronized: bool,
    pub dead: bool,
    pub dead_status: Option<i32>,
    pub job: String,
    pub directory: Option<String>,
    /// Where the program that the terminal was opened with started.
    pub program_directory: Option<String>,
    pub saved_directories: Vec<String>,
    pub history_size: u64,
    pub session_name: String,
    pub window_name: Option<String>,
    pub window_layout: String,
    pub name: Option<String>,
    pub command: Option<String>,
    pub launcher: Option<String>,
    interactive: bool,
    pub run: Option<String>,
    pub status: Option<i32>,
    pub mark: Option<String>,
}

impl Facts {
    fn new(record: [String; FIELDS.len()]) -> Self {
        let [pane, window, session, process, hidden, dead, dead_status, job, directory, rest @ ..] = record;
        let [history, session_name, window_name, window_layout, rest @ ..] = rest;
        let [name, command, launcher, run, status, mark, program_directory, interactive, saved, synchronized] = rest;
        // Linux adds this to the path of a directory that has been removed.
        let directory = directory.strip_suffix(" (deleted)").unwrap_or(&directory).to_owned();
        let known = |value: String| Some(value).filter(|value| !value.is_empty());
        Self {
            pane,
            window,
            session,
            process,
            hidden: is_set(&hidden),
            synchronized: synchronized == "1",
            dead: dead == "1",
            dead_status: dead_status.parse().ok(),
            job,
            directory: known(directory).or_else(|| known(program_directory.clone())),
            program_directory: known(program_directory),
            saved_directories: saved.lines().map(str::to_owned).collect(),
            history_size: history.parse().unwrap_or(0),
            session_name: unescaped(&session_name),
            window_name: known(unescaped(&window_name)),
            window_layout,
            name: known(name),
            command: known(command),
            launcher: known(launcher),
            interactive: is_set(&interactive),
            run: known(run),
            status: status.parse().ok(),
            mark: known(mark),
        }
    }

    /// Every pane of a server in display order, hidden ones included.
    pub async fn all(host: &Host) -> Result<Vec<Self>> {
        Ok(host.list(words!["list-panes", "-a", "-F"], FIELDS).await?.into_iter().map(Self::new).collect())
    }

    /// Whether the terminal was opened with a command or a launcher.
    pub fn has_program(&self) -> bool {
        self.command.is_some() || self.launcher.is_some()
    }

    /// Whether that program looks like a shell, but was not started as one and has never taken a command.
    pub fn runs_script(&self) -> bool {
        self.has_program() && !self.interactive && self.run.is_none() && Dialect::of(&self.job).is_some()
    }

    pub fn is_running_a_command(&self) -> bool {
        self.run.is_some() && self.status.is_none()
    }
}

/// tmux stores a session's or window's name with a backslash before each backslash, and in some versions before `$`.
fn unescaped(name: &str) -> String {
    Vec::from_iter(name.split(r"\\").map(|part| part.replace(r"\$", "$"))).join(r"\")
}

impl Terminal {
    /// `id` is as the gate spells it.
    pub fn on(host: &Arc<Host>, id: &str) -> Self {
        Self { host: host.clone(), pane: id.rsplit(':').next().unwrap_or(id).into() }
    }

    pub fn among(hosts: &Hosts, id: &str) -> Result<Self> {
        let host = hosts.iter().find(|host| host.tmux.claim(id).is_some());
        host.map(|host| Self::on(host, id)).ok_or_else(|| Error::NotFound(id.into()))
    }

    pub fn id(&self) -> String {
        self.host.tmux.public_id(&self.pane)
    }

    /// A pane that the person has hidden does not exist.
    pub async fn facts(&self) -> Result<Facts> {
        let facts = self.facts_even_if_hidden().await?;
        facts.filter(|facts| !facts.hidden).ok_or_else(|| Error::NotFound(self.id()))
    }

    /// `None` if the pane has closed.
    pub async fn facts_even_if_hidden(&self) -> Result<Option<Facts>> {
        let facts = self.read_facts().await?;
        if facts.as_ref().is_none_or(|facts| !facts.dead || facts.dead_status.is_some()) {
            return Ok(facts);
        }
        // tmux can miss a child's exit while it updates utmp, and collects the status only when another child exits.
        let _ = self.host.run(vec![words!["run-shell", "true"]]).await;
        self.read_facts().await
    }

    async fn read_facts(&self) -> Result<Option<Facts>> {
        let records = self.host.list(words!["display-message", "-p", "-t", self.pane], FIELDS).await?;
        Ok(records.into_iter().map(Facts::new).find(|facts| facts.pane == self.pane))
    }

    /// The panes of this one's `pane`, `window` or `session`. What is done to them all must not reach a hidden one.
    pub async fn group(&self, scope: &str) -> Result<Vec<Facts>> {
        let (own, mut panes) = (self.facts().await?, Facts::all(&self.host).await?);
        panes.retain(|other| match scope {
            "session" => other.session == own.session,
            "window" => other.session == own.session && other.window == own.window,
            _ => other.session == own.session && other.pane == own.pane,
        });
        if panes.iter().any(|pane| pane.hidden) {
            return Err(Error::Refused(format!("The person has reserved this {scope}. Act on single panes.")));
        }
        Ok(panes)
    }

    /// A command with this pane as its target.
    pub fn command(&self, name: &str, arguments: &[&str]) -> Vec<String> {
        [name, "-t", &self.pane].iter().chain(arguments).map(|word| (*word).to_owned()).collect()
    }

    pub fn set(&self, option: &str, value: &str) -> Vec<String> {
        self.command("set-option", &["-p", "--", option, value])
    }

    pub fn unset(&self, option: &str) -> Vec<String> {
        self.command("set-option", &["-pu", "--", option])
    }

    /// Names the `pane`, or its `window` or `session`. tmux expands a name, but not an option that it refers to.
    pub fn rename(&self, scope: &str, name: &str) -> Vec<Vec<String>> {
        let apply = match scope {
            "session" => self.command("rename-session", &["#{@workbench_text}"]),
            "window" => self.command("rename-window", &["#{@workbench_text}"]),
            _ => self.command("select-pane", &["-T", "#{@workbench_text}"]),
        };
        let mut commands = vec![self.set("@workbench_text", name), apply, self.unset("@workbench_text")];
        commands.extend((scope == "pane").then(|| self.set(NAME, name)));
        commands
    }
}
