//! Moving, sizing and naming terminals.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::de::IntoDeserializer;
use serde::{Deserialize, Deserializer, Serialize};

use super::{Bench, Done, NAME_CHARACTERS, PATH_CHARACTERS, TerminalId, on, one_line, required};
use crate::error::{Error, Result};
use crate::operations::Observer;
use crate::tools::Tool;
use crate::workbench::keyword;
use crate::workbench::terminal::{Extent, Facts, Terminal, await_new_sizes};

const MOST_CELLS: u32 = 1000;

#[derive(Deserialize, JsonSchema)]
pub struct ArrangeRequest {
    #[serde(deserialize_with = "any_spelling")]
    action: Action,
    #[serde(default)]
    session_id: TerminalId,
    /// For rename
    #[schemars(length(max = NAME_CHARACTERS))]
    name: Option<String>,
    /// For rename and resize; default pane
    #[serde(default)]
    scope: Extent,
    /// For resize, in columns
    #[schemars(range(min = 2, max = MOST_CELLS))]
    width: Option<u32>,
    /// For resize, in rows
    #[schemars(range(min = 2, max = MOST_CELLS))]
    height: Option<u32>,
    /// The other pane, for swap, join and move
    target: Option<String>,
    /// For join; default right
    place: Option<Side>,
    /// For layout
    layout: Option<Preset>,
    /// For zoom and synchronize; default true
    enabled: Option<bool>,
    /// For detach: a client's tty; by default all of the session's
    #[schemars(length(max = PATH_CHARACTERS))]
    client: Option<String>,
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Action {
    Select,
    Rename,
    Resize,
    Zoom,
    Swap,
    Join,
    Break,
    Move,
    Layout,
    Synchronize,
    Detach,
}

#[derive(PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Side {
    Right,
    Below,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Preset {
    EvenHorizontal,
    EvenVertical,
    MainHorizontal,
    MainVertical,
    Tiled,
}

pub fn tool(bench: &Arc<Bench>) -> Tool {
    let description = "Arrange your terminals. Use it to select a pane (which makes it the default), rename, resize or \
                       zoom it, swap it with target, join it to target's window, break it out, move its window to \
                       target's session, apply a preset layout, synchronize input across its window, or detach clients.";
    Tool::new("arrange", super::ARRANGES, description, on(bench, Bench::arrange))
}

fn any_spelling<'de, D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Action, D::Error> {
    Action::deserialize(usual_spelling(&String::deserialize(deserializer)?).into_deserializer())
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

impl Bench {
    async fn arrange(self: Arc<Self>, observer: Observer, request: ArrangeRequest) -> Result<Done> {
        let ArrangeRequest { action, scope, .. } = request;
        observer.audit("action", keyword(action));
        let (name, enabled) = (one_line("name", request.name)?, request.enabled.unwrap_or(true));
        // Other tools take these two for `session_id`. If they were ignored, the default terminal would be arranged.
        let unused =
            |key| Error::argument(key, format!("is not used by {}. Give the pane as session_id.", keyword(action)));
        if name.is_some() && !matches!(action, Action::Rename | Action::Layout) {
            return Err(unused("name"));
        }
        if request.target.is_some() && !matches!(action, Action::Swap | Action::Join | Action::Move) {
            return Err(unused("target"));
        }
        let terminal = self.terminal(&observer, &request.session_id).await?;
        let reach = match action {
            Action::Move | Action::Layout => Extent::Window,
            Action::Synchronize if enabled => Extent::Window,
            Action::Rename | Action::Resize => scope,
            _ => Extent::Pane,
        };
        if reach != Extent::Pane {
            terminal.group(reach).await?;
        }
        let target = async || {
            let target = self.resolve(&observer, Some(required("target", request.target.as_deref())?)).await?;
            let elsewhere = || Error::argument("target", "is on another host. Choose a pane on the same one.");
            Arc::ptr_eq(&target.host, &terminal.host).then_some(target).ok_or_else(elsewhere)
        };
        let pane = &terminal.pane;
        let commands = match action {
            Action::Select => {
                terminal.host.project.adopt(&terminal.facts().await?);
                self.last_opened.set(&observer.gate().resolve(Some(&terminal.id())).await?).await?;
                vec![terminal.command("select-window", &[]), terminal.command("select-pane", &[])]
            }
            Action::Rename => rename(&terminal, scope, required("name", name)?).await?,
            Action::Resize => vec![resize(&terminal, scope, request.width, request.height).await?],
            Action::Zoom => {
                // tmux can only toggle, and another pane may be the one that is zoomed.
                let is_zoomed = terminal.expand("#{window_zoomed_flag}").await? == "1";
                vec![terminal.command("resize-pane", &["-Z"]); usize::from(is_zoomed) + usize::from(enabled)]
            }
            Action::Swap => vec![target().await?.command("swap-pane", &["-d", "-s", pane])],
            Action::Join => {
                let side = if request.place == Some(Side::Below) { "-v" } else { "-h" };
                vec![target().await?.command("join-pane", &["-d", side, "-s", pane])]
            }
            Action::Move => vec![words!["move-window", "-d", "-s", pane, "-t", next_window(&target().await?).await?]],
            Action::Break => vec![words!["break-pane", "-d", "-s", pane, "-t", next_window(&terminal).await?]],
            Action::Layout => vec![terminal.command("select-layout", &[&keyword(preset(request.layout, name)?)])],
            Action::Synchronize => {
                vec![terminal.command("set-option", &["-w", "synchronize-panes", if enabled { "on" } else { "off" }])]
            }
            Action::Detach => detach(&terminal, one_line("client", request.client)?).await?,
        };
        terminal.host.run(commands).await.map_err(|error| match error {
            Error::Declined { answer, .. } => Error::Refused(format!(
                "tmux would not {}: it answered \"{answer}\". Check the panes with list_sessions.",
                keyword(action)
            )),
            other => other,
        })?;
        if !matches!(action, Action::Rename | Action::Synchronize) {
            await_new_sizes().await;
        }
        Ok(Done::on(&terminal))
    }
}

/// The preset in `layout`, or else in `name`, where callers also put it.
fn preset(layout: Option<Preset>, name: Option<String>) -> Result<Preset> {
    let (None, Some(name)) = (&layout, name) else { return required("layout", layout) };
    serde_json::from_value(name.trim().to_lowercase().into()).map_err(|_| {
        Error::argument("name", "must be one of even-horizontal, even-vertical, main-horizontal, main-vertical, tiled.")
    })
}

/// The first free place for a window in a pane's session.
async fn next_window(terminal: &Terminal) -> Result<String> {
    Ok(format!("{}:", terminal.facts().await?.session))
}

async fn rename(terminal: &Terminal, scope: Extent, name: String) -> Result<Vec<Vec<String>>> {
    let all = Facts::all(&terminal.host).await?;
    if scope == Extent::Pane && terminal.host.project.named(&all, &name).iter().any(|it| it.pane != terminal.pane) {
        return Err(Error::argument("name", "is that of another terminal. Choose a different one."));
    }
    Ok(terminal.rename(scope, &name))
}

async fn resize(terminal: &Terminal, scope: Extent, width: Option<u32>, height: Option<u32>) -> Result<Vec<String>> {
    let given = [("-x", width), ("-y", height)].into_iter().filter_map(|(flag, cells)| Some(words![flag, cells?]));
    let size = Vec::from_iter(given.flatten());
    if size.is_empty() {
        return Err(Error::argument("width", "or height is required."));
    }
    // A pane that is alone has the size of its window.
    let is_alone = terminal.expand("#{window_panes}").await? == "1";
    let command = if scope == Extent::Pane && !is_alone { "resize-pane" } else { "resize-window" };
    Ok([terminal.command(command, &[]), size].concat())
}

async fn detach(terminal: &Terminal, client: Option<String>) -> Result<Vec<Vec<String>>> {
    let session = terminal.facts().await?.session;
    let mut clients = terminal.host.values(words!["list-clients", "-t", session, "-F"], "#{client_name}").await?;
    if let Some(client) = client {
        if !clients.contains(&client) {
            return Err(Error::argument("client", format!("is not attached to this session. Attached: {clients:?}.")));
        }
        clients = vec![client];
    }
    Ok(clients.iter().map(|client| words!["detach-client", "-t", client]).collect())
}
