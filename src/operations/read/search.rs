//! Searching the history of one pane or all.

use std::sync::Mutex;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use tokio::time::Instant;

use super::scrollback::{BOOKMARK_LINES, MOST_LINES, has_lost_its_top, last_lines, place_of};
use crate::error::{Error, Result};
use crate::gate::Handle;
use crate::model::Depth;
use crate::operations::request::{MaxBytes, PATTERN_CHARACTERS, Syntax, clamped, pattern};
use crate::operations::{Observer, SessionId};
use crate::sync::locked;
use crate::text::{Snapshot, budget};

/// Panes that are not reached by then are skipped, so that the client does not give up first.
pub const SEARCH_TIME_LIMIT: Duration = Duration::from_secs(40);
/// Memory is bounded by this many panes' text, however many there are.
const PANES_AT_ONCE: usize = 2;
/// About the bytes that a match's keys and punctuation take.
const MATCH_OVERHEAD: usize = 64;

#[derive(Deserialize, JsonSchema)]
pub struct SearchRequest {
    /// Regex, tried on each line
    #[schemars(length(max = PATTERN_CHARACTERS))]
    pub pattern: String,
    /// Take pattern as plain text
    #[serde(default)]
    pub literal: bool,
    /// Let upper and lower case match
    #[serde(default)]
    pub ignore_case: bool,
    /// Id or selector; default all but me
    pub session_id: Option<String>,
    /// Lines searched in each pane; default 5000, at most 50000
    pub n_lines: Option<i64>,
    /// Lines before and after each match; at most 50
    pub context: Option<i64>,
    /// Default 50, at most 1000
    pub max_matches: Option<i64>,
    #[serde(default)]
    pub max_bytes: MaxBytes,
}

#[skip_serializing_none]
#[derive(Default, Serialize, JsonSchema)]
pub struct Matches {
    /// Newest first in each pane
    pub matches: Vec<Match>,
    /// There are more matches
    pub truncated: bool,
    /// Panes that were not searched
    pub skipped: Vec<Shortfall>,
    /// Panes searched only in part
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub partial: Vec<Shortfall>,
    /// What did not answer
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// The pane, if one was named
    pub session_id: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Match {
    /// The pane's id
    pub session_id: String,
    /// The pane's name
    pub name: String,
    /// The line that matched
    pub line: String,
    /// The lines above it
    pub before: Vec<String>,
    /// The lines below it
    pub after: Vec<String>,
    /// For get_scrollback's around
    pub at: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Shortfall {
    /// The pane's id
    pub session_id: String,
    /// Why
    pub reason: String,
}

struct Search {
    pattern: Regex,
    lines: usize,
    context: usize,
    max_matches: usize,
    /// The bytes that are left of the budget.
    room: usize,
    /// The caller has named the pane, and so may count on its history.
    is_of_one_pane: bool,
    found: Matches,
}

impl Observer {
    pub async fn search(self, request: SearchRequest) -> Result<Matches> {
        let syntax = Syntax { literal: request.literal, ignore_case: request.ignore_case };
        let pattern = pattern("pattern", Some(&request.pattern), syntax)?;
        let mut search = Search {
            pattern: pattern.ok_or_else(|| Error::argument("pattern", "is required."))?,
            lines: clamped(request.n_lines, MOST_LINES, 10 * MOST_LINES),
            context: clamped(request.context, 0, 50),
            max_matches: clamped(request.max_matches, 50, 1000),
            room: request.max_bytes.get(),
            is_of_one_pane: request.session_id.is_some(),
            found: Matches::default(),
        };
        let lines = search.lines + BOOKMARK_LINES;
        if request.session_id.is_some() {
            let pane = self.pane(&SessionId(request.session_id)).await?;
            search.scan(pane.id(), &pane.info().await?.name, &last_lines(&pane, lines, usize::MAX).await?);
            return Ok(Matches { session_id: Some(pane.id().into()), ..search.found });
        }

        let listing = self.gate().list(Depth::Jobs).await?;
        let others =
            Vec::from_iter(listing.panes.iter().filter(|listed| !listed.shows_caller && !listed.shows_another));
        let deadline = SearchDeadline { at: Instant::now() + SEARCH_TIME_LIMIT, stalled: Mutex::default() };
        let reads = Vec::from_iter(others.iter().map(|listed| deadline.read(&listed.handle, lines)));
        let mut reads = stream::iter(reads).buffered(PANES_AT_ONCE).zip(stream::iter(&others));
        let mut searched = Vec::new();
        while !search.found.truncated
            && let Some((snapshot, listed)) = reads.next().await
        {
            let id = listed.pane.id.as_str();
            match snapshot {
                Ok(snapshot) => {
                    search.scan(id, &listed.pane.name, &snapshot);
                    searched.push(id);
                }
                Err(error) if error.is_missing_pane() => {}
                Err(error) => search.found.skipped.push(Shortfall { session_id: id.into(), reason: error.to_string() }),
            }
        }
        self.audit_panes(searched);
        let warnings = [listing.warnings.clone(), self.gate().process_warnings().await].concat();
        Ok(Matches { warnings, ..search.found })
    }
}

/// Refuses further reads once the search is out of time, or their terminal has timed out.
struct SearchDeadline {
    at: Instant,
    /// The terminals that have timed out, so that none is waited for again, pane after pane.
    stalled: Mutex<Vec<(String, Error)>>,
}

impl SearchDeadline {
    async fn read(&self, pane: &Handle<'_>, lines: usize) -> Result<Snapshot> {
        let terminal = pane.terminal_name();
        if let Some((_, error)) = locked(&self.stalled).iter().find(|(name, _)| *name == terminal) {
            return Err(error.clone());
        }
        if Instant::now() > self.at {
            return Err(Error::TimedOut { what: "The search".into(), remedy: "Search this pane by its session_id." });
        }
        last_lines(pane, lines, usize::MAX).await.inspect_err(|error| {
            if matches!(error, Error::TimedOut { .. }) {
                locked(&self.stalled).push((terminal, error.clone()));
            }
        })
    }
}

impl Search {
    fn scan(&mut self, id: &str, name: &str, snapshot: &Snapshot) {
        let view = snapshot.view(0..snapshot.len_without_blank_tail());
        let (lines, end) = (Vec::from_iter(view.iter()), view.lines.len());
        let first = end.saturating_sub(self.lines);
        self.found
            .partial
            .extend(self.unsearched(snapshot, first).map(|reason| Shortfall { session_id: id.into(), reason }));
        for index in (first..end).rev().filter(|index| self.pattern.is_match(lines[*index])) {
            let mut before = &lines[index.saturating_sub(self.context)..index];
            let mut after = &lines[index + 1..end.min(index + 1 + self.context)];
            let at = place_of(id, snapshot, index);
            let text_bytes = lines[index].len() + before.iter().chain(after).map(|line| line.len() + 1).sum::<usize>();
            let bytes = text_bytes + id.len() + name.len() + at.len() + MATCH_OVERHEAD;
            let Matches { matches, truncated, .. } = &mut self.found;
            // The first match is measured by its lines alone, so that a small budget still gives it whole.
            let needed = if matches.is_empty() { text_bytes } else { bytes };
            *truncated = needed > self.room || matches.len() == self.max_matches;
            if *truncated && (!matches.is_empty() || self.max_matches == 0) {
                return;
            }
            // A first match that is over the budget comes all the same, cut and without its context.
            if *truncated {
                (before, after) = (&[], &[]);
            }
            let owned = |lines: &[&str]| lines.iter().map(|line| (*line).to_owned()).collect();
            matches.push(Match {
                session_id: id.into(),
                name: name.into(),
                line: budget::cut(lines[index], self.room).into(),
                before: owned(before),
                after: owned(after),
                at,
            });
            if *truncated {
                return;
            }
            self.room = self.room.saturating_sub(bytes);
        }
    }

    /// What the pane has printed that a search from line `first` on does not see.
    fn unsearched(&self, snapshot: &Snapshot, first: usize) -> Option<String> {
        let older = match first > 0 || !snapshot.reaches_top {
            true => Some(format!("Only the last {} lines were searched. Raise n_lines for older ones.", self.lines)),
            false => has_lost_its_top(snapshot).then(|| "The history is full, so older lines are gone.".into()),
        };
        let full_screen = (self.is_of_one_pane && snapshot.frame.alternate_screen).then(|| {
            "A full-screen program is showing. It keeps no history, and covers the lines that were on the screen."
                .into()
        });
        older.into_iter().chain(full_screen).reduce(|older, full_screen: String| format!("{older} {full_screen}"))
    }
}
