//! Applying the secret rules to snapshots, panes and results.

use std::borrow::Cow;
use std::sync::LazyLock;

use memchr::memmem::Finder;
use serde_json::Value;

use crate::analysis::secrets::{self, MARKER_PREFIX, Secret};
use crate::model::{Job, Marks, Pane, Place};
use crate::text::{Capture, Snapshot, budget, is_tag};

/// No private key has more lines than this, so reading further than this cannot change what is redacted.
const KEY_LINES: usize = 256;
/// The most characters of a title, a name or a badge.
const NAME_CHARACTERS: usize = 256;
/// The most characters of a command line or a directory.
const LINE_CHARACTERS: usize = 1024;

#[derive(Clone, Copy)]
pub struct Redaction {
    pub enabled: bool,
}

impl Redaction {
    /// The lines with secrets masked, but for those at either end that the capture cannot vouch for: a line that
    /// may continue outside it, and what may be part of a key whose header or footer does.
    pub fn whole_lines(self, capture: Capture) -> Snapshot {
        let mut snapshot = Snapshot::new(capture);
        let count = snapshot.len();
        let is_unsure = |line: usize, edge: usize| {
            self.enabled && (snapshot.reaches_right_edge(edge) || secrets::may_be_key_body(snapshot.line(line)))
        };
        let downwards = (1..count).take(KEY_LINES).take_while(|&line| is_unsure(line, line - 1));
        let upwards = (0..count).rev().skip(1).take(KEY_LINES).take_while(|&line| is_unsure(line, line));
        let above = if snapshot.reaches_top { 0 } else { 1 + downwards.count() };
        let below = if snapshot.reaches_end() { 0 } else { 1 + upwards.count() };
        self.mask(&mut snapshot);
        snapshot.keep(above..count.saturating_sub(below));
        snapshot
    }

    /// The lines with secrets masked, even those that may be only part of one.
    pub fn all_lines(self, capture: Capture) -> Snapshot {
        let mut snapshot = Snapshot::new(capture);
        self.mask(&mut snapshot);
        snapshot
    }

    fn mask(self, snapshot: &mut Snapshot) {
        if !self.enabled {
            return;
        }
        let mut found = secrets::find(snapshot.text());
        found.extend(across_edges(snapshot));
        found.sort_by_key(|secret| (secret.line, secret.range.start));
        found.dedup_by(|next, kept| {
            let overlaps = next.line == kept.line && next.range.start < kept.range.end;
            if overlaps {
                kept.range.end = kept.range.end.max(next.range.end);
            }
            overlaps
        });
        let mask = |secret: Secret| (secret.line, secret.range, format!("{MARKER_PREFIX}{}]", secret.kind));
        snapshot.mask(found.into_iter().map(mask).collect());
    }

    /// Redacts a value as if it were written after its name.
    pub fn clean_named(self, name: &str, value: &mut Value) {
        let Value::String(text) = value else { return };
        let assignment = format!("{}=", name.rsplit('.').next().unwrap_or(name));
        let mut both = format!("{assignment}{text}");
        self.clean(&mut both);
        if let Some(cleaned) = both.strip_prefix(&assignment) {
            *text = cleaned.into();
        }
    }

    pub fn clean(self, text: &mut String) {
        // Every tag character starts with this byte.
        if memchr::memchr(0xF3, text.as_bytes()).is_some() {
            text.retain(|character| !is_tag(character));
        }
        if self.enabled
            && let Cow::Owned(redacted) = secrets::redact(text)
        {
            *text = redacted;
        }
    }

    pub fn clean_pane(self, pane: &mut Pane) {
        texts_of(pane).for_each(|(text, _)| self.clean(text));
    }

    pub fn clean_marks(self, marks: &mut Marks) {
        for command in &mut marks.commands {
            let texts = [&mut command.text, &mut command.echo, &mut command.working_directory];
            texts.into_iter().flatten().for_each(|text| self.clean(text));
        }
    }

    pub fn masks_in(self, text: &str) -> usize {
        static MARKER: LazyLock<Finder> = LazyLock::new(|| Finder::new(MARKER_PREFIX));
        if self.enabled { MARKER.find_iter(text.as_bytes()).count() } else { 0 }
    }

    /// Gives the number of masks in `value`.
    pub fn clean_json(self, value: &mut Value) -> usize {
        match value {
            Value::String(text) => {
                self.clean(text);
                self.masks_in(text)
            }
            Value::Array(items) => items.iter_mut().map(|item| self.clean_json(item)).sum(),
            Value::Object(entries) => {
                // Cursors and places are ours. They are random characters, which can happen to look like a token.
                let is_ours = |key: &str| matches!(key, "cursor" | "earlier" | "at");
                entries.iter_mut().filter(|(key, _)| !is_ours(key)).map(|(_, item)| self.clean_json(item)).sum()
            }
            _ => 0,
        }
    }
}

/// Cuts the texts of a pane, which programs can make as long as they like. They must have been redacted.
pub fn cut_to_size(mut pane: Pane) -> Pane {
    for (text, limit) in texts_of(&mut pane).filter(|(text, limit)| text.chars().count() > *limit) {
        *text = budget::cut(text, limit).into_owned();
    }
    pane
}

/// Each text of a pane that a person or a program chose, and the most characters that a result may give it.
fn texts_of(pane: &mut Pane) -> impl Iterator<Item = (&mut String, usize)> {
    let mut names = vec![&mut pane.name];
    let mut lines = Vec::from_iter(&mut pane.working_directory);
    let facts = [&mut pane.job, &mut pane.profile_name, &mut pane.badge, &mut pane.agent_status];
    names.extend(facts.into_iter().flatten().chain(&mut pane.addresses));
    if let Some(Place { window_name, tab_name, position, .. }) = &mut pane.place {
        names.extend([window_name, tab_name].into_iter().flatten().chain([position]));
    }
    lines.extend(pane.other_directories.iter_mut().chain(&mut pane.job_aliases));
    if let Some(Job { command, names: processes, .. }) = &mut pane.foreground {
        lines.extend(command);
        names.extend(processes);
    }
    names.into_iter().map(|name| (name, NAME_CHARACTERS)).chain(lines.into_iter().map(|line| (line, LINE_CHARACTERS)))
}

/// Secrets in the lines that result from joining each that reaches the right edge to the next.
fn across_edges(snapshot: &Snapshot) -> Vec<Secret> {
    let (mut found, mut first) = (Vec::new(), 0);
    while first < snapshot.len() {
        let last =
            (first..snapshot.len() - 1).find(|&line| !snapshot.reaches_right_edge(line)).unwrap_or(snapshot.len() - 1);
        if last > first {
            let joined: String = snapshot.lines(first..last + 1).collect();
            let (mut line, mut line_start) = (first, 0);
            for Secret { range, kind, .. } in secrets::find(&joined) {
                // Only its first word, so that a header in a drawn box does not take the rest of the box with it.
                let end = joined[range.clone()].find(' ').map_or(range.end, |space| range.start + space);
                let mut start = range.start;
                while start < end {
                    let line_end = line_start + snapshot.line(line).len();
                    if start < line_end {
                        found.push(Secret { line, range: start - line_start..end.min(line_end) - line_start, kind });
                        start = end.min(line_end);
                    } else {
                        (line, line_start) = (line + 1, line_end);
                    }
                }
            }
        }
        first = last + 1;
    }
    found
}
