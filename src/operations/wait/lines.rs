//! The text side of a wait: how far it has read, and whether a line there ends it. It does no I/O.

use std::ops::Range;
use std::sync::Arc;

use regex::Regex;

use super::Outcome;
use crate::analysis::commands::{Boundaries, Transcript};
use crate::operations::commands::transcript::Origin;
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
    pub fn outcome_at(&self, snapshot: &Snapshot, index: usize, line: &str) -> Option<Outcome> {
        let is_spaced = index == snapshot.cursor_line() && snapshot.cursor_follows_a_space();
        self.outcome(line).or_else(|| is_spaced.then(|| self.outcome(&format!("{line} ")))?)
    }
}

/// A line that matches, by its index in a page's snapshot.
pub struct Hit {
    pub line: usize,
    pub outcome: Outcome,
    /// The part of the line that a filter let through. A filter has taken the whole page, so the wait passes all of it.
    pub filtered: Option<String>,
}

#[derive(Clone)]
pub struct Lines {
    pub position: Position,
    pub origin: Origin,
    /// Lines may have been missed.
    pub expired: bool,
    pub redrawn: bool,
    pub note: Option<&'static str>,
    /// The line that matched.
    pub matched: Option<String>,
    /// Its row.
    pub matched_row: u64,
    /// Nothing has been printed since the wait began after all that was there.
    is_untouched: bool,
    latest: Option<Latest>,
    /// The unfinished lines as they last read.
    pending: String,
    /// Unfinished lines that matched before the wait began, and so do not count while they stay.
    stale: Vec<String>,
}

#[derive(Clone)]
struct Latest {
    snapshot: Arc<Snapshot>,
    /// The line at the position.
    reached: usize,
    /// The lines from which the text of a result is taken. None is from before the wait's starting point.
    shown: Range<usize>,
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
        let (expired, redrawn, note, matched, matched_row, is_untouched, latest, pending, stale) = Default::default();
        Self { position, origin, expired, redrawn, note, matched, matched_row, is_untouched, latest, pending, stale }
    }

    /// Starts after all that a snapshot shows.
    pub fn after(snapshot: &Snapshot, patterns: &Patterns) -> Self {
        let reached = first_unfinished(snapshot);
        let unfinished = reached..snapshot.len_without_blank_tail().max(reached);
        let pending = snapshot.view(unfinished.clone());
        let matching =
            (reached..).zip(pending.iter()).filter(|(at, line)| patterns.outcome_at(snapshot, *at, line).is_some());
        let stale = matching.map(|(_, line)| line.to_owned()).collect();
        let (start, pending) = (Self::from(Position::before(snapshot, reached)), text_of(snapshot, unfinished));
        Self { stale, pending, is_untouched: true, ..start }
    }

    /// The lines of a page that match. With a transcript of its snapshot, what was typed is left out.
    pub fn hits(&self, page: &Page, patterns: &Patterns, transcript: Option<&Transcript>) -> Vec<Hit> {
        if patterns.is_empty() {
            return Vec::new();
        }
        let (snapshot, mut stale) = (&page.snapshot, self.stale.clone());
        let pending = snapshot.view(page.pending.clone());
        let finished = page
            .held
            .clone()
            .chain(page.lines.clone().filter(|index| !page.is_from_before(*index)))
            .map(|index| (index, snapshot.line(index)));
        let hits = finished.chain(page.pending.clone().zip(pending.iter())).filter_map(|(line, text)| {
            let outcome = patterns.outcome_at(snapshot, line, text)?;
            let is_typed = transcript.is_some_and(|transcript| is_skipped(transcript, snapshot, line));
            (!take_one(&mut stale, text) && !is_typed).then_some(Hit { line, outcome, filtered: None })
        });
        hits.collect()
    }

    /// Whether a page shows that the pane has printed since the last one.
    pub fn has_printed(&self, page: &Page) -> bool {
        !page.lines.is_empty() || page.redrawn || text_of(&page.snapshot, page.pending.clone()) != self.pending
    }

    /// Moves past a page, or only past the line in it that matched.
    pub fn take(&mut self, page: Page, hit: Option<&Hit>) {
        let snapshot = &page.snapshot;
        let pending = text_of(snapshot, page.pending.clone());
        self.is_untouched &= !self.has_printed(&page);
        if !page.has_more {
            self.stale.retain(|stale| pending.lines().any(|line| line.starts_with(stale.as_str())));
        }
        let stop = hit.filter(|hit| hit.filtered.is_none());
        let reached = stop.map_or(page.lines.end, |hit| (hit.line + 1).min(page.lines.end));
        self.origin.pass(&page, reached);
        self.pending = pending;
        self.expired |= page.expired;
        self.note = page.note.or(self.note);
        self.redrawn |= page.redrawn;
        self.matched = stop
            .map(|hit| snapshot.view(hit.line..hit.line + 1).iter().collect())
            .or(hit.and_then(|hit| hit.filtered.clone()));
        self.matched_row = hit.map_or(0, |hit| snapshot.row_of(hit.line));
        let start = match snapshot.frame.alternate_screen {
            true => page.pending.start - page.held.len(),
            false => reached.saturating_sub(self.origin.passed),
        };
        // What follows a failure's first line usually explains it.
        let with_text = snapshot.len_without_blank_tail();
        let end = hit.map_or(with_text, |hit| with_text.min(hit.line + TAIL_LINES / 2).max(hit.line + 1));
        let shown = if self.is_untouched { end..end } else { start.min(end)..end };
        self.position = if reached < page.lines.end { Position::before(snapshot, reached) } else { page.next };
        self.latest = Some(Latest { snapshot: Arc::new(page.snapshot), reached, shown });
    }

    pub fn snapshot(&self) -> Option<&Snapshot> {
        self.latest.as_ref().map(|latest| &*latest.snapshot)
    }

    /// Whether every finished line of the last page has been passed.
    pub fn is_at_end(&self) -> bool {
        self.latest
            .as_ref()
            .is_some_and(|latest| latest.reached >= latest.snapshot.cursor_line() || self.matched.is_none())
    }

    pub fn into_snapshot(self) -> Option<Snapshot> {
        Arc::into_inner(self.latest?.snapshot)
    }

    pub fn excerpt(&self, max_bytes: usize) -> Excerpt {
        let Some(Latest { snapshot, reached, shown }) = &self.latest else { return Excerpt::default() };
        // Blank lines do not count, or a status line at the bottom of the screen would be all that is returned.
        let with_text = shown.clone().rev().filter(|&line| !snapshot.line(line).is_empty());
        let first = with_text.take(TAIL_LINES).last().unwrap_or(shown.end);
        let view = snapshot.view(first..shown.end);
        let fitted = budget::tail(view.iter(), max_bytes);
        let dropped = view.lines.len() - fitted.lines;
        Excerpt {
            omitted_lines: self.origin.passed.saturating_sub(reached.saturating_sub(first + dropped)),
            truncated: fitted.cut || dropped > 0,
            text: fitted.text,
        }
    }
}

/// The first line that a pane may still change.
pub fn first_unfinished(snapshot: &Snapshot) -> usize {
    if snapshot.frame.alternate_screen { snapshot.main_screen_line() } else { snapshot.cursor_line() }
}

fn text_of(snapshot: &Snapshot, lines: Range<usize>) -> String {
    Vec::from_iter(snapshot.lines(lines)).join("\n")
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
