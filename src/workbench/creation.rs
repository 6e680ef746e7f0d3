//! Making terminals.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use shell_words::quote;
use tokio::time::Instant;

use super::changes::Changes;
use super::host::{Host, or_empty};
use super::policy::Policy;
use super::process::not_installed;
use super::script::Dialect;
use super::supervisor;
use super::terminal::{
    COMMAND, DIRECTORY, Extent, HAD_KEYS, INTERACTIVE, LAUNCHER, MARK, OPENED_IN, PROGRAM, PROJECT, RUN, STATUS,
    Terminal,
};
use crate::error::{Decline, Error, Result};
use crate::gate::Gate;

/// A directory by way of an option, since tmux would expand the path itself, but not an option that it refers to.
const START_DIRECTORY: &str = "#{@workbench_cwd}";
/// The size of a new session, to which nobody is attached to give it one.
const COLUMNS: u32 = 200;
const ROWS: u32 = 50;
const PROMPT_PATIENCE: Duration = Duration::from_secs(2);

/// What a terminal is to hold. With neither a command nor a launcher, that is a shell.
#[derive(Default, Serialize, Deserialize)]
pub struct Recipe {
    pub name: Option<String>,
    pub cwd: Option<String>,
    pub command: Option<String>,
    pub launcher: Option<String>,
}

/// A recipe that the policy allows and the host can follow.
pub struct Approved<'a> {
    recipe: &'a Recipe,
    directory: String,
    /// The last arguments of `respawn-pane`.
    start: Vec<String>,
    /// The program's file name, or `None` for a shell.
    program_name: Option<String>,
    is_interactive_shell: bool,
}

#[derive(Clone, Copy)]
pub enum Place<'a> {
    Session,
    /// In the session with this id.
    Window(&'a str),
    Right(&'a Terminal),
    Below(&'a Terminal),
}

impl Recipe {
    pub fn has_program(&self) -> bool {
        self.command.is_some() || self.launcher.is_some()
    }

    /// The program and its arguments, or `None` for a shell.
    pub fn program(&self, policy: &Policy) -> Result<Option<Vec<String>>> {
        match (&self.command, &self.launcher) {
            (Some(_), Some(_)) => Err(Error::argument("command", "and launcher cannot both be given. Choose one.")),
            (Some(command), None) => policy.command(command).map(Some),
            (None, Some(launcher)) => policy.launcher(launcher).map(Some),
            (None, None) if policy.typing => Ok(None),
            (None, None) => Err(Error::Refused(
                "A bare shell is not allowed without --allow-typing. Pass an allowed command, or a launcher.".into(),
            )),
        }
    }

    /// Checks the program and the directory. `cwd` is relative to `base`, or else to the account's home.
    pub async fn approve(&self, policy: &Policy, host: &Host, base: Option<&Path>) -> Result<Approved<'_>> {
        let mut program = self.program(policy)?;
        let is_interactive_shell = program.as_deref().is_some_and(is_interactive_shell);
        let directory = find_directory(host, base, self.cwd.as_deref().unwrap_or(".")).await?;
        if let Some(words) = &mut program {
            words[0] = find_program(host, &directory, &words[0]).await?;
        }
        let program_name = program.as_ref().and_then(|words| words[0].rsplit('/').next()).map(str::to_owned);
        // The operator's own server may be configured to start something else as its shell.
        if program.is_none() {
            let command = or_empty(host.values(words!["display-message", "-p"], "#{default-command}").await)?.concat();
            program = (!command.is_empty()).then(|| words!["/bin/sh", "-c", r#"exec "$SHELL" -c "$0""#, command]);
        }
        let start = match (host.perl().await?, program) {
            (Some(perl), program) => supervisor::arguments(perl, &program.unwrap_or_default()),
            // tmux would hand a command of one word to a shell.
            (None, Some(program)) => [words!["--", "/usr/bin/env", "--"], program].concat(),
            (None, None) => words!["--", "/bin/sh", "-c", r#"exec "$SHELL" -l"#],
        };
        Ok(Approved { recipe: self, directory, start, program_name, is_interactive_shell })
    }
}

/// Whether a command is a shell with only flags, and so with no script.
fn is_interactive_shell(words: &[String]) -> bool {
    let is_flag = |word: &String| word.starts_with('-') && !word.contains('=');
    words[0].rsplit('/').next().and_then(Dialect::of).is_some() && words[1..].iter().all(is_flag)
}

/// The absolute path of `cwd` on a host. It is checked, since tmux would silently use the home for a missing one.
pub async fn find_directory(host: &Host, base: Option<&Path>, cwd: &str) -> Result<String> {
    let base = base.map_or(String::new(), |base| quote(&base.to_string_lossy()).into_owned());
    let path = match cwd.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with('/')) {
        Some(rest) => format!("\"$HOME\"{}", quote(rest)),
        None if cwd.starts_with('/') => quote(cwd).into(),
        None => format!("./{}", quote(cwd)),
    };
    let found = host.script(&format!("cd {base} 2>/dev/null; cd {path} && pwd")).await?;
    found.map(|path| path.strip_suffix('\n').unwrap_or(&path).into()).map_err(|_| no_directory(cwd))
}

pub fn no_directory(cwd: &str) -> Error {
    Error::argument("cwd", format!("{cwd:?} is not a directory that can be entered. Give one that exists."))
}

/// The path of a program. A relative entry of `PATH` is passed over, or the caller's `cwd` would choose the program.
async fn find_program(host: &Host, directory: &str, program: &str) -> Result<String> {
    let candidates = match program {
        _ if program.starts_with('/') => "/".into(),
        _ if program.contains('/') => quote(directory),
        _ => "$PATH".into(),
    };
    let script = format!(
        r#"set -f; IFS=:; for entry in {candidates}; do
            file=${{entry%/}}/{}
            case $entry in /*) [ -f "$file" ] && [ -x "$file" ] && printf %s "$file" && exit ;; esac
        done; exit 1"#,
        quote(program.trim_start_matches('/'))
    );
    host.script(&script).await?.map_err(|_| not_installed(program))
}

impl Approved<'_> {
    pub async fn create(&self, host: &Arc<Host>, place: Place<'_>) -> Result<Terminal> {
        let terminal = match self.spawn(host, place).await {
            Err(Error::NotRunning(_)) if matches!(place, Place::Session) => {
                host.start().await?;
                let spawned = self.spawn(host, place).await;
                host.let_exit().await;
                spawned?
            }
            other => other?,
        };
        let name = self.recipe.name.iter();
        let mut commands = Vec::from_iter(name.flat_map(|name| terminal.rename(Extent::Pane, name)));
        commands.extend(self.start_in(&terminal));
        commands.push(Host::end_hold());
        host.run(commands).await?;
        Ok(terminal)
    }

    /// Starts afresh in a pane whose program has ended. Its old output goes, or a wait would take that for new.
    pub async fn restart(&self, terminal: &Terminal) -> Result<()> {
        let mut commands =
            Vec::from([COMMAND, LAUNCHER, INTERACTIVE, RUN, STATUS, MARK, HAD_KEYS].map(|it| terminal.unset(it)));
        commands.push(terminal.command("clear-history", &[]));
        commands.extend(self.start_in(terminal));
        terminal.host.run(commands).await.map(drop)
    }

    /// The commands that replace what a pane runs, and note what that now is.
    fn start_in(&self, terminal: &Terminal) -> Vec<Vec<String>> {
        let respawn = terminal.command("respawn-pane", &["-k", "-c", START_DIRECTORY]);
        let mut respawn = self.in_directory([respawn, self.start.clone()].concat());
        respawn.extend([terminal.set(PROJECT, &terminal.host.project.root), terminal.set(OPENED_IN, &self.directory)]);
        if !self.recipe.has_program() {
            return [vec![terminal.unset("remain-on-exit")], respawn].concat();
        }
        let mut commands = vec![
            // What a program printed before it failed must stay to be read.
            terminal.set("remain-on-exit", "on"),
            // tmux's notice would push the first line off the screen. 3.2 does not have the option.
            terminal.command("set-option", &["-pq", "remain-on-exit-format", ""]),
            terminal.set(DIRECTORY, &self.directory),
            terminal.set(MARK, "start"),
        ];
        commands.extend(self.recipe.command.iter().map(|command| terminal.set(COMMAND, command)));
        commands.extend(self.recipe.launcher.iter().map(|launcher| terminal.set(LAUNCHER, launcher)));
        commands.extend(self.program_name.iter().map(|name| terminal.set(PROGRAM, name)));
        commands.extend(self.is_interactive_shell.then(|| terminal.set(INTERACTIVE, "1")));
        commands.extend(respawn);
        // tmux reads a piped pane once more when its process exits, which helps on a host that has no supervisor.
        commands.push(terminal.command("pipe-pane", &["exec cat >/dev/null"]));
        commands
    }

    /// Three commands, of which the second is `command`, and can name our directory as `START_DIRECTORY`.
    fn in_directory(&self, command: Vec<String>) -> Vec<Vec<String>> {
        let set = words!["set-option", "-g", "--", "@workbench_cwd", self.directory];
        vec![set, command, words!["set-option", "-gu", "@workbench_cwd"]]
    }

    async fn spawn(&self, host: &Arc<Host>, place: Place<'_>) -> Result<Terminal> {
        let command = match place {
            Place::Session => words!["new-session", "-x", COLUMNS, "-y", ROWS],
            Place::Window(session) => words!["new-window", "-t", format!("{session}:")],
            Place::Right(beside) => beside.command("split-window", &["-h"]),
            Place::Below(above) => above.command("split-window", &["-v"]),
        };
        // A program could end before its pane has been told to remain, so `cat` stands in until then.
        let stand_in = words!["cat", "-u"];
        let commands = |edge: &str| {
            let flags = words!["-d", "-c", START_DIRECTORY, "-P", "-F", format!("{edge}#{{pane_id}}{edge}")];
            self.in_directory([command, flags, stand_in].concat())
        };
        let reply = host.tmux.run_raw_commands(commands).await.map_err(|error| match error {
            Error::Declined { reason: Decline::NoSpace, .. } => {
                Error::Refused("There is no space for another pane. Open a window, or resize this one.".into())
            }
            other => other,
        })?;
        let [pane] = reply.records(1).and_then(|mut panes| panes.pop()).ok_or(Error::Internal("NoPane"))?;
        let terminal = Terminal { host: host.clone(), pane };
        // 3.2 gives a new window the size of the client that asked for it, and ours has none.
        if !reply.version.at_least(3, 3) && matches!(place, Place::Session | Place::Window(_)) {
            let resize = words!["resize-window", "-t", terminal.pane, "-x", COLUMNS, "-y", ROWS];
            host.run(vec![resize, terminal.command("set-option", &["-wu", "window-size"])]).await?;
        }
        Ok(terminal)
    }

    /// Waits briefly for a new shell's prompt, since keys that come before it are echoed twice, or lost.
    pub async fn await_prompt(&self, gate: &Arc<Gate>, terminal: &Terminal) {
        if self.recipe.has_program() {
            return;
        }
        let (deadline, mut changes) = (Instant::now() + PROMPT_PATIENCE, Changes::of(gate, terminal.id()).await);
        while Instant::now() < deadline && terminal.expand("#{cursor_x}").await.is_ok_and(|column| column == "0") {
            changes.next(deadline).await;
        }
    }
}
