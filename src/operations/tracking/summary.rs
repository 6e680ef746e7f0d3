//! One pane as a person wants it summed up: what it is, where, and what it wants of them.

use std::time::{Duration, SystemTime};

use super::monitor::Tracked;
use super::state::Assessment;
use crate::analysis::rounds::Health;
use crate::analysis::state::{State, Verdict};
use crate::gate::RedactedTail;
use crate::model::{CommandState, Holder, Pane};
use crate::operations::commands::problems::Problems;

/// What a pane wants of the person, the most urgent first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Attention {
    NeedsYou,
    Failed,
    /// It was seen to work or ask, and has stopped since the person last looked.
    Finished,
    Working,
    /// A failure that the person has seen.
    SeenFailure,
    /// A watcher or server at rest, whose newest round has not failed.
    Ready,
    Unknown,
    Idle,
}

impl Attention {
    /// For a pane of whose past nothing is known.
    pub(in crate::operations) fn of(state: State, watcher: Option<Health>) -> Self {
        match state {
            State::Running | State::Unknown if watcher == Some(Health::Ok) => Self::Ready,
            State::NeedsInput => Self::NeedsYou,
            State::Failed => Self::Failed,
            State::Running => Self::Working,
            State::Unknown => Self::Unknown,
            State::Idle => Self::Idle,
        }
    }
}

/// When a pane entered its state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Since {
    /// By the wall clock, which also runs while the machine sleeps.
    pub time: SystemTime,
    /// If not, it was then or earlier.
    pub is_exact: bool,
}

impl Since {
    pub fn elapsed(self) -> Duration {
        self.time.elapsed().unwrap_or_default()
    }
}

#[derive(Clone, Debug)]
pub struct PaneSummary {
    pub id: String,
    pub name: String,
    pub title: Option<String>,
    /// Where to find it, such as `work:2.0`.
    pub position: String,
    pub tab_id: Option<String>,
    /// The process that the terminal started in it. An id that comes back with another is another pane.
    pub pid: Option<u32>,
    pub is_focused: bool,
    pub directory: Option<String>,
    /// The command that runs, or else the last that did, or else the shell.
    pub command: Option<String>,
    pub verdict: Verdict,
    /// That of a watcher or server.
    pub health: Option<Health>,
    pub ports: Vec<u16>,
    pub attention: Attention,
    pub since: Option<Since>,
    /// The question, the failure or the latest sign of work.
    pub detail: String,
    /// How long it worked, if it has finished.
    pub took: Option<Duration>,
    pub screen: String,
}

impl PaneSummary {
    pub(in crate::operations) fn of_tracked(tracked: &Tracked) -> Self {
        Self::new(&tracked.pane, tracked.is_focused, tracked.tail.as_ref().as_ref().ok(), &tracked.assessment)
    }

    pub(in crate::operations) fn new(
        pane: &Pane,
        is_focused: bool,
        tail: Option<&RedactedTail>,
        assessment: &Assessment,
    ) -> Self {
        let place = pane.place.as_ref();
        let last_command = assessment.newest_command.as_ref().and_then(|command| command.text.clone());
        let health = assessment.watcher().map(|round| round.health);
        let screen = tail.map(|tail| tail.snapshot.screen().lines.join("\n"));
        Self {
            id: pane.id.clone(),
            name: pane.name.clone(),
            title: Some(pane.title.trim().to_owned()).filter(|title| !pane.is_untitled && !title.is_empty()),
            position: place.map_or("buried".into(), |place| place.position.clone()),
            tab_id: place.map(|place| place.tab_id.clone()),
            pid: pane.pid,
            is_focused: is_focused && !pane.is_detached,
            directory: pane.working_directory.clone(),
            command: assessment.command.clone().or(last_command).or_else(|| pane.job.clone()),
            verdict: assessment.verdict.clone(),
            health,
            ports: pane.ports.clone().unwrap_or_default(),
            attention: Attention::of(assessment.verdict.state, health),
            since: since_of(pane, assessment),
            detail: detail_of(pane, tail, assessment),
            took: None,
            screen: screen.unwrap_or_default(),
        }
    }

    /// The agent, or else the command.
    pub fn occupant(&self) -> &str {
        self.verdict.agent.as_deref().or(self.command.as_deref()).unwrap_or_default()
    }
}

/// From `set_status` or a shell's marks, or else from when the pane last printed, since when it cannot have changed its state.
fn since_of(pane: &Pane, assessment: &Assessment) -> Option<Since> {
    let Assessment { verdict, newest_command, .. } = assessment;
    if let Some(origin) = pane.status_origin.as_ref().filter(|_| verdict.reasons.rule == "pane.reported-status") {
        return Some(Since { time: origin.at, is_exact: true });
    }
    let command = newest_command.as_ref().filter(|_| verdict.agent.is_none() && assessment.watcher().is_none());
    let marked = command.and_then(|command| match (verdict.state, command.state) {
        (State::Running, CommandState::Running) => command.started_at,
        (State::Idle | State::Failed, CommandState::Finished(_)) => command.ended_at,
        _ => None,
    });
    let last_output = pane.silent_for.and_then(|silence| SystemTime::now().checked_sub(silence));
    marked.map(|time| Since { time, is_exact: true }).or(last_output.map(|time| Since { time, is_exact: false }))
}

fn detail_of(pane: &Pane, tail: Option<&RedactedTail>, assessment: &Assessment) -> String {
    let Assessment { verdict, last_line, .. } = assessment;
    // `set_status` shows its text as the badge.
    let reported = pane.badge.clone().filter(|badge| pane.agent_status.is_some() && !badge.is_empty());
    let is_in_shell = pane.foreground.as_ref().is_some_and(|job| job.holder == Holder::Shell);
    let judged_round = assessment.watcher().filter(|round| round.health != Health::Unknown && round.rule.is_some());
    let detail = match verdict.state {
        _ if reported.is_some() && verdict.reasons.rule == "pane.reported-status" => reported,
        State::NeedsInput => verdict.question.as_ref().map(|question| one_line(&question.text)),
        State::Failed if assessment.round.is_some() => assessment.round.as_ref().map(|round| round.headline()),
        _ if judged_round.is_some() => judged_round.map(|round| round.evidence.clone()),
        State::Failed if verdict.agent.is_none() => failure_of(tail, assessment),
        State::Running if verdict.agent.is_none() && !is_in_shell => last_line.clone().or(Some(String::new())),
        State::Idle => Some(String::new()),
        State::Running | State::Failed if verdict.agent.is_some() => verdict.line.as_deref().map(without_glyph),
        State::Running | State::Failed | State::Unknown => None,
    };
    detail.unwrap_or_else(|| verdict.evidence.clone())
}

/// A dialog's text with what it asks first, and without the lines that others repeat.
fn one_line(text: &str) -> String {
    let mut lines: Vec<&str> = Vec::new();
    for line in text.lines().map(|line| line.trim().trim_start_matches("? ")) {
        if !lines.iter().any(|earlier| earlier.ends_with(&format!(" {line}")) || *earlier == line) {
            lines.push(line);
        }
    }
    match lines.iter().rposition(|line| line.ends_with('?')) {
        Some(asking) => format!("{} {}", lines.remove(asking), lines.join(" · ")).trim_end().into(),
        None => lines.join(" · "),
    }
}

/// A line such as `✻ Thinking…`, less the glyph that turns.
fn without_glyph(line: &str) -> String {
    line.trim()
        .split_once(' ')
        .filter(|(first, _)| !first.contains(char::is_alphanumeric))
        .map_or(line, |it| it.1)
        .into()
}

/// The first error that the failed command printed, as far as its output was read, after its exit status.
fn failure_of(tail: Option<&RedactedTail>, assessment: &Assessment) -> Option<String> {
    let command = assessment.newest_command.as_ref()?;
    let snapshot = &tail?.snapshot;
    let output = command.lines(snapshot);
    let problems = Problems::in_lines("", snapshot, command.first_line(snapshot), &output);
    let problem = problems.headlines.into_iter().next();
    let last_line = output.iter().rev().map(|line| line.trim()).find(|line| !line.is_empty());
    let error = problem.or_else(|| command.failure.clone()).or(last_line.map(str::to_owned))?;
    Some(command.state.exit_status().map_or(error.clone(), |status| format!("exit {status}: {error}")))
}
