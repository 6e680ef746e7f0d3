//! Our terminals as a back end of the gate: tmux's own, less our bookkeeping and plus what we know of commands.

use std::collections::HashMap;
use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value;

use super::host::{Host, or_empty};
use super::markers;
use super::terminal::{Facts, Terminal};
use crate::backend::{Backend, Traits, Watch};
use crate::error::{Error, Result};
use crate::model::{Command, CommandState, Depth, Label, Layout, Marks, Pane, Point, Profile, Selection};
use crate::text::{Capture, Reading};
use crate::tmux::record::record;

record! {
    struct Named {
        pane: "#{pane_id}",
        name: "#{@workbench_name}",
    }
}

pub struct OwnTerminals(pub Arc<Host>);

/// Our server runs only while it has terminals.
fn existing<T>(id: &str, outcome: Result<T>) -> Result<T> {
    or_empty(outcome.map(Some))?.ok_or_else(|| Error::NotFound(id.into()))
}

/// Some shells put the line that was typed in the title.
fn hide_trigger(pane: &mut Pane) {
    if pane.name.contains(markers::PREFIX) {
        pane.name = pane.job.clone().unwrap_or_default();
    }
}

/// The command that `run_in_terminal` began, or else the program that the terminal was opened with.
fn own_command(facts: &Facts) -> Option<Command> {
    let state = match facts.status {
        Some(status) => CommandState::Finished(Some(status)),
        None if facts.dead => CommandState::Finished(facts.dead_status),
        None => CommandState::Running,
    };
    let Some((id, mark)) = facts.run.as_ref().zip(facts.mark.as_ref()) else {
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

    async fn version(&self) -> Result<String> {
        self.0.tmux.version().await
    }

    async fn layout(&self, depth: Depth) -> Result<Layout> {
        let names = self.0.records::<Named>(words!["list-panes", "-a", "-F"]);
        let (layout, names) = tokio::join!(self.0.tmux.layout(depth), names);
        let mut layout = or_empty(layout)?;
        let named = or_empty(names)?.into_iter().filter(|named| !named.name.is_empty());
        let mut names: HashMap<_, _> = named.map(|Named { pane, name }| (self.0.tmux.public_id(&pane), name)).collect();
        for pane in &mut layout.panes {
            hide_trigger(pane);
            pane.own_name = names.remove(&pane.id);
        }
        Ok(layout)
    }

    async fn pane(&self, id: &str) -> Result<Pane> {
        let mut pane = existing(id, self.0.tmux.pane(id).await)?;
        hide_trigger(&mut pane);
        Ok(pane)
    }

    async fn capture(&self, id: &str, reading: Reading) -> Result<Capture> {
        let mut capture = existing(id, self.0.tmux.capture(id, reading).await)?;
        markers::hide(&mut capture.rows, &existing(id, self.0.pane_client().await)?.triggers());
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
        if let Some(command) = own_command(&facts) {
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
