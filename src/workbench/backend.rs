//! Our terminals as a back end of the gate: tmux's own, less our bookkeeping and plus what we know of commands.

use std::cell::Cell;
use std::collections::HashMap;
use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value;

use super::host::{Host, or_empty};
use super::markers::{self, Marker};
use super::project::Project;
use super::terminal::{Facts, Terminal};
use crate::error::{Error, Result};
use crate::model::{Command, CommandState, Depth, Label, Layout, Marks, Pane, Point, Profile, Selection};
use crate::terminal::{Backend, Traits, Watch};
use crate::text::{Capture, Reading, Snapshot};

pub struct OwnTerminals(pub Arc<Host>);

tokio::task_local! {
    /// The markers of the last capture within `with_markers`.
    static LAST_MARKERS: Cell<Vec<Marker>>;
}

/// A snapshot, and the markers that were taken out of its very rows. The gate never sees them, since a marker could be
/// masked with a secret, or hide one.
pub async fn with_markers(read: impl Future<Output = Result<Snapshot>>) -> Result<(Snapshot, Vec<Marker>)> {
    LAST_MARKERS.scope(Cell::default(), async { Ok((read.await?, LAST_MARKERS.with(Cell::take))) }).await
}

/// Reports a pane as not found if our server is not running, as it is only while it has terminals.
fn existing<T>(id: &str, outcome: Result<T>) -> Result<T> {
    or_empty(outcome.map(Some))?.ok_or_else(|| Error::NotFound(id.into()))
}

/// Replaces a title that holds our trigger, since some shells put the line that was typed there.
fn hide_trigger(pane: &mut Pane) {
    if pane.title.contains(markers::PREFIX) {
        pane.title = pane.job.clone().unwrap_or_default();
    }
}

/// Names a dead pane's job for its program. tmux names it for the start command, which is the supervisor.
fn hide_supervisor(pane: &mut Pane, facts: &Facts) {
    if let Some(program) = facts.program.as_ref().filter(|_| pane.is_dead) {
        (pane.job, pane.job_aliases) = (Some(program.clone()), Vec::new());
    }
}

/// Gives a pane the name that it was opened under. Another project's gets its directory added, so that the bare name
/// does not select it.
fn give_name(pane: &mut Pane, facts: &Facts, project: &Project, all: &[Facts]) {
    pane.own_name.clone_from(&facts.name);
    let Some(name) = &facts.name else { return };
    if project.named(all, name).iter().all(|ours| ours.pane != facts.pane) {
        pane.own_name = Some(format!("{name} ({})", facts.opened_in.as_deref().unwrap_or(&pane.id)));
        if let Some(place) = pane.place.as_mut().filter(|place| place.tab_name == facts.name) {
            place.tab_name.clone_from(&pane.own_name);
        }
    }
}

/// The command that `run_in_terminal` began, or else the program that the terminal was opened with.
fn own_command(facts: &Facts) -> Option<Command> {
    let state = match facts.status {
        _ if facts.dead => CommandState::Finished(facts.dead_status),
        Some(status) => CommandState::Finished(Some(status)),
        None => CommandState::Running,
    };
    // A shell that has died after its last command is no longer described by that command.
    let run = facts.run.as_ref().filter(|_| !facts.dead || facts.is_running_a_command());
    let Some((id, mark)) = run.zip(facts.mark.as_ref()) else {
        let is_program = facts.has_program() && (facts.run.is_none() || facts.dead);
        // Once it has been typed at, its older output answers nothing, so a wait starts at the screen.
        let output = facts.mark.is_none().then_some(Point { row: facts.history_size, col: 0 });
        return is_program.then(|| Command {
            id: facts.process.clone(),
            state,
            output,
            is_pane_program: true,
            ..Command::default()
        });
    };
    let [history, row, width, label] = Vec::from_iter(mark.splitn(4, ',')).try_into().ok()?;
    Some(Command {
        id: id.clone(),
        text: Some(label.into()),
        state,
        output: Some(Point { row: history.parse::<u64>().ok()? + row.parse::<u64>().ok()?, col: 0 }),
        noted_at_width: width.parse().ok(),
        ..Command::default()
    })
}

#[async_trait]
impl Backend for OwnTerminals {
    fn traits(&self) -> Traits {
        self.0.tmux.traits()
    }

    fn name(&self) -> String {
        self.0.tmux.name()
    }

    fn is_local(&self) -> bool {
        self.0.is_local()
    }

    fn claim(&self, text: &str) -> Option<String> {
        self.0.tmux.claim(text)
    }

    fn inherited_pane(&self) -> Option<String> {
        None
    }

    fn forget_text(&self, id: &str) {
        self.0.tmux.forget_text(id);
    }

    async fn version(&self) -> Result<String> {
        self.0.tmux.version().await
    }

    async fn layout(&self, depth: Depth) -> Result<Layout> {
        let (layout, all) = tokio::join!(self.0.tmux.layout(depth), Facts::all(&self.0));
        let (mut layout, all) = (or_empty(layout)?, all?);
        let by_id = HashMap::<_, _>::from_iter(all.iter().map(|facts| (self.0.tmux.public_id(&facts.pane), facts)));
        for pane in &mut layout.panes {
            hide_trigger(pane);
            if let Some(facts) = by_id.get(&pane.id) {
                give_name(pane, facts, &self.0.project, &all);
                hide_supervisor(pane, facts);
            }
        }
        Ok(layout)
    }

    async fn pane(&self, id: &str) -> Result<Pane> {
        let mut pane = existing(id, self.0.tmux.pane(id).await)?;
        hide_trigger(&mut pane);
        if pane.is_dead
            && let Some(facts) = Terminal::on(&self.0, id).facts_even_if_hidden().await?
        {
            hide_supervisor(&mut pane, &facts);
        }
        Ok(pane)
    }

    async fn capture(&self, id: &str, reading: Reading) -> Result<Capture> {
        let mut capture = existing(id, self.0.tmux.capture(id, reading).await)?;
        let triggers = existing(id, self.0.pane_client().await)?.triggers();
        let hidden = markers::hide(&mut capture.rows, capture.first_row, &triggers);
        let _ = LAST_MARKERS.try_with(|last| last.set(hidden));
        Ok(capture)
    }

    async fn selection(&self, id: &str) -> Result<Selection> {
        self.0.tmux.selection(id).await
    }

    async fn variable(&self, id: &str, name: &str) -> Result<Value> {
        self.0.tmux.variable(id, name).await
    }

    async fn marks(&self, id: &str, count: usize) -> Result<Option<Marks>> {
        let facts = Terminal::on(&self.0, id).facts().await?;
        if let Some(mut command) = own_command(&facts) {
            if facts.dead && facts.dead_status.is_none() {
                let marks = existing(id, self.0.tmux.marks(id, 1).await)?;
                command.signal = marks.and_then(|marks| marks.commands.first()?.signal);
            }
            return Ok(Some(Marks { commands: vec![command], prompt: None }));
        }
        // The observer's shell hook knows of commands that were sent as keys. It notes our triggers too.
        let is_trigger = |command: &Command| command.text.as_ref().is_some_and(|text| text.contains(markers::PREFIX));
        let marks = existing(id, self.0.tmux.marks(id, count.min(1)).await)?;
        Ok(marks.filter(|marks| !marks.commands.iter().any(is_trigger)))
    }

    async fn profiles(&self) -> Result<Vec<Profile>> {
        self.0.tmux.profiles().await
    }

    async fn label(&self, id: &str, label: Label<'_>) -> Result<Option<String>> {
        self.0.tmux.label(id, label).await
    }

    async fn watch(&self, id: Option<&str>) -> Result<Box<dyn Watch>> {
        self.0.tmux.watch(id).await
    }
}
