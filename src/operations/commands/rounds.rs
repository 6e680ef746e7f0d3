//! The newest round of the command that runs in a pane.

use std::time::Duration;

use super::problems::Problems;
use crate::analysis::commands::Located;
use crate::analysis::programs::CONTAINER_TOOLS;
use crate::analysis::rounds::{self, Health, MOST_LINES, Running};
use crate::model::{CommandState, Holder, Pane};
use crate::system::rule_file;
use crate::text::{Snapshot, budget};

/// How long a watcher may take to show that it has noticed an edit. Several poll once a second.
pub const NOTICE_TIME: Duration = Duration::from_millis(1600);
const EVIDENCE_BYTES: usize = 200;

/// As `analysis::rounds::Round`, which describes the flags, but placed in a snapshot.
#[derive(Clone)]
pub struct Round {
    pub health: Health,
    pub evidence: String,
    /// The id of the rule behind the evidence.
    pub rule: Option<String>,
    pub problems: Problems,
    /// Where in the snapshot it begins.
    pub first_line: usize,
    /// How many lines it has so far.
    pub lines: usize,
    /// The row of its evidence, or else of its start. It tells one round from the next that says the same.
    pub row: u64,
    pub has_ended: bool,
    pub is_announced: bool,
    pub watches: bool,
    pub keeps_running: bool,
    /// It may begin above the lines that were read, and the pane has more.
    pub is_cut: bool,
}

impl Round {
    /// `command` is the pane's newest. Where none is known, all the text is taken for the foreground program's.
    pub fn of(
        pane: &Pane,
        snapshot: &Snapshot,
        command: Option<&Located>,
        silent_for: Option<Duration>,
    ) -> Option<Self> {
        let job = pane.foreground.as_ref();
        let command = match command {
            Some(command) if command.state == CommandState::Running => Some(command),
            None if job.is_some_and(|job| job.holder == Holder::Program) => None,
            _ => return None,
        };
        let (end, is_full_screen) = (snapshot.len_without_blank_tail(), snapshot.frame.alternate_screen);
        let start =
            if is_full_screen { snapshot.screen_line() } else { command.map_or(0, |it| it.first_line(snapshot)) };
        let first = start.max(end.saturating_sub(MOST_LINES)).min(end);
        let running = Running {
            lines: &Vec::from_iter(snapshot.lines(first..end)),
            red: &Vec::from_iter((first..end).map(|line| snapshot.red_text(line))),
            cleared_at: snapshot.screen_line().checked_sub(first).filter(|line| *line > 0 && seems_cleared(snapshot)),
            command: command.and_then(|it| it.text.as_deref()).or(job.and_then(|job| job.command.as_deref())),
            programs: job.map_or(&pane.job_aliases, |job| &job.names),
            ports: pane.ports.as_deref().filter(|_| has_ports_in_sight(pane)),
            silent_for: silent_for.unwrap_or_default(),
            is_computing: job.is_some_and(|job| job.is_computing),
        };
        // Any other full-screen program may show errors that are not its own.
        if is_full_screen && !running.is_named_a_watcher() && running.ports.is_none_or(<[u16]>::is_empty) {
            return None;
        }
        let round = rounds::newest(&rule_file::rules(), &running);
        let starts_above = first > start || !snapshot.reaches_top && command.is_none_or(|it| it.start_is_missing);
        Some(Self {
            health: round.health,
            evidence: budget::cut(&Vec::from_iter(round.evidence.split_whitespace()).join(" "), EVIDENCE_BYTES).into(),
            rule: round.rule,
            problems: Problems::placed(&pane.id, snapshot, first, &round.problems),
            first_line: first + round.first_line,
            lines: (end - first).saturating_sub(round.first_line),
            row: snapshot.row_of(first + round.evidence_line.unwrap_or(round.first_line)),
            has_ended: round.has_ended,
            is_announced: round.is_announced,
            watches: round.watches,
            keeps_running: round.keeps_running,
            is_cut: round.may_begin_earlier && starts_above && !is_full_screen,
        })
    }

    /// Whether its health could be another if the pane's ports were known.
    pub fn depends_on_ports(&self) -> bool {
        self.keeps_running || self.problems.count > 0
    }

    /// What is wrong, on one line.
    pub fn headline(&self) -> String {
        self.problems.headlines.first().unwrap_or(&self.evidence).clone()
    }
}

/// False where the pane's servers run in a container or on another machine.
pub fn has_ports_in_sight(pane: &Pane) -> bool {
    let is_elsewhere = |name: &String| CONTAINER_TOOLS.contains(&name.trim_end_matches("-compose"));
    pane.foreground.as_ref().is_some_and(|job| job.holder != Holder::RemoteShell && !job.names.iter().any(is_elsewhere))
}

/// Output that only scrolls leaves the cursor on the last row. A few rows above it are a display of progress, erased.
fn seems_cleared(snapshot: &Snapshot) -> bool {
    let last_row = snapshot.row_of(snapshot.len_without_blank_tail()).max(snapshot.frame.cursor.row);
    snapshot.frame.end.saturating_sub(last_row) > (snapshot.frame.height() / 4).max(3)
}
