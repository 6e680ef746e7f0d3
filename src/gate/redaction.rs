//! Applying the secret rules to snapshots, panes and results.

use std::borrow::Cow;
use std::sync::LazyLock;

use memchr::memmem::Finder;
use regex::Regex;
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
    /// may continue outside it, what may be part of a key whose header or footer does, and what a command or a name
    /// above the capture could show to be a secret.
    pub fn whole_lines(self, capture: Capture) -> Snapshot {
        let mut snapshot = Snapshot::new(capture);
        let count = snapshot.len();
        let is_unsure = |line: usize, edge: usize| {
            self.enabled && (snapshot.reaches_right_edge(edge) || secrets::may_be_key_body(snapshot.line(line)))
        };
        let downwards = (1..count).take(KEY_LINES).take_while(|&line| is_unsure(line, line - 1));
        let upwards = (0..count).rev().skip(1).take(KEY_LINES).take_while(|&line| is_unsure(line, line));
        let lacking_context =
            || if self.enabled { secrets::lines_lacking_context(snapshot.lines(0..count)) } else { 0 };
        let above = if snapshot.reaches_top { 0 } else { lacking_context().max(1 + downwards.count()) };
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

    /// Redacts a value as if it were written after its name, and each part of it as if after its key.
    pub fn clean_named(self, name: &str, value: &mut Value) {
        let text = match value {
            Value::String(text) => text,
            Value::Array(items) => return items.iter_mut().for_each(|item| self.clean_named(name, item)),
            Value::Object(entries) => return entries.iter_mut().for_each(|(key, item)| self.clean_named(key, item)),
            _ => return,
        };
        let assignment = format!("{}=", name.rsplit('.').next().unwrap_or(name));
        let mut both = format!("{assignment}{text}");
        self.clean(&mut both);
        *text = both.strip_prefix(&assignment).unwrap_or(&both).into();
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
        // `ps` drops the quotes around an argument, so a flag's secret may go on up to the next flag.
        static REST_OF_SECRET: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"( -\S+ ?\[REDACTED:\w+\])(?: +[^-\s]\S*)+").expect("it is a valid pattern"));
        texts_of(pane).for_each(|(text, _)| self.clean(text));
        let command = pane.foreground.as_mut().and_then(|job| job.command.as_mut());
        if let Some(command) = command.filter(|command| self.masks_in(command) > 0) {
            *command = REST_OF_SECRET.replace_all(command, "$1").into_owned();
        }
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

    /// Redacts a result, and gives the number of masks in it.
    pub fn clean_json(self, result: &mut Value) -> usize {
        self.clean_except(result, &["cursor", "earlier"])
    }

    /// Leaves alone the strings under `own_keys`. They are our cursors, whose random characters can look like a token.
    fn clean_except(self, value: &mut Value, own_keys: &[&str]) -> usize {
        match value {
            Value::String(text) => {
                self.clean(text);
                self.masks_in(text)
            }
            Value::Array(items) => items.iter_mut().map(|item| self.clean_except(item, own_keys)).sum(),
            Value::Object(entries) => {
                let clean = |(key, item): (&String, &mut Value)| match key.as_str() {
                    key if item.is_string() && own_keys.contains(&key) => 0,
                    "problems" | "matches" => self.clean_except(item, &["at"]),
                    _ => self.clean_except(item, &[]),
                };
                entries.iter_mut().map(clean).sum()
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
    let mut names = vec![&mut pane.name, &mut pane.title];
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

/// Secrets in the text that results from joining each line that reaches the right edge to the next.
fn across_edges(snapshot: &Snapshot) -> Vec<Secret> {
    if !(1..snapshot.len()).any(|line| snapshot.reaches_right_edge(line - 1)) {
        return Vec::new();
    }
    // For each joined line, the first of the snapshot's lines in it.
    let (mut joined, mut firsts) = (String::new(), vec![0]);
    for line in 0..snapshot.len() {
        joined.push_str(snapshot.line(line));
        if !snapshot.reaches_right_edge(line) {
            joined.push('\n');
            firsts.push(line + 1);
        }
    }
    let (mut found, joined_lines) = (Vec::new(), Vec::from_iter(joined.split('\n')));
    for secrets in secrets::find(&joined).chunk_by(|a, b| a.line == b.line) {
        let (text, mut line, mut line_start) = (joined_lines[secrets[0].line], firsts[secrets[0].line], 0);
        for &Secret { ref range, kind, .. } in secrets {
            // Only its first word, so that a header in a drawn box does not take the rest of the box with it.
            let end = text[range.clone()].find(' ').map_or(range.end, |space| range.start + space);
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
    found
}
