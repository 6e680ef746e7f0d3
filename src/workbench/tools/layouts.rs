//! Saving a session's terminals under a name, and bringing them back.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use super::open::adopt;
use super::{Bench, NAME_CHARACTERS, OK, PANE, line, on};
use crate::error::{Error, Result};
use crate::toolbox::Tool;
use crate::toolbox::args::Call;
use crate::toolbox::args::require;
use crate::toolbox::schema::Type::{Boolean, Choice, Integer, List, Object, Text};
use crate::toolbox::schema::{Field, key, optional, required};
use crate::workbench::creation::{Approved, Place, Recipe};
use crate::workbench::host::Host;
use crate::workbench::layout_file::{Layout, LayoutFile, Window};
use crate::workbench::terminal::{Facts, SAVED_DIRECTORIES, Terminal};

const ACTIONS: &[&str] = &["save", "apply", "list"];
/// Each pane takes several round trips to its host.
const BUILDING_TIME: Duration = Duration::from_secs(45);

const SUMMARY: &[Field] = &[key("name", Text), key("host", Text), key("windows", Integer), key("panes", Integer)];
const FIELDS: (&[Field], &[Field]) = (
    &[
        required("action", Choice(ACTIONS), "What to do"),
        optional("name", Text, "The layout, for save and apply"),
        optional("session_id", Text, "A pane of the session to save or to rearrange"),
        optional("host", Text, "For apply; by default the one that the layout was saved from"),
    ],
    &[
        OK,
        key("layouts", List(&Object(SUMMARY))),
        PANE,
        key("session_ids", List(&Text)),
        optional("created", Boolean, "False if open terminals were rearranged"),
        key("attach", Text),
        key("attach_iterm2", Text),
    ],
);

pub fn tool(bench: &Arc<Bench>) -> Tool {
    let description = "Save a session's windows, panes, directories and start commands under a name, list what is \
                       saved, or apply one. Use it to bring a set-up back: apply opens the terminals, or restores their \
                       sizes if they are still open. Saving replaces a layout of the same name.";
    Tool::untyped("layouts", super::RUNS, description, FIELDS, on(bench, layouts)).lasting(BUILDING_TIME)
}

async fn layouts(bench: Arc<Bench>, call: Call) -> Result<Value> {
    let action = require("action", call.args.choice("action", ACTIONS)?)?;
    call.audit("action", action);
    let file = LayoutFile::locate()?;
    if action == "list" {
        let summary = |(name, layout): (String, Layout)| {
            let panes: usize = layout.windows.iter().map(|window| window.panes.len()).sum();
            let host = layout.host.as_deref().unwrap_or("local");
            json!({"name": name, "host": host, "windows": layout.windows.len(), "panes": panes})
        };
        return Ok(json!({"layouts": Vec::from_iter(file.read()?.into_iter().map(summary))}));
    }
    let name = require("name", line(&call.args, "name", NAME_CHARACTERS)?)?;
    if action == "save" {
        let terminal = bench.terminal(&call).await?;
        let is_default_host = Arc::ptr_eq(&terminal.host, bench.hosts.named(None)?);
        let host = (!is_default_host).then(|| terminal.host.tmux.alias().to_owned());
        let session = terminal.group("session").await?;
        file.save(name, describe(host, &session)).await?;
        let unnoted = session.iter().filter_map(|pane| {
            let directory = directory_to_save(pane).filter(|directory| !pane.saved_directories.contains(directory))?;
            Some(note_directory(&Terminal::on(&terminal.host, &pane.pane), directory))
        });
        terminal.host.run(unnoted.collect()).await?;
        return Ok(json!({"ok": true, "session_id": terminal.id()}));
    }
    let layout = file.read()?.remove(&name);
    let layout = layout.ok_or_else(|| Error::argument("name", "not found. Use action=list for the saved layouts."))?;
    apply(&bench, &call, &layout).await
}

fn windows(session: &[Facts]) -> impl Iterator<Item = &[Facts]> {
    session.chunk_by(|one, other| one.window == other.window)
}

fn directory_to_save(pane: &Facts) -> Option<&String> {
    pane.program_directory.as_ref().or(pane.directory.as_ref())
}

fn note_directory(terminal: &Terminal, directory: &str) -> Vec<String> {
    terminal.command("set-option", &["-pa", "--", SAVED_DIRECTORIES, &format!("{directory}\n")])
}

fn describe(host: Option<String>, session: &[Facts]) -> Layout {
    let recipe = |pane: &Facts| {
        let Facts { name, command, launcher, .. } = pane.clone();
        Recipe { name, cwd: directory_to_save(pane).cloned(), command, launcher }
    };
    let window = |panes: &[Facts]| Window {
        name: panes[0].window_name.clone(),
        geometry: panes[0].window_layout.clone(),
        panes: panes.iter().map(recipe).collect(),
    };
    let name = session.first().map(|pane| pane.session_name.clone()).unwrap_or_default();
    Layout { host, session: name, windows: windows(session).map(window).collect() }
}

fn recipes(layout: &Layout) -> impl Iterator<Item = &Recipe> {
    layout.windows.iter().flat_map(|window| &window.panes)
}

fn has_shape(session: &[Facts], layout: &Layout) -> bool {
    windows(session).map(<[Facts]>::len).eq(layout.windows.iter().map(|window| window.panes.len()))
}

async fn apply(bench: &Bench, call: &Call, layout: &Layout) -> Result<Value> {
    let given = match call.args.word("session_id")? {
        Some(_) => Some(bench.terminal(call).await?),
        None => None,
    };
    let host = match &given {
        Some(terminal) => &terminal.host,
        None => bench.hosts.named(call.args.word("host")?.as_deref().or(layout.host.as_deref()))?,
    };
    let _creating = host.creating.lock().await;
    let open = match &given {
        Some(terminal) => Some(terminal.group("session").await?),
        None => still_open(host, layout).await?,
    };
    let terminals = match &open {
        Some(session) if has_shape(session, layout) => restore_order(host, session, layout).await?,
        Some(_) => {
            let problem =
                "is in a session with other numbers of windows and panes. Leave it out to open the layout anew.";
            return Err(Error::argument("session_id", problem));
        }
        None => build(bench, call, host, layout).await?,
    };
    let (mut commands, mut first) = (Vec::new(), 0);
    for window in &layout.windows {
        commands.push(terminals[first].command("select-layout", &["--", &window.geometry]));
        commands.extend(window.name.iter().flat_map(|name| terminals[first].rename("window", name)));
        first += window.panes.len();
    }
    host.run(commands).await?;
    let mut result = adopt(bench, call, &terminals[0], open.is_none()).await?;
    result["session_ids"] = terminals.iter().map(Terminal::id).collect();
    result["ok"] = true.into();
    Ok(result)
}

/// The pane of `session` for each of the layout's, if all of them are there.
fn counterparts<'a>(session: &'a [Facts], layout: &Layout) -> Option<Vec<&'a Facts>> {
    let is_same = |pane: &Facts, recipe: &Recipe| {
        let is_its_directory = |cwd| directory_to_save(pane) == Some(cwd) || pane.saved_directories.contains(cwd);
        !pane.hidden
            && (&pane.name, &pane.command, &pane.launcher) == (&recipe.name, &recipe.command, &recipe.launcher)
            && recipe.cwd.as_ref().is_none_or(is_its_directory)
    };
    let mut left = Vec::from_iter(session);
    recipes(layout).map(|recipe| Some(left.remove(left.iter().position(|pane| is_same(pane, recipe))?))).collect()
}

/// Swaps the layout's own panes back to their places. Any others keep their order.
async fn restore_order(host: &Arc<Host>, session: &[Facts], layout: &Layout) -> Result<Vec<Terminal>> {
    let (mut order, mut swaps) = (Vec::from_iter(session.iter().map(|pane| &pane.pane)), Vec::new());
    for (place, wanted) in counterparts(session, layout).into_iter().flatten().enumerate() {
        if let Some(now) = order.iter().position(|pane| **pane == wanted.pane).filter(|now| *now != place) {
            swaps.push(words!["swap-pane", "-d", "-s", order[now], "-t", order[place]]);
            order.swap(now, place);
        }
    }
    host.run(swaps).await?;
    Ok(order.into_iter().map(|pane| Terminal::on(host, pane)).collect())
}

/// The session that a layout was saved from or has made, if it is unchanged but for its sizes and order.
async fn still_open(host: &Host, layout: &Layout) -> Result<Option<Vec<Facts>>> {
    let all = Facts::all(host).await?;
    let is_named = recipes(layout).any(|recipe| recipe.name.is_some());
    let found = all.chunk_by(|one, other| one.session == other.session).find(|session| {
        (is_named || session[0].session_name == layout.session)
            && has_shape(session, layout)
            && counterparts(session, layout).is_some()
    });
    let is_taken = |pane: &&Facts| !pane.hidden && pane.name.is_some() && recipes(layout).any(|r| r.name == pane.name);
    match (found, all.iter().find(is_taken)) {
        (None, Some(taken)) => Err(Error::Refused(format!(
            "Terminal {} already has a name that this layout uses. Close or rename it first.",
            host.tmux.public_id(&taken.pane)
        ))),
        _ => Ok(found.map(<[Facts]>::to_vec)),
    }
}

/// The file may be older than today's allow-list, so every pane is approved before any is made.
async fn build(bench: &Bench, call: &Call, host: &Arc<Host>, layout: &Layout) -> Result<Vec<Terminal>> {
    call.audit("terminals", json!(Vec::from_iter(recipes(layout))));
    let mut approved = Vec::new();
    for window in &layout.windows {
        for (index, recipe) in window.panes.iter().enumerate() {
            approved.push((index == 0, recipe.approve(&bench.policy, host, None).await?));
        }
    }
    let mut terminals = Vec::new();
    if let Err(error) = create_all(host, &approved, &mut terminals).await {
        let _ = host.run(terminals.iter().map(|terminal| terminal.command("kill-pane", &[])).collect()).await;
        return Err(error);
    }
    let notes = terminals.iter().zip(recipes(layout));
    host.run(notes.filter_map(|(terminal, recipe)| Some(note_directory(terminal, recipe.cwd.as_ref()?))).collect())
        .await?;
    // tmux refuses a session's name if it is taken, and its own choice will do.
    let _ = host.run(terminals[0].rename("session", &layout.session)).await;
    Ok(terminals)
}

async fn create_all(host: &Arc<Host>, approved: &[(bool, Approved<'_>)], terminals: &mut Vec<Terminal>) -> Result<()> {
    for (starts_window, recipe) in approved {
        let terminal = match terminals.last() {
            None => recipe.create(host, Place::Session).await?,
            Some(last) if *starts_window => recipe.create(host, Place::Window(&last.facts().await?.session)).await?,
            Some(last) => {
                // Halving the last pane each time would soon leave no room.
                host.run(vec![last.command("select-layout", &["tiled"])]).await?;
                recipe.create(host, Place::Right(last)).await?
            }
        };
        terminals.push(terminal);
    }
    Ok(())
}
