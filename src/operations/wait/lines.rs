//! The text side of a wait: how far it has read, and whether a line there ends it. It does no I/O.

use regex::Regex;

use super::Outcome;
use crate::analysis::commands::{Boundaries, Transcript};
use crate::operations::transcript::Origin;
use crate::text::cursor::{Page, Position};
use crate::text::{Snapshot, budget};

/// The lines with text that a result shows.
const TAIL_LINES: usize = 20;

#[derive(Default)]
pub struct Patterns {
    pub success: Option<Regex>,
    pub failure: Option<Regex>,
}

impl Patterns {
    pub fn is_empty(&self) -> bool {
        self.success.is_none() && self.failure.is_none()
    }

    fn outcome(&self, line: &str) -> Option<Outcome> {
        let matches = |pattern: &Option<Regex>| pattern.as_ref().is_some_and(|pattern| pattern.is_match(line));
        matches(&self.failure).then_some(Outcome::Failed).or(matches(&self.success).then_some(Outcome::Matched))
    }

    /// As `outcome`, for a line of a snapshot. Lines lose their trailing spaces, but a pattern for a prompt often ends
    /// in one.
    fn outcome_at(&self, snapshot: &Snapshot, index: usize, line: &str) -> Option<Outcome> {
        let is_spaced = index == snapshot.cursor_line() && snapshot.cursor_follows_a_space();
        self.outcome(line).or_else(|| is_spaced.then(|| self.outcome(&format!("{line} ")))?)
    }
}

/// A line that matches, by its index in a page's snapshot.
#[derive(Clone, Copy)]
pub struct Hit {
    pub line: usize,
    pub outcome: Outcome,
}

pub struct Lines {
    pub position: Position,
    pub origin: Origin,
    /// Lines may have been missed.
    pub expired: bool,
    pub redrawn: bool,
    pub note: Option<&'static str>,
    /// The line that matched.
    pub matched: Option<String>,
    latest: Option<Latest>,
    /// The unfinished lines as they last read.
    pending: String,
    /// Unfinished lines that matched before the wait began, and so do not count while they stay.
    stale: Vec<String>,
}

struct Latest {
    snapshot: Snapshot,
    /// The line at the position.
    reached: usize,
    /// Where the text of a result ends.
    shown_end: usize,
}

/// The last lines that a wait saw.
#[derive(Default)]
pub struct Excerpt {
    pub text: String,
    /// The lines that the wait passed, and that `text` does not hold.
    pub omitted_lines: usize,
    pub truncated: bool,
}

impl Lines {
    pub fn from(position: Position) -> Self {
        let origin = Origin { had_pending_text: position.had_pending_text(), ..Origin::default() };
        let (expired, redrawn, note, matched, latest, pending, stale) = Default::default();
        Self { position, origin, expired, redrawn, note, matched, latest, pending, stale }
    }

    /// Starts after all that a snapshot shows.
    pub fn after(snapshot: Snapshot, patterns: &Patterns) -> Self {
        let (is_full_screen, shown_end) = (snapshot.frame.alternate_screen, snapshot.len_without_blank_tail());
        let reached = if is_full_screen { snapshot.main_screen_line() } else { snapshot.cursor_line() };
        let pending = snapshot.view(reached..shown_end.max(reached));
        let matching =
            (reached..).zip(pending.iter()).filter(|(at, line)| patterns.outcome_at(&snapshot, *at, line).is_some());
        let stale = matching.map(|(_, line)| line.to_owned()).collect();
        let start = Self::from(Position::before(&snapshot, reached));
        Self { stale, latest: Some(Latest { snapshot, reached, shown_end }), ..start }
    }

    /// The first line of a page that matches. With a transcript of its snapshot, what was typed is left out.
    pub fn first_hit(&self, page: &Page, patterns: &Patterns, transcript: Option<&Transcript>) -> Option<Hit> {
        if patterns.is_empty() {
            return None;
        }
        let (snapshot, mut stale) = (&page.snapshot, self.stale.clone());
        let pending = snapshot.view(page.pending.clone());
        let finished = page
            .held
            .clone()
            .chain(page.lines.clone().filter(|index| !page.is_from_before(*index)))
            .map(|index| (index, snapshot.line(index)));
        finished.chain(page.pending.clone().zip(pending.iter())).find_map(|(line, text)| {
            let outcome = patterns.outcome_at(snapshot, line, text)?;
            let is_typed = transcript.is_some_and(|transcript| is_skipped(transcript, snapshot, line));
            (!take_one(&mut stale, text) && !is_typed).then_some(Hit { line, outcome })
        })
    }

    /// Moves past a page, or only past the line in it that matched. Says whether the pane has printed anything.
    pub fn take(&mut self, page: Page, hit: Option<Hit>) -> bool {
        let snapshot = &page.snapshot;
        let pending = Vec::from_iter(snapshot.lines(page.pending.clone())).join("\n");
        let has_printed = !page.lines.is_empty() || page.redrawn || pending != self.pending;
        if !page.has_more {
            self.stale.retain(|stale| pending.lines().any(|line| line.starts_with(stale.as_str())));
        }
        let reached = hit.map_or(page.lines.end, |hit| (hit.line + 1).min(page.lines.end));
        self.origin.pass(&page, reached);
        self.pending = pending;
        self.expired |= page.expired;
        self.note = page.note.or(self.note);
        self.redrawn |= page.redrawn;
        self.matched = hit.map(|hit| snapshot.view(hit.line..hit.line + 1).iter().collect());
        // What follows a failure's first line usually explains it.
        let with_text = snapshot.len_without_blank_tail();
        let shown_end = hit.map_or(with_text, |hit| with_text.min(hit.line + TAIL_LINES / 2).max(hit.line + 1));
        self.position = if reached < page.lines.end { Position::before(snapshot, reached) } else { page.next };
        self.latest = Some(Latest { snapshot: page.snapshot, reached, shown_end });
        has_printed
    }

    pub fn snapshot(&self) -> Option<&Snapshot> {
        self.latest.as_ref().map(|latest| &latest.snapshot)
    }

    pub fn into_snapshot(self) -> Option<Snapshot> {
        self.latest.map(|latest| latest.snapshot)
    }

    pub fn excerpt(&self, max_bytes: usize) -> Excerpt {
        let Some(Latest { snapshot, reached, shown_end }) = &self.latest else { return Excerpt::default() };
        // Blank lines do not count, or a status line at the bottom of the screen would be all that is returned.
        let with_text = (0..*shown_end).rev().filter(|&line| !snapshot.line(line).is_empty());
        let first = with_text.take(TAIL_LINES).last().unwrap_or(*shown_end);
        let view = snapshot.view(first..*shown_end);
        let fitted = budget::tail(view.iter(), max_bytes);
        let dropped = view.lines.len() - fitted.lines;
        Excerpt {
            omitted_lines: self.origin.passed.saturating_sub(reached.saturating_sub(first + dropped)),
            truncated: fitted.cut || dropped > 0,
            text: fitted.text,
        }
    }
}

/// Removes the first of `stale` with which a line begins, and says whether there was one.
fn take_one(stale: &mut Vec<String>, line: &str) -> bool {
    stale.iter().position(|stale| line.starts_with(stale.as_str())).map(|index| stale.remove(index)).is_some()
}

/// Whether a line is the shell's own. Where there are no marks a bare prompt still counts, since people wait for one.
fn is_skipped(transcript: &Transcript, snapshot: &Snapshot, line: usize) -> bool {
    let is_bare_prompt = || {
        let before_cursor = snapshot.slice(snapshot.offset_of(line)..snapshot.offset_at(snapshot.frame.cursor));
        let follows_a_space = before_cursor.ends_with(' ') || snapshot.cursor_follows_a_space();
        follows_a_space && !before_cursor.trim_end().ends_with(char::is_alphanumeric)
    };
    let counts = transcript.boundaries != Boundaries::Marks && line == snapshot.cursor_line() && is_bare_prompt();
    transcript.is_shell_line(line) && !counts
}
