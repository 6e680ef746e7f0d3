//! The problems in a pane's lines, as results give them, and their share of a result's budget.

use schemars::JsonSchema;
use serde::Serialize;
use serde_with::skip_serializing_none;

use crate::analysis::commands::Located;
use crate::analysis::problems::{self, Output};
use crate::operations::Observer;
use crate::operations::read::scrollback::place_of;
use crate::system::rule_file;
use crate::text::Snapshot;
use crate::text::budget::{self, Fitted};

/// How many problems a result lists at most.
const MOST_PROBLEMS: usize = 20;
const MOST_HEADLINES: usize = 1000;
/// What a problem's keys and punctuation take in a result.
const KEY_BYTES: usize = 56;

#[skip_serializing_none]
#[derive(Clone, Serialize, JsonSchema)]
pub struct Problem {
    /// The line that states it, and the few that complete it
    pub message: String,
    /// The source file, as the tool wrote it
    pub file: Option<String>,
    /// The line in that file
    pub line: Option<u32>,
    /// The name of the test that failed
    pub test: Option<String>,
    /// The session_id of the pane that listens on the port which it could not have
    pub held_by: Option<String>,
    /// Where it is in the pane, for get_scrollback
    pub at: String,
}

/// The first of an output's problems, the cause first.
#[derive(Clone, Default)]
pub struct Problems {
    pub listed: Vec<Problem>,
    /// How many there are in all.
    pub count: usize,
    /// Each one on a line, those that are not listed too, up to `MOST_HEADLINES`.
    pub headlines: Vec<String>,
}

impl Problems {
    /// Those in some lines, which start at line `first` of a snapshot.
    pub fn in_lines(pane: &str, snapshot: &Snapshot, first: usize, lines: &[&str]) -> Self {
        let rules = rule_file::rules();
        let output = Output::in_colour(&rules.errors, lines, |index| snapshot.red_text(first + index));
        Self::placed(pane, snapshot, first, &output.problems(output.failure().is_some()))
    }

    /// Those of a command that is known to have failed, whatever its output says.
    pub fn of_failure(pane: &str, snapshot: &Snapshot, command: &Located) -> Self {
        let (rules, first, lines) = (rule_file::rules(), command.first_line(snapshot), command.lines(snapshot));
        let output = Output::in_colour(&rules.errors, &lines, |index| snapshot.red_text(first + index));
        Self::placed(pane, snapshot, first, &output.problems(true))
    }

    /// Those of a command, with an excerpt of its lines. Together they fit in `max_bytes`.
    pub fn with_text(
        pane: &str,
        snapshot: &Snapshot,
        first: usize,
        lines: &[&str],
        has_failed: bool,
        max_bytes: usize,
    ) -> (Self, Fitted) {
        let rules = rule_file::rules();
        let output = Output::in_colour(&rules.errors, lines, |index| snapshot.red_text(first + index));
        let found = output.problems(has_failed);
        let mut problems = Self::placed(pane, snapshot, first, &found);
        let left = problems.share_budget(lines, max_bytes);
        (problems, output.excerpt(&found, left))
    }

    pub(in crate::operations) fn placed(
        pane: &str,
        snapshot: &Snapshot,
        first: usize,
        found: &[problems::Problem],
    ) -> Self {
        let place = |problems::Problem { index, message, file, line, test }| {
            let at = place_of(pane, snapshot, (first + index).min(snapshot.len().saturating_sub(1)));
            Problem { message, file, line, test, held_by: None, at }
        };
        Self {
            listed: found.iter().take(MOST_PROBLEMS).cloned().map(place).collect(),
            count: found.len(),
            headlines: found.iter().take(MOST_HEADLINES).map(problems::Problem::headline).collect(),
        }
    }

    /// Keeps those that fit beside `lines` in `max_bytes`, and returns the bytes that are left for the lines.
    /// Problems get what the whole text leaves, and two fifths at least.
    pub fn share_budget(&mut self, lines: &[&str], max_bytes: usize) -> usize {
        let text_bytes: usize = lines.iter().map(|line| line.len() + 1).sum();
        max_bytes - self.fit(max_bytes.saturating_sub(text_bytes).max(max_bytes / 5 * 2))
    }

    /// Keeps those that fit in `room`, and returns the bytes that they take. The first is cut rather than left out.
    pub fn fit(&mut self, room: usize) -> usize {
        if let Some(first) = self.listed.first_mut() {
            let room = room.saturating_sub(first.bytes() - first.message.len());
            first.message = budget::cut(&first.message, room).into_owned();
        }
        let mut used = 0;
        let fits = |problem: &&Problem| {
            let fits = used + problem.bytes() <= room && !problem.message.is_empty();
            used += if fits { problem.bytes() } else { 0 };
            fits
        };
        let kept = self.listed.iter().take_while(fits).count();
        self.listed.truncate(kept);
        used
    }

    /// `count`, for a key that is left out when there are none.
    pub fn count_if_any(&self) -> Option<usize> {
        (self.count > 0).then_some(self.count)
    }
}

impl Problem {
    pub(in crate::operations) fn bytes(&self) -> usize {
        let texts = [&self.message, &self.at].into_iter().chain(&self.file).chain(&self.test).chain(&self.held_by);
        KEY_BYTES + texts.map(String::len).sum::<usize>()
    }
}

impl Observer {
    /// Names the pane that holds the port, in each problem that says that one is taken. `command` may give its number.
    pub(in crate::operations) async fn name_port_holders(&self, problems: &mut [Problem], command: Option<&str>) {
        for problem in problems.iter_mut().filter(|problem| problems::is_about_a_taken_port(&problem.message)) {
            for port in
                problems::ports_in(&problem.message).or_else(|| problems::ports_in(command?)).into_iter().flatten()
            {
                let holder = self.gate().resolve(Some(&format!("port:{port}"))).await;
                problem.held_by = problem.held_by.take().or(holder.ok().map(|pane| pane.id().into()));
            }
        }
    }
}

/// An excerpt of lines whose problems are known in another way.
pub fn excerpt(lines: &[&str], max_bytes: usize) -> Fitted {
    let rules = rule_file::rules();
    let output = Output::new(&rules.errors, lines);
    output.excerpt(&output.problems(false), max_bytes)
}
