//! The part of the plan that changes the privacy settings. They are not in the journal, and `--undo` leaves them.

use serde_json::json;

use super::clients::Client;
use super::dialogue::Dialogue;
use super::edit::{self, Edit};
use super::flags::{Flag, privacy_of};
use super::settings::{Format, key_of};
use super::{files, migration};
use crate::cli::privacy::{Privacy, VERSION};

const NEW_FILE: &str = "\
# What `mcp-server-iterm2 setup` was told to restrict. It holds for every command and every client.
# `only` is a list of lists: a pane must match a selector of each.
";

pub struct Restrictions {
    /// What the file holds, if there is one.
    stored: Option<Privacy>,
    /// What is in force before this run, stored or carried over.
    before: Privacy,
    given: Privacy,
    pub after: Privacy,
}

impl Restrictions {
    pub fn plan(dialogue: &Dialogue, clients: &[Client], given: &[Flag], forgotten: &[String]) -> Result<Self, String> {
        let entries = clients.iter().flat_map(Client::entries_for_every_project);
        let in_entries = Vec::from_iter(entries.map(|(_, entry)| entry.flags()));
        let stored = Privacy::load()?;
        let before = stored.clone().unwrap_or_else(|| {
            migration::carry_over(in_entries.iter().cloned().chain(migration::recorded_flags(dialogue.places)))
        });
        let mut after = before.clone();
        for word in forgotten {
            let mut without = before.clone();
            without.forget(word);
            if without == before && !in_entries.iter().flatten().any(|flag| flag.is_meant_by(word)) {
                let held = Some(before.describe().join(", ")).filter(|held| !held.is_empty());
                let held = held.as_deref().unwrap_or("nothing");
                return Err(format!("--forget {word} matches no setting. The privacy settings hold {held}."));
            }
            after.forget(word);
        }
        let given = privacy_of(given);
        after.add(&given);
        crate::cli::check_privacy(&after)?;
        Ok(Self { stored, before, given, after })
    }

    pub fn is_needed(&self) -> bool {
        self.stored.is_none() && self.before != Privacy::default() || self.after != self.before
    }

    pub fn show(&self, dialogue: &Dialogue) {
        let (before, after) = (self.before.describe(), self.after.describe());
        let verb = |line: &String| match (before.contains(line), &self.stored) {
            (false, _) => "add",
            (true, None) => "carry over",
            (true, Some(_)) => "keep",
        };
        let mut lines = Vec::from_iter(after.iter().map(|line| format!("{} {line}", verb(line))));
        lines.extend(before.iter().filter(|line| !after.contains(line)).map(|line| format!("take away {line}")));
        if !self.given.only.is_empty() && self.after.only != self.given.only {
            lines.push("A pane must match each line of --only. To replace the earlier ones, add --forget only.".into());
        }
        if !lines.is_empty() {
            let file = dialogue.places.show(&Privacy::path().unwrap_or_default());
            dialogue.item(&format!("Privacy, for every client and command: {file}"), &lines);
        }
    }

    /// The caller holds the lock that keeps other runs of `setup` out.
    pub fn store(&self) -> Result<(), String> {
        if Privacy::load()? != self.stored {
            return Err("The privacy settings have changed since the plan was made. Run this again.".into());
        }
        if !self.is_needed() {
            return Ok(());
        }
        let (path, Privacy { hide, only, read_only }) = (Privacy::path().unwrap_or_default(), &self.after);
        let values = [("hide", json!(hide)), ("only", json!(only)), ("read_only", json!(read_only))];
        let edits = values.map(|(name, value)| Edit::Set { format: Format::Toml, key: key_of(&[name]), value });
        let written = files::read(&path).and_then(|contents| {
            let contents = contents.unwrap_or_else(|| format!("{NEW_FILE}version = {VERSION}\n").into_bytes());
            let edited = edit::apply(&edits, Some(&contents))?.map_or(contents, |(edited, _)| edited);
            files::write(&path, &edited, files::PRIVATE, None)
        });
        written.map(drop).map_err(|problem| format!("The privacy settings go in {}, but {problem}.", path.display()))
    }
}
