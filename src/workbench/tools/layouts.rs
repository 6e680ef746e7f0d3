//! Saving a session's terminals under a name, and bringing them back.

use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_with::skip_serializing_none;

use super::open::Opened;
use super::{Bench, NAME_CHARACTERS, TerminalId, on, one_line, required};
use crate::error::{Error, Result};
use crate::operations::Observer;
use crate::tools::Tool;
use crate::workbench::creation::{Approved, Place, Recipe};
use crate::workbench::host::Host;
use crate::workbench::keyword;
use crate::workbench::layout_file::{Layout, LayoutFile, Window};
use crate::workbench::terminal::{Extent, Facts, SAVED_DIRECTORIES, Terminal, await_new_sizes};

/// How long `apply` may take, since each pane needs several round trips to its host.
const BUILDING_TIME: Duration = Duration::from_secs(45);

#[derive(Deserialize, JsonSchema)]
struct LayoutsRequest {
    action: Action,
    /// The layout, for save and apply
    #[schemars(length(max = NAME_CHARACTERS))]
    name: Option<String>,
    /// A pane of the session to save or to rearrange
    #[serde(default)]
    session_id: TerminalId,
    /// For apply; by default the one that the layout was saved from
    host: Option<String>,
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Action {
    Save,
    Apply,
    List,
}

#[skip_serializing_none]
#[derive(Default, Serialize, JsonSchema)]
struct LayoutsReport {
    ok: Option<bool>,
    layouts: Option<Vec<Summary>>,
    session_id: Option<String>,
    session_ids: Option<Vec<String>>,
    /// False if open terminals were rearranged
    created: Option<bool>,
    attach: Option<String>,
    attach_iterm2: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Summary {
    name: String,
    host: String,
    windows: usize,
    panes: usize,
}

pub fn tool(bench: &Arc<Bench>) -> Tool {
    let description = "Save a session's windows, panes, directories and start commands under a name, list what is \
                       saved, or apply one. Use it to bring a set-up back: apply opens the terminals, or restores their \
                       sizes if they are still open. Saving replaces a layout of the same name.";
    Tool::new("layouts", super::RUNS, description, on(bench, Bench::layouts)).lasting(BUILDING_TIME)
}

impl Bench {
    async fn layouts(self: Arc<Self>, observer: Observer, request: LayoutsRequest) -> Result<LayoutsReport> {
        observer.audit("action", keyword(request.action));
        let file = LayoutFile::locate()?;
        let name = || required("name", one_line("name", request.name.clone())?);
        match request.action {
            Action::List => {
                let layouts = Some(file.read()?.into_iter().map(summary).collect());
                Ok(LayoutsReport { layouts, ..LayoutsReport::default() })
            }
            Action::Save => {
                let (name, terminal) = (name()?, self.terminal(&observer, &request.session_id).await?);
                save(&self, &file, name, &terminal).await?;
                Ok(LayoutsReport { ok: Some(true), session_id: Some(terminal.id()), ..LayoutsReport::default() })
            }
            Action::Apply => {
                let missing = || Error::argument("name", "not found. Use action=list for the saved layouts.");
                let layout = file.read()?.remove(&name()?).ok_or_else(missing)?;
                apply(&self, &observer, &request, &layout).await
            }
        }
    }
}

fn summary((name, layout): (String, Layout)) -> Summary {
    let (windows, panes) = (layout.windows.len(), recipes(&layout).count());
    Summary { name, host: layout.host.unwrap_or_else(|| "local".into()), windows, panes }
}

async fn save(bench: &Bench, file: &LayoutFile, name: String, terminal: &Terminal) -> Result<()> {
    let is_default_host = Arc::ptr_eq(&terminal.host, bench.hosts.named(None)?);
    let host = (!is_default_host).then(|| terminal.host.tmux.alias().to_owned());
    let session = terminal.group(Extent::Session).await?;
    file.save(name, describe(host, &session)).await?;
    let unnoted = session.iter().filter_map(|pane| {
        let directory = directory_to_save(pane).filter(|directory| !pane.saved_directories.contains(directory))?;
        Some(note_directory(&Terminal::on(&terminal.host, &pane.pane), directory))
    });
    terminal.host.run(unnoted.collect()).await.map(drop)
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

async fn apply(bench: &Bench, observer: &Observer, request: &LayoutsRequest, layout: &Layout) -> Result<LayoutsReport> {
    let given = match request.session_id.0 {
        Some(_) => Some(bench.terminal(observer, &request.session_id).await?),
        None => None,
    };
    let host = match &given {
        Some(terminal) => &terminal.host,
        None => bench.hosts.named(request.host.as_deref().or(layout.host.as_deref()))?,
    };
    let creating = host.lock_for_creating().await?;
    let open = match &given {
        Some(terminal) => Some(terminal.group(Extent::Session).await?),
        None => still_open(host, layout).await?,
    };
    let terminals = match &open {
        Some(session) if has_shape(session, layout) => restore_order(host, session, layout).await?,
        Some(_) => {
            let problem =
                "is in a session with other numbers of windows and panes. Leave it out to open the layout anew.";
            return Err(Error::argument("session_id", problem));
        }
        None => build(bench, observer, host, layout).await?,
    };
    let (mut commands, mut first) = (Vec::new(), 0);
    for window in &layout.windows {
        commands.push(terminals[first].command("select-layout", &["--", &window.geometry]));
        commands.extend(window.name.iter().flat_map(|name| terminals[first].rename(Extent::Window, name)));
        first += window.panes.len();
    }
    host.run(commands).await?;
    drop(creating);
    let is_applied = |pane: &&Facts| terminals.iter().any(|terminal| terminal.pane == pane.pane);
    Facts::all(host).await?.iter().filter(is_applied).for_each(|pane| host.project.adopt(pane));
    await_new_sizes().await;
    let Opened { session_id, attach, attach_iterm2, .. } = bench.adopt(observer, &terminals[0]).await?;
    Ok(LayoutsReport {
        ok: Some(true),
        layouts: None,
        session_id: Some(session_id),
        session_ids: Some(terminals.iter().map(Terminal::id).collect()),
        created: Some(open.is_none()),
        attach: Some(attach),
        attach_iterm2: Some(attach_iterm2),
    })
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
    let taken = recipes(layout).filter_map(|recipe| host.project.named(&all, recipe.name.as_ref()?).pop()).next();
    match (found, taken) {
        (None, Some(taken)) => Err(Error::Refused(format!(
            "Terminal {} already has a name that this layout uses. Close or rename it first.",
            host.tmux.public_id(&taken.pane)
        ))),
        _ => Ok(found.map(<[Facts]>::to_vec)),
    }
}

/// Opens a layout's terminals. All are approved before any is made, since the file may be older than the allow-list.
async fn build(bench: &Bench, observer: &Observer, host: &Arc<Host>, layout: &Layout) -> Result<Vec<Terminal>> {
    observer.audit("terminals", json!(Vec::from_iter(recipes(layout))));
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
    let _ = host.run(terminals[0].rename(Extent::Session, &layout.session)).await;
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
