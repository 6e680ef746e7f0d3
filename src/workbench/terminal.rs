//! One of our panes, and the facts about it that the workbench keeps in pane options.

use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::host::{Host, Hosts, or_empty};
use super::keyword;
use super::script::Dialect;
use crate::error::{Error, Result};
use crate::model::is_set;
use crate::terminal::Backend;
use crate::terminal::tmux::record::record;

pub const NAME: &str = "@workbench_name";
/// What `open_terminal` was asked to start.
pub const COMMAND: &str = "@workbench_command";
pub const LAUNCHER: &str = "@workbench_launcher";
pub const DIRECTORY: &str = "@workbench_directory";
/// The file name of the program that was started.
pub const PROGRAM: &str = "@workbench_program";
/// The project of the workbench that opened the terminal, and the directory that it was opened in.
pub const PROJECT: &str = "@workbench_project";
pub const OPENED_IN: &str = "@workbench_opened_in";
/// Set once keys have been sent outside a command of ours, until the next one. They may have begun anything.
pub const HAD_KEYS: &str = "@workbench_had_keys";
/// Set if the program is a shell which reads commands at a prompt.
pub const INTERACTIVE: &str = "@workbench_interactive";
/// The directories that layouts have for the pane, a line each. A shell may have moved on since.
pub const SAVED_DIRECTORIES: &str = "@workbench_saved_directories";
/// The id of the newest command that the shell has begun, and its exit status once it has ended.
pub const RUN: &str = "@workbench_run";
pub const STATUS: &str = "@workbench_status";
/// Changed along with those two, so that the change feed reports them.
pub const REVISION: &str = "@mcp_revision";
/// Where that command's output starts, as `history size,cursor row,width,label`.
/// In a terminal that was opened with a program, it is set to anything until keys are sent.
pub const MARK: &str = "@workbench_mark";

/// A little over the 250 ms by which tmux can be late in telling a program its new size.
const RESIZE_DELAY: Duration = Duration::from_millis(300);

/// Waits until resized panes' programs know their size. A command typed sooner would be drawn, and run, at the old one.
pub async fn await_new_sizes() {
    tokio::time::sleep(RESIZE_DELAY).await;
}

record! {
    /// `Facts` as tmux prints them.
    struct Variables {
        pane: "#{pane_id}",
        window: "#{window_id}",
        session: "#{session_id}",
        process: "#{pid} #{pane_pid}",
        hidden: "#{@mcp_hidden}",
        synchronized: "#{pane_synchronized}",
        dead: "#{pane_dead}",
        dead_status: "#{pane_dead_status}",
        /// Empty before tmux 3.3.
        dead_signal: "#{pane_dead_signal}",
        job: "#{pane_current_command}",
        directory: "#{pane_current_path}",
        history_size: "#{history_size}",
        session_name: "#{session_name}",
        window_name: "#{?automatic-rename,,#{window_name}}",
        window_layout: "#{window_layout}",
        name: "#{@workbench_name}",
        command: "#{@workbench_command}",
        launcher: "#{@workbench_launcher}",
        run: "#{@workbench_run}",
        status: "#{@workbench_status}",
        mark: "#{@workbench_mark}",
        program_directory: "#{@workbench_directory}",
        interactive: "#{@workbench_interactive}",
        saved_directories: "#{@workbench_saved_directories}",
        program: "#{@workbench_program}",
        project: "#{@workbench_project}",
        opened_in: "#{@workbench_opened_in}",
        had_keys: "#{@workbench_had_keys}",
        tty: "#{pane_tty}",
    }
}

// How far around a pane an action reaches.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Extent {
    #[default]
    Pane,
    Window,
    Session,
}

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
    was_killed: bool,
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
    pub program: Option<String>,
    pub project: Option<String>,
    pub opened_in: Option<String>,
    pub has_had_keys: bool,
    pub tty: String,
}

impl Facts {
    fn new(raw: Variables) -> Self {
        // Linux adds this to the path of a directory that has been removed.
        let directory = raw.directory.strip_suffix(" (deleted)").unwrap_or(&raw.directory).to_owned();
        let known = |value: String| Some(value).filter(|value| !value.is_empty());
        Self {
            pane: raw.pane,
            window: raw.window,
            session: raw.session,
            process: raw.process,
            hidden: is_set(&raw.hidden),
            synchronized: raw.synchronized == "1",
            dead: raw.dead == "1",
            dead_status: raw.dead_status.parse().ok(),
            was_killed: !raw.dead_signal.is_empty(),
            job: raw.job,
            directory: known(directory).or_else(|| known(raw.program_directory.clone())),
            program_directory: known(raw.program_directory),
            saved_directories: raw.saved_directories.lines().map(str::to_owned).collect(),
            history_size: raw.history_size.parse().unwrap_or(0),
            session_name: unescaped(&raw.session_name),
            window_name: known(unescaped(&raw.window_name)),
            window_layout: raw.window_layout,
            name: known(raw.name),
            command: known(raw.command),
            launcher: known(raw.launcher),
            interactive: is_set(&raw.interactive),
            run: known(raw.run),
            status: raw.status.parse().ok(),
            mark: known(raw.mark),
            program: known(raw.program),
            project: known(raw.project),
            opened_in: known(raw.opened_in),
            has_had_keys: is_set(&raw.had_keys),
            tty: raw.tty,
        }
    }

    /// The pid of the pane's tmux server.
    pub fn server(&self) -> &str {
        self.process.split_once(' ').unwrap_or_default().0
    }

    pub fn pid(&self) -> &str {
        self.process.split_once(' ').unwrap_or_default().1
    }

    /// Every pane of a server in display order, hidden ones included.
    pub async fn all(host: &Host) -> Result<Vec<Self>> {
        Ok(or_empty(host.records(words!["list-panes", "-a", "-F"]).await)?.into_iter().map(Self::new).collect())
    }

    /// Whether the pane's program has ended, and tmux has yet to learn how.
    pub fn lacks_cause_of_death(&self) -> bool {
        self.dead && self.dead_status.is_none() && !self.was_killed
    }

    /// Whether the pane holds the process that it held `earlier`, or that process has ended there.
    pub fn is_same_process(&self, earlier: &Self) -> bool {
        // From tmux 3.7 a pane has no pid once its pty has closed, which can be a moment before it counts as dead.
        self.process == earlier.process || (self.pid().is_empty() && self.server() == earlier.server())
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

/// A session's or window's name as it was given. tmux puts a backslash before each backslash, and at times before `$`.
fn unescaped(name: &str) -> String {
    Vec::from_iter(name.split(r"\\").map(|part| part.replace(r"\$", "$"))).join(r"\")
}

impl Terminal {
    /// A pane of `host`, by the id that callers or tmux know it by.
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

    /// The error for typing in a pane whose program has ended.
    pub fn has_ended(&self) -> Error {
        let remedy = "Read its output, then close it, or start it again with open_terminal and restart=true";
        Error::Refused(format!("The program in {} has ended. {remedy}.", self.id()))
    }

    /// The pane's facts. One that the person has hidden is not found.
    pub async fn facts(&self) -> Result<Facts> {
        let facts = self.facts_even_if_hidden().await?;
        facts.filter(|facts| !facts.hidden).ok_or_else(|| Error::NotFound(self.id()))
    }

    /// The pane's facts, or `None` if it has closed.
    pub async fn facts_even_if_hidden(&self) -> Result<Option<Facts>> {
        let facts = self.read_facts().await?;
        if !facts.as_ref().is_some_and(Facts::lacks_cause_of_death) {
            return Ok(facts);
        }
        // tmux can miss a child's exit while it updates utmp, and collects the status only when another child exits.
        let _ = self.host.run(vec![words!["run-shell", "true"]]).await;
        self.read_facts().await
    }

    async fn read_facts(&self) -> Result<Option<Facts>> {
        let records = or_empty(self.host.records(self.command("display-message", &["-p"])).await)?;
        Ok(records.into_iter().map(Facts::new).find(|facts| facts.pane == self.pane))
    }

    /// The value of a tmux format for this pane.
    pub async fn expand(&self, format: &str) -> Result<String> {
        Ok(self.host.values(self.command("display-message", &["-p"]), format).await?.concat())
    }

    /// The screen's rows as tmux has them, unredacted and with our markers, and the cursor's column and row.
    pub async fn screen(&self) -> Result<(Vec<String>, usize, usize)> {
        let commands = |edge: &str| {
            let cursor = format!("{edge}#{{cursor_x}}{edge}#{{cursor_y}}{edge}");
            vec![self.command("capture-pane", &["-p"]), self.command("display-message", &["-p", &cursor])]
        };
        let reply = self.host.tmux.read_raw_commands(commands).await?;
        let cursor = reply.records::<2>(1).and_then(|mut records| records.pop()).unwrap_or_default();
        let [column, row] = cursor.map(|number| number.parse().unwrap_or(0));
        Ok((reply.output(0).lines().map(str::to_owned).collect(), column, row))
    }

    /// The panes within `extent` of this one. Refused if one is hidden, since what is done to them all would reach it.
    pub async fn group(&self, extent: Extent) -> Result<Vec<Facts>> {
        let (own, mut panes) = (self.facts().await?, Facts::all(&self.host).await?);
        panes.retain(|other| match extent {
            Extent::Session => other.session == own.session,
            Extent::Window => other.session == own.session && other.window == own.window,
            Extent::Pane => other.session == own.session && other.pane == own.pane,
        });
        if panes.iter().any(|pane| pane.hidden) {
            let extent = keyword(extent);
            return Err(Error::Refused(format!("The person has reserved this {extent}. Act on single panes.")));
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

    /// Names the pane, or its window or session. tmux expands a name, but not an option that it refers to.
    pub fn rename(&self, extent: Extent, name: &str) -> Vec<Vec<String>> {
        let apply = match extent {
            Extent::Session => self.command("rename-session", &["#{@workbench_text}"]),
            Extent::Window => self.command("rename-window", &["#{@workbench_text}"]),
            Extent::Pane => self.command("select-pane", &["-T", "#{@workbench_text}"]),
        };
        let mut commands = vec![self.set("@workbench_text", name), apply, self.unset("@workbench_text")];
        commands.extend((extent == Extent::Pane).then(|| self.set(NAME, name)));
        commands
    }
}
