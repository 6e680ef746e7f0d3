//! Moving, sizing and naming terminals.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{Bench, NAME_CHARACTERS, OK, PANE, PATH_CHARACTERS, SCOPES, SESSION_ID, line, on};
use crate::error::{Error, Result};
use crate::toolbox::Tool;
use crate::toolbox::args::Call;
use crate::toolbox::args::require;
use crate::toolbox::schema::Type::{Boolean, Choice, Integer, Text};
use crate::toolbox::schema::{Field, optional, required};
use crate::workbench::terminal::{Facts, Terminal};

const ACTIONS: &[&str] =
    &["select", "rename", "resize", "zoom", "swap", "join", "break", "move", "layout", "synchronize", "detach"];
const PRESETS: &[&str] = &["even-horizontal", "even-vertical", "main-horizontal", "main-vertical", "tiled"];
const SIDES: &[&str] = &["right", "below"];
const MOST_CELLS: usize = 1000;

const FIELDS: (&[Field], &[Field]) = (
    &[
        required("action", Choice(ACTIONS), "What to do"),
        SESSION_ID,
        optional("name", Text, "For rename"),
        optional("scope", Choice(SCOPES), "For rename and resize; default pane"),
        optional("width", Integer, "For resize, in columns"),
        optional("height", Integer, "For resize, in rows"),
        optional("target", Text, "The other pane, for swap, join and move"),
        optional("place", Choice(SIDES), "For join; default right"),
        optional("layout", Choice(PRESETS), "For layout"),
        optional("enabled", Boolean, "For zoom and synchronize; default true"),
        optional("client", Text, "For detach: a client's tty; by default all of the session's"),
    ],
    &[OK, PANE],
);

pub fn tool(bench: &Arc<Bench>) -> Tool {
    let description = "Arrange your terminals. Use it to select a pane (which makes it the default), rename, resize or \
                       zoom it, swap it with target, join it to target's window, break it out, move its window to \
                       target's session, apply a preset layout, synchronize input across its window, or detach clients.";
    Tool::untyped("arrange", super::ARRANGES, description, FIELDS, on(bench, arrange))
}

/// Our name for an action that is spelled the British way, as tmux's command, or by a common synonym.
fn usual_spelling(action: &str) -> String {
    let action = action.to_lowercase();
    let is_meaningful = |word: &&str| !matches!(*word, "" | "pane" | "panes" | "input" | "client" | "clients");
    match Vec::from_iter(action.split(['-', '_', ' ']).filter(is_meaningful))[..] {
        ["sync" | "synchronise"] => "synchronize".into(),
        ["preset"] | ["preset" | "select", "layout"] => "layout".into(),
        ["focus"] | ["select", "window"] => "select".into(),
        ["move", "window"] => "move".into(),
        [word] => word.into(),
        _ => action.clone(),
    }
}

async fn arrange(bench: Arc<Bench>, mut call: Call) -> Result<Value> {
    if let Some(Value::String(action)) = call.args.0.get_mut("action") {
        *action = usual_spelling(action);
    }
    let args = &call.args;
    let action = require("action", args.choice("action", ACTIONS)?)?;
    call.audit("action", action);
    let terminal = bench.terminal(&call).await?;
    let scope = args.choice("scope", SCOPES)?.unwrap_or("pane");
    let enabled = args.0.get("enabled").is_none_or(Value::is_null) || args.flag("enabled")?;
    let reach = match action {
        "move" | "layout" => "window",
        "synchronize" if enabled => "window",
        "rename" | "resize" => scope,
        _ => "pane",
    };
    if reach != "pane" {
        terminal.group(reach).await?;
    }
    let commands = match action {
        "select" => {
            bench.last_opened.set(&call.pane().await?).await?;
            vec![terminal.command("select-window", &[]), terminal.command("select-pane", &[])]
        }
        "rename" => rename(&terminal, scope, require("name", line(args, "name", NAME_CHARACTERS)?)?).await?,
        "resize" => vec![resize(&call, &terminal, scope).await?],
        "zoom" => {
            let fields = ["#{window_zoomed_flag}"];
            let state = terminal.host.query(terminal.command("display-message", &["-p"]), fields).await?;
            // tmux can only toggle, and another pane may be the one that is zoomed.
            let is_zoomed = state == [["1"]];
            vec![terminal.command("resize-pane", &["-Z"]); usize::from(is_zoomed) + usize::from(enabled)]
        }
        "swap" | "join" | "move" => {
            let target = bench.resolve(&call, Some(&require("target", args.word("target")?)?)).await?;
            if !Arc::ptr_eq(&target.host, &terminal.host) {
                return Err(Error::argument("target", "is on another host. Choose a pane on the same one."));
            }
            let side = if args.choice("place", SIDES)? == Some("below") { "-v" } else { "-h" };
            vec![match action {
                "swap" => target.command("swap-pane", &["-d", "-s", &terminal.pane]),
                "join" => target.command("join-pane", &["-d", side, "-s", &terminal.pane]),
                _ => words!["move-window", "-d", "-s", terminal.pane, "-t", next_window(&target).await?],
            }]
        }
        "break" => vec![words!["break-pane", "-d", "-s", terminal.pane, "-t", next_window(&terminal).await?]],
        "layout" => {
            let argument =
                if args.word("layout")?.is_none() && args.word("name")?.is_some() { "name" } else { "layout" };
            vec![terminal.command("select-layout", &[require(argument, args.choice(argument, PRESETS)?)?])]
        }
        "synchronize" => {
            vec![terminal.command("set-option", &["-w", "synchronize-panes", if enabled { "on" } else { "off" }])]
        }
        _ => detach(&terminal, line(args, "client", PATH_CHARACTERS)?).await?,
    };
    terminal.host.run(commands).await.map_err(|error| match error {
        Error::Declined { answer, .. } => Error::Refused(format!(
            "tmux would not {action}: it answered \"{answer}\". Check the panes with list_sessions."
        )),
        other => other,
    })?;
    Ok(json!({"ok": true, "session_id": terminal.id()}))
}

/// The first free place for a window in a pane's session.
async fn next_window(terminal: &Terminal) -> Result<String> {
    Ok(format!("{}:", terminal.facts().await?.session))
}

async fn rename(terminal: &Terminal, scope: &str, name: String) -> Result<Vec<Vec<String>>> {
    let has_it = |other: &Facts| !other.hidden && other.pane != terminal.pane && other.name.as_ref() == Some(&name);
    if scope == "pane" && Facts::all(&terminal.host).await?.iter().any(has_it) {
        return Err(Error::argument("name", "is that of another terminal. Choose a different one."));
    }
    Ok(terminal.rename(scope, &name))
}

async fn resize(call: &Call, terminal: &Terminal, scope: &str) -> Result<Vec<String>> {
    let mut size = Vec::new();
    for (name, flag) in [("width", "-x"), ("height", "-y")] {
        size.extend(call.args.within(name, 2..=MOST_CELLS)?.into_iter().flat_map(|cells| words![flag, cells]));
    }
    if size.is_empty() {
        return Err(Error::argument("width", "or height is required."));
    }
    // A pane that is alone has the size of its window.
    let panes = terminal.host.query(terminal.command("display-message", &["-p"]), ["#{window_panes}"]).await?;
    let command = if scope == "pane" && panes != [["1"]] { "resize-pane" } else { "resize-window" };
    Ok([terminal.command(command, &[]), size].concat())
}

async fn detach(terminal: &Terminal, client: Option<String>) -> Result<Vec<Vec<String>>> {
    let session = terminal.facts().await?.session;
    let mut clients =
        terminal.host.query(words!["list-clients", "-t", session, "-F"], ["#{client_name}"]).await?.concat();
    if let Some(client) = client {
        if !clients.contains(&client) {
            return Err(Error::argument("client", format!("is not attached to this session. Attached: {clients:?}.")));
        }
        clients = vec![client];
    }
    Ok(clients.iter().map(|client| words!["detach-client", "-t", client]).collect())
}
