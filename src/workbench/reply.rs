//! Waiting for what a program prints in answer to some keys.

use std::collections::VecDeque;
use std::time::Duration;

use regex::Regex;
use schemars::JsonSchema;
use serde::Serialize;
use tokio::time::Instant;

use super::changes::Changes;
use super::echo::{Echo, Expected, Part};
use crate::analysis::problems;
use crate::error::{Error, Result};
use crate::gate::Handle;
use crate::operations::request::MOST_BYTES;
use crate::text::budget::{self, Fitted};
use crate::text::cursor::{self, FIRST_CONTEXT_ROWS, Page, Position, Source};
use crate::text::{Snapshot, Span};

/// How long an unfinished line must stand before it can match, while some of the echo is still to come.
const ECHO_PATIENCE: Duration = Duration::from_millis(300);
/// How long after its deadline a wait goes on reading what is already there.
const OVERTIME: Duration = Duration::from_millis(200);
/// The most output that is held. Beyond it, the oldest lines are only counted.
const KEPT_BYTES: usize = 4 * MOST_BYTES;

pub struct Conditions {
    pub pattern: Option<Regex>,
    pub quiet: Option<Duration>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Matched,
    Quiet,
    Timeout,
    Closed,
}

pub struct Reply {
    conditions: Conditions,
    /// The place and the echo as they were before the typing.
    origin: (Position, Echo),
    /// The unfinished lines of that time, which are no answer while they stay.
    stale: Vec<String>,
    pub position: Position,
    echo: Echo,
    finished: Finished,
    unfinished: Vec<String>,
    /// The unfinished lines with their echo, to tell whether the pane has printed.
    last_seen: String,
    last_output: Instant,
    pub matched: Option<String>,
    /// Lines left the history before they were read.
    pub may_have_missed: bool,
}

#[derive(Default)]
struct Finished {
    lines: VecDeque<String>,
    bytes: usize,
    dropped: usize,
}

impl Reply {
    /// Notes where the answer will start. Call it before typing.
    pub async fn expect(pane: &Handle<'_>, typing: &Expected, conditions: Conditions) -> Result<Self> {
        let snapshot = pane.read(Span::Tail(FIRST_CONTEXT_ROWS)).await?;
        let is_full_screen = snapshot.frame.alternate_screen;
        let first = if is_full_screen { snapshot.main_screen_line() } else { snapshot.cursor_line() };
        let shown = snapshot.view(first..snapshot.len_without_blank_tail().max(first));
        let mut stale = VecDeque::from_iter(shown.iter().map(str::to_owned));
        let prompt = if is_full_screen { None } else { stale.pop_front() };
        let (position, echo) = (Position::before(&snapshot, first), Echo::new(typing, &prompt.unwrap_or_default()));
        let (finished, unfinished, last_seen, matched, may_have_missed) = Default::default();
        Ok(Self {
            conditions,
            origin: (position.clone(), echo.clone()),
            stale: stale.into(),
            position,
            echo,
            finished,
            unfinished,
            last_seen,
            last_output: Instant::now(),
            matched,
            may_have_missed,
        })
    }

    pub async fn wait(&mut self, pane: &Handle<'_>, changes: &mut Changes, deadline: Instant) -> Result<Outcome> {
        self.last_output = Instant::now();
        loop {
            let looked_at = Instant::now();
            let is_dead = match self.read(pane, deadline).await {
                Err(Error::NotFound(_) | Error::NotRunning(_)) => true,
                other => other?,
            };
            let quiet_at = self.conditions.quiet.map(|quiet| self.last_output + quiet);
            if self.matched.is_some() {
                return Ok(Outcome::Matched);
            } else if is_dead {
                return Ok(Outcome::Closed);
            } else if quiet_at.is_some_and(|quiet_at| looked_at >= quiet_at) {
                return Ok(Outcome::Quiet);
            } else if Instant::now() >= deadline {
                return Ok(Outcome::Timeout);
            }
            let settled_at = Some(self.last_output + ECHO_PATIENCE).filter(|at| *at > looked_at);
            changes.next([quiet_at, settled_at].into_iter().flatten().fold(deadline, Instant::min)).await;
        }
    }

    /// The output within a budget, and the number of lines that it leaves out.
    pub fn text(&self, max_bytes: usize) -> (Fitted, usize) {
        let dropped = self.finished.dropped;
        let omission = (dropped > 0).then(|| budget::omission(dropped));
        let all = omission.iter().chain(&self.finished.lines).chain(&self.unfinished);
        let mut lines = Vec::from_iter(all.map(String::as_str).skip_while(|line| line.is_empty()));
        while lines.pop_if(|line| line.is_empty()).is_some() {}
        let fitted = problems::fit(&lines, max_bytes);
        let omitted = dropped + lines.len() - fitted.lines;
        (fitted, omitted)
    }

    /// Reads all that is new, and says whether the pane's program has ended.
    async fn read(&mut self, pane: &Handle<'_>, deadline: Instant) -> Result<bool> {
        let (looked_at, mut may_start_over) = (Instant::now(), self.position != self.origin.0);
        let mut was_redrawn = false;
        loop {
            let page = cursor::follow(pane, Some(&self.position), MOST_BYTES).await?;
            // Lines that were taken have been drawn over, so the answer is read again as it now stands.
            if page.redrawn && std::mem::take(&mut may_start_over) {
                (self.position, self.echo) = self.origin.clone();
                (self.finished, was_redrawn) = (Finished::default(), true);
                continue;
            }
            self.take(&page, looked_at, was_redrawn);
            self.position = page.next;
            if self.matched.is_some() || !page.has_more || Instant::now() >= deadline + OVERTIME {
                return Ok(page.snapshot.frame.is_dead && !page.has_more);
            }
        }
    }

    fn take(&mut self, page: &Page, looked_at: Instant, was_redrawn: bool) {
        let snapshot = &page.snapshot;
        let pending = snapshot.view(page.pending.clone());
        let seen = pending.lines.join("\n");
        if was_redrawn || !page.lines.is_empty() || seen != self.last_seen {
            (self.last_seen, self.last_output) = (seen, Instant::now());
        }
        self.may_have_missed |= page.expired;
        for index in page.lines.clone().filter(|index| !page.is_from_before(*index)) {
            let line = snapshot.line(index);
            let part = self.echo.sort(line, true);
            if let Some(output) = part.output() {
                self.try_pattern(output, false);
            }
            self.finished.extend(shown(part, line));
        }

        let is_full_screen = snapshot.frame.alternate_screen;
        let is_settled = !self.echo.is_awaited() || looked_at >= self.last_output + ECHO_PATIENCE;
        let (mut echo, mut stale) = (self.echo.clone(), self.stale.clone());
        self.unfinished.clear();
        for (index, line) in page.pending.clone().zip(pending.iter()) {
            let part = echo.sort(line, index != snapshot.cursor_line());
            let is_stale = stale.iter().position(|old| old == line).map(|at| stale.swap_remove(at)).is_some();
            match part.output() {
                _ if is_stale => {}
                Some(output) if is_full_screen => self.try_pattern(&echo.erased_from(output), false),
                Some(output) if is_settled => self.try_pattern(output, ends_in_space(snapshot, index)),
                _ => {}
            }
            self.unfinished.extend(if is_full_screen { Some(line.into()) } else { shown(part, line) });
        }
    }

    /// Notes the first line that matches. Lines lose their trailing spaces, but a pattern for a prompt often has one.
    fn try_pattern(&mut self, line: &str, ends_in_space: bool) {
        let Some(pattern) = self.conditions.pattern.as_ref().filter(|_| self.matched.is_none()) else { return };
        if pattern.is_match(line) || (ends_in_space && pattern.is_match(&format!("{line} "))) {
            self.matched = Some(line.into());
        }
    }
}

fn ends_in_space(snapshot: &Snapshot, line: usize) -> bool {
    line == snapshot.cursor_line() && snapshot.cursor_follows_a_space()
}

/// What the text gets of a line. One that only may be an echo stays, so that no output is lost.
fn shown(part: Part<'_>, line: &str) -> Option<String> {
    match part {
        Part::Input => None,
        Part::Repeat | Part::AfterRepeat(_) => Some(line.into()),
        Part::Output(output) => Some(output.into()),
    }
}

impl Finished {
    fn extend(&mut self, line: Option<String>) {
        self.bytes += line.as_ref().map_or(0, |line| line.len() + 1);
        self.lines.extend(line);
        while self.bytes > KEPT_BYTES && self.lines.len() > 1 {
            self.bytes -= self.lines.pop_front().map_or(0, |oldest| oldest.len() + 1);
            self.dropped += 1;
        }
    }
}
