//! Searching the history of one pane or all.

use std::time::Duration;

use futures_util::{StreamExt, stream};
use regex::Regex;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::reading::{MOST_LINES, last_lines};
use super::{MAX_BYTES, PANE, TRUNCATED, untrusted, with};
use crate::error::{Error, Result};
use crate::gate::Handle;
use crate::model::Depth;
use crate::text::{Snapshot, budget};
use crate::toolbox::args::require;
use crate::toolbox::schema::Type::{Boolean, Integer, List, Object, Text};
use crate::toolbox::schema::{Field, key, optional, required};
use crate::toolbox::{Access, Call, Tool};

/// Memory is bounded by this many panes' text, however many there are.
const PANES_AT_ONCE: usize = 2;
/// Panes that are not reached by then are skipped, so that the client does not give up first.
const TIME_LIMIT: Duration = Duration::from_secs(40);

const MATCH: &[Field] =
    &[PANE, key("name", Text), key("line", Text), key("before", List(&Text)), key("after", List(&Text))];
const FIELDS: (&[Field], &[Field]) = (
    &[
        required("pattern", Text, "Regex, tried on each line"),
        optional("literal", Boolean, "Take pattern as plain text"),
        optional("ignore_case", Boolean, "Default false"),
        optional("session_id", Text, "Pane id or selector; by default every pane but me"),
        optional("n_lines", Integer, "Lines searched in each pane; default 5000, at most 50000"),
        optional("context", Integer, "Lines before and after each match; default 0, at most 50"),
        optional("max_matches", Integer, "Default 50, at most 1000"),
        MAX_BYTES,
    ],
    &[
        key("matches", List(&Object(MATCH))),
        TRUNCATED,
        key("skipped", List(&Object(&[PANE, key("reason", Text)]))),
        key("warnings", List(&Text)),
        PANE,
    ],
);

pub fn tool() -> Tool {
    let description =
        "Search the history of every pane, newest match first in each. Use it to find where some text appeared.";
    Tool::new("search_sessions", Access::Read, untrusted(description), FIELDS, search_sessions).lasting(TIME_LIMIT)
}

struct Search {
    pattern: Regex,
    lines: usize,
    context: usize,
    max_matches: usize,
    room: usize,
    matches: Vec<Value>,
    truncated: bool,
}

async fn search_sessions(call: Call) -> Result<Value> {
    let args = &call.args;
    let mut search = Search {
        pattern: require("pattern", args.pattern("pattern", args.flag("literal")?, args.flag("ignore_case")?)?)?,
        lines: args.clamped("n_lines", MOST_LINES, 0..=10 * MOST_LINES)?,
        context: args.clamped("context", 0, 0..=50)?,
        max_matches: args.clamped("max_matches", 50, 0..=1000)?,
        room: args.max_bytes()?,
        matches: Vec::new(),
        truncated: false,
    };
    let (lines, mut skipped) = (search.lines, Vec::new());
    let (only, warnings) = if args.word("session_id")?.is_some() {
        let pane = call.pane().await?;
        search.scan(pane.id(), &pane.info().await?.name, &last_lines(&pane, lines, usize::MAX).await?);
        (Some(pane.id().to_owned()), Vec::new())
    } else {
        let listing = call.gate().list(Depth::Facts).await?;
        let others: Vec<_> = listing.panes.iter().filter(|listed| !listed.shows_caller).collect();
        let patience = Patience { deadline: Instant::now() + TIME_LIMIT, stalled: Default::default() };
        let reads: Vec<_> = others.iter().map(|listed| patience.read(&listed.handle, lines)).collect();
        let mut reads = stream::iter(reads).buffered(PANES_AT_ONCE).zip(stream::iter(&others));
        while !search.truncated
            && let Some((snapshot, listed)) = reads.next().await
        {
            match snapshot {
                Ok(snapshot) => search.scan(&listed.pane.id, &listed.pane.name, &snapshot),
                Err(error) if error.is_missing_pane() => {}
                Err(error) => skipped.push(json!({"session_id": listed.pane.id, "reason": error.to_string()})),
            }
        }
        (None, listing.warnings.clone())
    };
    let result = json!({"matches": search.matches, "truncated": search.truncated, "skipped": skipped});
    Ok(with(with(result, "warnings", Some(warnings).filter(|warnings| !warnings.is_empty())), "session_id", only))
}

struct Patience {
    deadline: Instant,
    /// A terminal that has timed out once is not waited for again, pane after pane.
    stalled: std::sync::Mutex<Vec<(String, Error)>>,
}

impl Patience {
    async fn read(&self, pane: &Handle<'_>, lines: usize) -> Result<Snapshot> {
        let terminal = pane.terminal_name();
        if let Some((_, error)) = crate::locked(&self.stalled).iter().find(|(name, _)| *name == terminal) {
            return Err(error.clone());
        }
        if Instant::now() > self.deadline {
            return Err(Error::TimedOut { what: "The search".into(), remedy: "Search this pane by its session_id." });
        }
        last_lines(pane, lines, usize::MAX).await.inspect_err(|error| {
            if matches!(error, Error::TimedOut { .. }) {
                crate::locked(&self.stalled).push((terminal, error.clone()));
            }
        })
    }
}

impl Search {
    fn scan(&mut self, id: &str, name: &str, snapshot: &Snapshot) {
        let view = snapshot.view(0..snapshot.len_without_blank_tail());
        let (lines, end) = (Vec::from_iter(view.iter()), view.lines.len());
        for index in (end.saturating_sub(self.lines)..end).rev() {
            let line = lines[index];
            if !self.pattern.is_match(line) {
                continue;
            }
            let mut before = &lines[index.saturating_sub(self.context)..index];
            let mut after = &lines[index + 1..end.min(index + 1 + self.context)];
            let bytes = line.len() + before.iter().chain(after).map(|line| line.len() + 1).sum::<usize>();
            self.truncated = bytes > self.room || self.matches.len() == self.max_matches;
            if self.truncated && (!self.matches.is_empty() || self.max_matches == 0) {
                return;
            }
            // A first match that is over the budget comes all the same, cut and without its context.
            if self.truncated {
                (before, after) = (&[], &[]);
            }
            let line = budget::cut(line, self.room);
            self.matches.push(json!({"session_id": id, "name": name, "line": line, "before": before, "after": after}));
            if self.truncated {
                return;
            }
            self.room -= bytes;
        }
    }
}
