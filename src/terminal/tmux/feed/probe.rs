//! One look at the watched panes and the layout: the commands for it, and what their output says.

use std::collections::HashMap;
use std::time::Duration;

use xxhash_rust::xxh3::xxh3_64;

use super::tracker::Sample;
use crate::terminal::tmux::batch::{Batch, Reply};
use crate::terminal::tmux::command::{Command, Form, PaneNumber};
use crate::terminal::tmux::layout::CURRENT_PANE;
use crate::terminal::tmux::record::{Clock, Record, record};

/// Asking about one pane by name costs tmux about as much as listing this many.
const LISTED_PER_NAMED: usize = 3;
/// Up to this many panes are asked about by name, however few others the server has.
const ALWAYS_NAMED: usize = 8;

record! {
    struct Vitals {
        id: "#{pane_id}",
        /// Empty before 3.8.
        output_generation: "#{pane_output_generation}",
        window_activity: "#{window_activity}",
        history_size: "#{history_size}",
        history_limit: "#{history_limit}",
        /// Empty before 3.8.
        history_added: "#{history_added}",
        /// All else that a watcher cares about. The hook records commands in `@mcp_commands`, and whoever
        /// records them elsewhere changes `@mcp_revision`.
        facts: "#{pid} #{pane_pid} #{pane_dead} #{pane_dead_status} #{pane_dead_signal} #{pane_width} #{pane_height} \
                #{cursor_x} #{cursor_y} #{alternate_on} #{pane_title} #{pane_current_command} #{pane_current_path} \
                #{@mcp_hidden} #{@mcp_user_agent_status} #{n:@mcp_commands} #{@mcp_revision}",
    }
}

record! {
    struct Viewer {
        activity: "#{client_activity}",
        view: "#{client_tty} #{client_control_mode} #{pane_id}",
    }
}

/// What a listing shows of a pane, and what decides whether it is in scope.
const PLACE: &str = "#{pid} #{session_id} #{window_id} #{window_index} #{window_active} #{pane_id} #{pane_active} \
                     #{pane_width} #{pane_height} #{pane_dead} #{@mcp_hidden} #{session_name} #{window_name} \
                     #{pane_title} #{pane_current_command} #{pane_current_path}";
const LAYOUT: [Command; 3] = [Command::ListPanes(&[PLACE]), Command::ListClients(Viewer::FORMATS), CURRENT_PANE];

#[derive(Clone, Copy)]
pub struct Target {
    pub pane: PaneNumber,
    pub with_screen: bool,
}

pub struct Probe {
    pause: Duration,
    targets: Vec<Target>,
    with_layout: bool,
    /// Whether it lists every pane, rather than ask about each target.
    lists_all: bool,
}

pub struct Findings {
    /// `None` for a pane that does not exist.
    pub panes: Vec<(PaneNumber, Option<Sample>)>,
    /// The layout's fingerprint, if it was probed.
    pub layout: Option<u64>,
    /// How many panes the server has, if all were listed.
    pub pane_count: Option<usize>,
}

impl Probe {
    /// A probe that starts after `pause`, on a server with about `pane_count` panes.
    pub fn new(pause: Duration, targets: Vec<Target>, with_layout: bool, pane_count: usize) -> Self {
        let lists_all = targets.len() > ALWAYS_NAMED && targets.len() * LISTED_PER_NAMED >= pane_count;
        Self { pause, targets, with_layout, lists_all }
    }

    /// The clock comes first, so that later output has no earlier time. Screens come last, since capturing a pane that
    /// has closed drops the rest of the batch.
    pub fn batch(&self) -> Batch {
        let named = self.targets.iter().filter(|_| !self.lists_all);
        let screens = self.targets.iter().filter(|target| target.with_screen).map(|target| Command::Capture {
            pane: target.pane,
            start: Some(0),
            end: None,
            form: Form { styled: true, joined: true, ..Form::default() },
        });
        let commands = [Command::PrintGlobal(Clock::FORMATS)]
            .into_iter()
            .chain(self.lists_all.then_some(Command::ListPanes(Vitals::FORMATS)))
            .chain(named.map(|target| Command::Print(target.pane, Vitals::FORMATS)))
            .chain(LAYOUT.into_iter().filter(|_| self.with_layout))
            .chain(screens);
        Batch::new(commands).after(self.pause)
    }

    /// `None` if the reply is malformed.
    pub fn read(&self, reply: &Reply) -> Option<Findings> {
        let clock = Clock::read(reply, 0)?;
        let layout_at = 1 + if self.lists_all { 1 } else { self.targets.len() };
        let mut vitals = HashMap::new();
        for index in 1..layout_at {
            let records = reply.all::<Vitals>(index)?.into_iter();
            vitals.extend(records.filter_map(|record| Some((PaneNumber::parse(&record.id)?, record))));
        }
        let mut screens = layout_at + if self.with_layout { LAYOUT.len() } else { 0 }..;
        let panes = self.targets.iter().map(|target| {
            let section = target.with_screen.then(|| screens.next()).flatten().filter(|index| reply.has_run(*index));
            let screen = section.map(|index| xxh3_64(reply.output(index).as_bytes()));
            (target.pane, vitals.get(&target.pane).map(|vitals| sample(vitals, clock, screen)))
        });
        Some(Findings {
            panes: panes.collect(),
            layout: if self.with_layout { Some(layout_fingerprint(reply, layout_at)?) } else { None },
            pane_count: self.lists_all.then_some(vitals.len()),
        })
    }

    /// What it finds when the server is not running.
    pub fn without_server(&self) -> Findings {
        Findings {
            panes: self.targets.iter().map(|target| (target.pane, None)).collect(),
            layout: self.with_layout.then(|| xxh3_64(b"")),
            pane_count: Some(0),
        }
    }
}

fn sample(vitals: &Vitals, clock: u64, screen: Option<u64>) -> Sample {
    Sample {
        clock,
        facts: xxh3_64(vitals.facts.as_bytes()),
        screen,
        output_generation: vitals.output_generation.parse().ok(),
        window_activity: vitals.window_activity.parse().unwrap_or(clock),
        history_size: vitals.history_size.parse().unwrap_or(0),
        history_limit: vitals.history_limit.parse().unwrap_or(0),
        history_added: vitals.history_added.parse().ok(),
    }
}

/// Reads the output of `LAYOUT`, which starts at `index`.
fn layout_fingerprint(reply: &Reply, index: usize) -> Option<u64> {
    let mut viewers = reply.all::<Viewer>(index + 1)?;
    // The focus is with the client that was used last, so their order counts and their times do not.
    viewers.sort_by_key(|viewer| std::cmp::Reverse(viewer.activity.parse::<u64>().unwrap_or(0)));
    let places = reply.records::<1>(index)?.into_iter().chain(reply.records(index + 2)?).flatten();
    let lines = Vec::from_iter(places.chain(viewers.into_iter().map(|viewer| viewer.view)));
    Some(xxh3_64(lines.join("\n").as_bytes()))
}
