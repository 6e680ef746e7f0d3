//! Opening a terminal, or finding it by name.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use shell_words::quote;

use super::{Bench, NAME_CHARACTERS, PATH_CHARACTERS, TerminalId, on, one_line};
use crate::error::{Error, Result};
use crate::operations::Observer;
use crate::system::checkout::root_of;
use crate::terminal::REQUEST_DEADLINE;
use crate::tools::Tool;
use crate::workbench::creation::{Place, Recipe, find_directory};
use crate::workbench::host::Host;
use crate::workbench::terminal::{Extent, Facts, Terminal, await_new_sizes};

/// The longest command. tmux passes a new pane's arguments in one message of 16 KiB on some systems.
const COMMAND_CHARACTERS: usize = 4096;

const HAS_ENDED: &str = "Its program has ended. To start it again, pass restart=true.";
const RUNS_ANOTHER: &str = "It runs something else, and your program was not started. Close it, or use another name.";
const STILL_RUNS: &str = "Its program is still running, so it was not restarted. Interrupt or close it first.";

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct OpenRequest {
    /// If this project has a terminal of this name (in cwd, if given), it is returned and nothing is started
    #[schemars(length(max = NAME_CHARACTERS))]
    pub name: Option<String>,
    /// Default session, or window if session_id is given
    pub place: Option<Placement>,
    /// The pane to open beside; default the terminal last opened
    pub session_id: TerminalId,
    /// Directory to start in
    #[schemars(length(max = PATH_CHARACTERS))]
    pub cwd: Option<String>,
    /// An allowed program and its arguments; no shell runs it
    #[schemars(length(max = COMMAND_CHARACTERS))]
    pub command: Option<String>,
    /// The name of a command that the person has configured
    pub launcher: Option<String>,
    /// One that the person has configured; default local
    pub host: Option<String>,
    /// If the program in the terminal of that name has ended, start it again
    pub restart: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Placement {
    Session,
    Window,
    Right,
    Below,
}

#[skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub struct Opened {
    pub session_id: String,
    /// False if it was found by name
    pub created: bool,
    pub restarted: Option<bool>,
    /// The command with which the person can watch or join
    pub attach: String,
    /// The same, as native iTerm2 tabs
    pub attach_iterm2: String,
    pub note: Option<&'static str>,
}

pub fn tool(bench: &Arc<Bench>) -> Tool {
    let description = format!(
        "Open a terminal of your own, or find one by name, and make it the default. Use it for a dev server, a REPL or \
         anything else that stays up. {} Allowed programs: {}. Launchers: {}. Hosts: {}.",
        if bench.policy.typing {
            "With no command or launcher it is a shell."
        } else {
            "It needs a command or launcher."
        },
        bench.policy.programs(),
        bench.policy.launchers(),
        bench.hosts.names(),
    );
    Tool::new("open_terminal", super::RUNS, description, on(bench, Bench::open)).lasting(REQUEST_DEADLINE)
}

impl Bench {
    pub async fn open(self: Arc<Self>, observer: Observer, request: OpenRequest) -> Result<Opened> {
        let is_elsewhere = request.name.is_some() || request.cwd.is_some() || request.host.is_some();
        let opened = self.find_or_open(observer, request).await;
        if opened.is_err() && is_elsewhere {
            // A command that was sent along with this call must not run in the earlier default.
            self.last_opened.clear();
        }
        opened
    }

    async fn find_or_open(&self, observer: Observer, request: OpenRequest) -> Result<Opened> {
        let recipe = Recipe {
            name: one_line("name", request.name)?,
            cwd: one_line("cwd", request.cwd)?,
            command: request.command.filter(|text| !matches!(text.trim(), "" | "null")),
            launcher: request.launcher,
        };
        audit_program(&observer, &recipe);
        if recipe.has_program() {
            recipe.program(&self.policy)?;
        }
        if request.restart && recipe.name.is_none() {
            return Err(Error::argument("name", "is required with restart."));
        }
        let default_placement = if request.session_id.0.is_some() { Placement::Window } else { Placement::Session };
        let placement = request.place.unwrap_or(default_placement);
        let neighbour = match placement {
            Placement::Session => None,
            _ => Some(self.terminal(&observer, &request.session_id).await?),
        };
        let host = self.host_for(request.host.as_deref(), neighbour.as_ref())?;

        let creating = host.lock_for_creating().await?;
        let beside = match &neighbour {
            Some(neighbour) => Some((neighbour, neighbour.facts().await?)),
            None => None,
        };
        let base = beside.as_ref().and_then(|(_, facts)| facts.directory.as_ref()).map(PathBuf::from);
        let base = base.or_else(|| self.base_on(host));
        if let Some(found) = self.find_named(host, &recipe, base.as_deref(), request.restart).await? {
            return self.reopen(&observer, host, found, recipe, request.restart).await;
        }
        let approved = recipe.approve(&self.policy, host, base.as_deref()).await?;
        let (place, named_too) = match (placement, &beside) {
            (Placement::Session, _) | (_, None) => (Place::Session, &[Extent::Window, Extent::Session][..]),
            (Placement::Window, Some((_, facts))) => (Place::Window(&facts.session), &[Extent::Window][..]),
            (Placement::Right, Some((neighbour, _))) => (Place::Right(neighbour), &[][..]),
            (Placement::Below, Some((neighbour, _))) => (Place::Below(neighbour), &[][..]),
        };
        let terminal = approved.create(host, place).await?;
        if let Some(name) = recipe.name.as_ref().filter(|_| !named_too.is_empty()) {
            // These names are for the person's eyes, and tmux refuses a session's if it is taken.
            let _ = host.run(named_too.iter().flat_map(|extent| terminal.rename(*extent, name)).collect()).await;
        }
        drop(creating);
        if matches!(placement, Placement::Right | Placement::Below) {
            await_new_sizes().await;
        }
        approved.await_prompt(observer.gate(), &terminal).await;
        Ok(Opened { created: true, ..self.adopt(&observer, &terminal).await? })
    }

    /// The terminal that a recipe's name means. With a directory, that is one which was opened there, by any project.
    async fn find_named(
        &self,
        host: &Host,
        asked: &Recipe,
        base: Option<&Path>,
        restart: bool,
    ) -> Result<Option<Facts>> {
        let Some(name) = &asked.name else { return Ok(None) };
        let all = Facts::all(host).await?;
        let ours = host.project.named(&all, name);
        let has_left_project = host.is_local() && root_of(&self.directory()) != root_of(&self.first_directory);
        let Some(cwd) = asked.cwd.as_deref().or(has_left_project.then_some(".")) else {
            let ids = Vec::from_iter(ours.iter().map(|pane| host.tmux.public_id(&pane.pane))).join(", ");
            return match ours[..] {
                [] | [_] => Ok(ours.first().copied().cloned()),
                _ => Err(Error::argument("name", format!("is that of several terminals: {ids}. Pass cwd as well."))),
            };
        };
        let directory = find_directory(host, base, cwd).await?;
        for pane in all.iter().filter(|pane| !pane.hidden && pane.name == asked.name) {
            let opened_in = pane.opened_in.as_ref().or(pane.directory.as_ref()).map_or("", String::as_str);
            let same_file = format!("[ {} -ef {} ]", quote(opened_in), quote(&directory));
            if opened_in == directory || host.script(&same_file).await?.is_ok() {
                return Ok(Some(pane.clone()));
            }
        }
        // A restart may move a program that we started ourselves to another directory.
        Ok(ours.into_iter().find(|pane| restart && pane.dead && host.project.has_adopted(pane)).cloned())
    }

    /// The server for a new terminal: its neighbour's, or the one that `host` names.
    fn host_for<'a>(&'a self, name: Option<&str>, neighbour: Option<&'a Terminal>) -> Result<&'a Arc<Host>> {
        let named = self.hosts.named(name)?;
        match neighbour {
            Some(neighbour) if name.is_some() && !Arc::ptr_eq(&neighbour.host, named) => {
                let problem = format!("is not that of {}. Use place=session, or a session_id on it.", neighbour.id());
                Err(Error::argument("host", problem))
            }
            Some(neighbour) => Ok(&neighbour.host),
            None => Ok(named),
        }
    }

    /// What a `cwd` on a host is relative to, unless that is the account's home.
    fn base_on(&self, host: &Host) -> Option<PathBuf> {
        host.is_local().then(|| self.directory())
    }

    /// Adopts a terminal that was found by name. In a restart, what `asked` leaves out is as it was.
    async fn reopen(
        &self,
        observer: &Observer,
        host: &Arc<Host>,
        found: Facts,
        asked: Recipe,
        restart: bool,
    ) -> Result<Opened> {
        let terminal = Terminal::on(host, &found.pane);
        if !(restart && found.dead) {
            let runs_another =
                asked.has_program() && (&asked.command, &asked.launcher) != (&found.command, &found.launcher);
            let note = found.dead.then_some(HAS_ENDED).or(restart.then_some(STILL_RUNS));
            let note = note.or(runs_another.then_some(RUNS_ANOTHER));
            return Ok(Opened { note, restarted: restart.then_some(false), ..self.adopt(observer, &terminal).await? });
        }
        let (command, launcher) =
            if asked.has_program() { (asked.command, asked.launcher) } else { (found.command, found.launcher) };
        let recipe = Recipe { name: asked.name, cwd: asked.cwd.or(found.program_directory), command, launcher };
        audit_program(observer, &recipe);
        let approved = recipe.approve(&self.policy, host, self.base_on(host).as_deref()).await?;
        approved.restart(&terminal).await?;
        approved.await_prompt(observer.gate(), &terminal).await;
        Ok(Opened { restarted: Some(true), ..self.adopt(observer, &terminal).await? })
    }

    /// Makes a terminal the caller's default, and says how to reach it.
    pub(super) async fn adopt(&self, observer: &Observer, terminal: &Terminal) -> Result<Opened> {
        let session_id = terminal.id();
        terminal.host.project.adopt(&terminal.facts().await?);
        self.last_opened.set(&observer.gate().resolve(Some(&session_id)).await?).await?;
        observer.audit("pane", session_id.as_str());
        let in_iterm2 = crate::system::env("ITERM_SESSION_ID").is_some()
            || crate::system::env("LC_TERMINAL").as_deref() == Some("iTerm2");
        let [attach, attach_iterm2] =
            [in_iterm2, true].map(|control_mode| terminal.host.attach_command(&terminal.pane, control_mode));
        Ok(Opened { session_id, created: false, restarted: None, attach, attach_iterm2, note: None })
    }
}

fn audit_program(observer: &Observer, recipe: &Recipe) {
    recipe.command.iter().for_each(|command| observer.audit("command", command.as_str()));
    recipe.launcher.iter().for_each(|launcher| observer.audit("launcher", launcher.as_str()));
}
