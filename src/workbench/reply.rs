//! What a program prints in answer to some keys: a wait whose filter leaves out their echo, and keeps the rest.

use std::collections::VecDeque;
use std::time::Duration;

use regex::Regex;
use schemars::JsonSchema;
use serde::Serialize;
use tokio::time::Instant;

use super::echo::{Echo, Expected, Part};
use crate::error::Result;
use crate::gate::{Changes, Handle};
use crate::operations::commands::problems;
use crate::operations::request::MOST_BYTES;
use crate::operations::wait::{self, Follower, LineFilter, Patterns, first_unfinished};
use crate::text::budget::{self, Fitted};
use crate::text::cursor::{FIRST_CONTEXT_ROWS, Page, Position, Source};
use crate::text::{Snapshot, Span};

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
    conditions: wait::Conditions,
    /// The pane before the typing.
    before: Snapshot,
    filter: EchoFilter,
    pub position: Position,
    pub matched: Option<String>,
    /// Lines left the history before they were read.
    pub may_have_missed: bool,
}

struct EchoFilter {
    /// The echo as it was before the typing.
    first_echo: Echo,
    echo: Echo,
    /// The unfinished lines of that time, which are no answer while they stay.
    stale: Vec<String>,
    finished: Finished,
    unfinished: Vec<String>,
}

#[derive(Default)]
struct Finished {
    lines: VecDeque<String>,
    bytes: usize,
    dropped: usize,
}

impl Reply {
    /// Notes where the answer will start. Call it before typing.
    pub async fn expect(
        pane: &Handle<'_>,
        typing: &Expected,
        Conditions { pattern, quiet }: Conditions,
    ) -> Result<Self> {
        let snapshot = pane.read(Span::Tail(FIRST_CONTEXT_ROWS)).await?;
        let first = first_unfinished(&snapshot);
        let shown = snapshot.view(first..snapshot.len_without_blank_tail().max(first));
        let mut stale = VecDeque::from_iter(shown.iter().map(str::to_owned));
        let prompt = if snapshot.frame.alternate_screen { None } else { stale.pop_front() };
        let (echo, (finished, unfinished)) = (Echo::new(typing, &prompt.unwrap_or_default()), Default::default());
        Ok(Self {
            conditions: wait::Conditions {
                patterns: Patterns { success: pattern, failure: None },
                command_end: false,
                quiet,
            },
            filter: EchoFilter { first_echo: echo.clone(), echo, stale: stale.into(), finished, unfinished },
            position: Position::before(&snapshot, first),
            before: snapshot,
            matched: None,
            may_have_missed: false,
        })
    }

    pub async fn wait(&mut self, pane: &Handle<'_>, changes: &mut Changes, deadline: Instant) -> Result<Outcome> {
        let mut follower =
            Follower::filtered(pane, changes.clone(), &self.conditions, (&self.before, &mut self.filter));
        let outcome = match follower.run(deadline).await? {
            wait::Outcome::Matched => Outcome::Matched,
            wait::Outcome::Quiet => Outcome::Quiet,
            wait::Outcome::Timeout => Outcome::Timeout,
            _ => Outcome::Closed,
        };
        let lines = follower.lines;
        (self.position, self.matched, self.may_have_missed) = (lines.position, lines.matched, lines.expired);
        Ok(outcome)
    }

    /// The output within a budget, and the number of lines that it leaves out.
    pub fn text(&self, max_bytes: usize) -> (Fitted, usize) {
        let EchoFilter { finished, unfinished, .. } = &self.filter;
        let dropped = finished.dropped;
        let omission = (dropped > 0).then(|| budget::omission(dropped));
        let all = omission.iter().chain(&finished.lines).chain(unfinished);
        let mut lines = Vec::from_iter(all.map(String::as_str).skip_while(|line| line.is_empty()));
        while lines.pop_if(|line| line.is_empty()).is_some() {}
        let fitted = problems::excerpt(&lines, max_bytes);
        let omitted = dropped + lines.len() - fitted.lines;
        (fitted, omitted)
    }
}

impl LineFilter for EchoFilter {
    fn pass(&mut self, page: &Page, is_settled: bool) -> Vec<(usize, String)> {
        let (snapshot, mut output) = (&page.snapshot, Vec::new());
        for index in page.lines.clone().filter(|index| !page.is_from_before(*index)) {
            let line = snapshot.line(index);
            let part = self.echo.sort(line, true);
            output.extend(part.output().map(|text| (index, text.into())));
            self.finished.extend(shown(part, line));
        }

        let (pending, is_full_screen) = (snapshot.view(page.pending.clone()), snapshot.frame.alternate_screen);
        // While some of the echo is still to come, an unfinished line may be a prompt that is not the last.
        let is_settled = is_settled || !self.echo.is_awaited();
        let (mut echo, mut stale) = (self.echo.clone(), self.stale.clone());
        self.unfinished.clear();
        for (index, line) in page.pending.clone().zip(pending.iter()) {
            let part = echo.sort(line, index != snapshot.cursor_line());
            let is_stale = stale.iter().position(|old| old == line).map(|at| stale.swap_remove(at)).is_some();
            match part.output() {
                _ if is_stale => {}
                Some(text) if is_full_screen => output.push((index, echo.erased_from(text).into())),
                Some(text) if is_settled => output.push((index, text.into())),
                _ => {}
            }
            self.unfinished.extend(if is_full_screen { Some(line.into()) } else { shown(part, line) });
        }
        output
    }

    fn start_over(&mut self) {
        (self.echo, self.finished) = (self.first_echo.clone(), Finished::default());
    }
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
