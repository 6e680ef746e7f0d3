//! Opening a terminal, or finding it by name.

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::{Value, json};

use super::{Bench, HOST, NAME_CHARACTERS, PANE, PATH_CHARACTERS, line, on};
use crate::backend::REQUEST_DEADLINE;
use crate::error::{Error, Result};
use crate::locked;
use crate::toolbox::Tool;
use crate::toolbox::args::Call;
use crate::toolbox::schema::Type::{Boolean, Choice, Text};
use crate::toolbox::schema::{Field, key, optional};
use crate::workbench::creation::{Place, Recipe};
use crate::workbench::terminal::{Facts, Terminal};

const PLACES: &[&str] = &["session", "window", "right", "below"];
/// tmux passes a new pane's arguments in one message of 16 KiB on some systems.
const COMMAND_CHARACTERS: usize = 4096;

const FIELDS: (&[Field], &[Field]) = (
    &[
        optional("name", Text, "If a terminal has this name, it is returned and nothing is started"),
        optional("place", Choice(PLACES), "Default session, or window if session_id is given"),
        optional("session_id", Text, "The pane to open beside; by default the terminal last opened"),
        optional("cwd", Text, "Directory to start in"),
        optional("command", Text, "An allowed program and its arguments; no shell runs it"),
        optional("launcher", Text, "The name of a command that the person has configured"),
        HOST,
    ],
    &[
        PANE,
        optional("created", Boolean, "False if it was found by name"),
        optional("attach", Text, "The command with which the person can watch or join"),
        optional("attach_iterm2", Text, "The same, as native iTerm2 tabs"),
        key("note", Text),
    ],
);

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
    Tool::untyped("open_terminal", super::RUNS, description, FIELDS, on(bench, open)).lasting(REQUEST_DEADLINE)
}

async fn open(bench: Arc<Bench>, call: Call) -> Result<Value> {
    let args = &call.args;
    let recipe = Recipe {
        name: line(args, "name", NAME_CHARACTERS)?,
        cwd: line(args, "cwd", PATH_CHARACTERS)?,
        command: args.optional_text("command", COMMAND_CHARACTERS)?.filter(|text| !matches!(text.trim(), "" | "null")),
        launcher: args.word("launcher")?,
    };
    recipe.command.iter().for_each(|command| call.audit("command", command.as_str()));
    recipe.launcher.iter().for_each(|launcher| call.audit("launcher", launcher.as_str()));
    if recipe.command.is_some() || recipe.launcher.is_some() {
        recipe.program(&bench.policy)?;
    }
    let default_place = if args.word("session_id")?.is_some() { "window" } else { "session" };
    let place = args.choice("place", PLACES)?.unwrap_or(default_place);
    let named_host = args.word("host")?.map(|name| bench.hosts.named(Some(&name))).transpose()?;
    let neighbour = if place == "session" { None } else { Some(bench.terminal(&call).await?) };
    let host = match (&neighbour, named_host) {
        (Some(neighbour), Some(host)) if !Arc::ptr_eq(&neighbour.host, host) => {
            let problem = format!("is not that of {}. Use place=session, or a session_id on it.", neighbour.id());
            return Err(Error::argument("host", problem));
        }
        (Some(neighbour), _) => &neighbour.host,
        (None, Some(host)) => host,
        (None, None) => bench.hosts.named(None)?,
    };

    let creating = host.creating.lock().await;
    if recipe.name.is_some()
        && let Some(found) = Facts::all(host).await?.into_iter().find(|pane| !pane.hidden && pane.name == recipe.name)
    {
        let mut result = adopt(&bench, &call, &Terminal::on(host, &found.pane), false).await?;
        if found.dead {
            result["note"] = "Its program has ended. To start it again, close this terminal first.".into();
        }
        return Ok(result);
    }
    let beside = match &neighbour {
        Some(neighbour) => Some((neighbour, neighbour.facts().await?)),
        None => None,
    };
    let base = beside.as_ref().and_then(|(_, facts)| facts.directory.as_ref()).map(PathBuf::from);
    let base = base.or_else(|| host.is_local().then(|| locked(&bench.directory).clone()));
    let approved = recipe.approve(&bench.policy, host, base.as_deref()).await?;
    let location = match (place, &beside) {
        (_, None) => Place::Session,
        ("right", Some((neighbour, _))) => Place::Right(neighbour),
        ("below", Some((neighbour, _))) => Place::Below(neighbour),
        (_, Some((_, facts))) => Place::Window(&facts.session),
    };
    let terminal = approved.create(host, location).await?;
    if let Some(name) = recipe.name.as_ref().filter(|_| matches!(place, "session" | "window")) {
        // These names are for the person's eyes, and tmux refuses a session's if it is taken.
        let _ = host.run([terminal.rename("window", name), terminal.rename(place, name)].concat()).await;
    }
    drop(creating);
    approved.await_prompt(&terminal).await;
    adopt(&bench, &call, &terminal, true).await
}

/// Makes a terminal the default, and says how to reach it.
pub async fn adopt(bench: &Bench, call: &Call, terminal: &Terminal, created: bool) -> Result<Value> {
    let id = terminal.id();
    bench.last_opened.set(&call.gate().resolve(Some(&id)).await?).await?;
    call.audit("pane", id.as_str());
    let in_iterm2 = crate::env("ITERM_SESSION_ID").is_some() || crate::env("LC_TERMINAL").as_deref() == Some("iTerm2");
    let attach = |control_mode| terminal.host.attach_command(&terminal.pane, control_mode);
    Ok(json!({"session_id": id, "created": created, "attach": attach(in_iterm2), "attach_iterm2": attach(true)}))
}
