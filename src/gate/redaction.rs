//! Applying the secret rules to snapshots, panes and results.

use std::borrow::Cow;

use serde_json::Value;

use crate::model::Pane;
use crate::secrets::{self, MARKER_PREFIX};
use crate::text::Snapshot;

/// No private key has more lines than this, so reading further than this cannot change what is redacted.
const KEY_LINES: usize = 256;

#[derive(Clone, Copy)]
pub struct Redaction {
    pub enabled: bool,
}

impl Redaction {
    /// Masks secrets, and drops the lines at either end that the snapshot cannot vouch for: a line that
    /// may continue outside it, and what may be part of a key whose header or footer does.
    pub fn whole_lines(self, snapshot: &mut Snapshot) {
        let unsure = |lines: &mut dyn Iterator<Item = &str>| {
            lines.take(KEY_LINES).take_while(|line| self.enabled && secrets::may_be_key_body(line)).count()
        };
        let count = snapshot.len();
        let above = if snapshot.reaches_top { 0 } else { 1 + unsure(&mut snapshot.lines(0..count).skip(1)) };
        let below = if snapshot.reaches_end() { 0 } else { 1 + unsure(&mut snapshot.lines(0..count).rev().skip(1)) };
        self.mask(snapshot);
        snapshot.keep(above..count.saturating_sub(below));
    }

    pub fn mask(self, snapshot: &mut Snapshot) {
        if self.enabled {
            let mask =
                |secret: secrets::Secret| (secret.line, secret.range, format!("{MARKER_PREFIX}{}]", secret.kind));
            snapshot.mask(|text| secrets::find(text).into_iter().map(mask));
        }
    }

    pub fn clean(self, text: &mut String) {
        // Tag characters can carry words that a model reads and a person cannot see. All start with this byte.
        if memchr::memchr(0xF3, text.as_bytes()).is_some() {
            text.retain(|character| !('\u{E0000}'..='\u{E007F}').contains(&character));
        }
        if self.enabled
            && let Cow::Owned(redacted) = secrets::redact(text)
        {
            *text = redacted;
        }
    }

    pub fn clean_pane(self, pane: &mut Pane) {
        let Pane { name, job, working_directory, profile_name, badge, agent_status, .. } = pane;
        let facts = [job, working_directory, profile_name, badge, agent_status];
        facts.into_iter().flatten().chain([name]).for_each(|text| self.clean(text));
    }

    /// Gives the number of masks in `value`.
    pub fn clean_json(self, value: &mut Value) -> usize {
        match value {
            Value::String(text) => {
                self.clean(text);
                if self.enabled { memchr::memmem::find_iter(text.as_bytes(), MARKER_PREFIX).count() } else { 0 }
            }
            Value::Array(items) => items.iter_mut().map(|item| self.clean_json(item)).sum(),
            Value::Object(entries) => {
                // A cursor is random characters, which can happen to look like a token.
                let is_cursor = |key: &str| matches!(key, "cursor" | "earlier");
                entries.iter_mut().filter(|(key, _)| !is_cursor(key)).map(|(_, item)| self.clean_json(item)).sum()
            }
            _ => 0,
        }
    }
}
