//! One item of the plan: some edits to one file, for one purpose.

use std::path::PathBuf;

use super::edit::{Change, Edit};
use super::files;
use super::journal::Journal;

/// What the person can leave out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Part {
    ClaudeCode,
    ClaudeDesktop,
    Codex,
    Gemini,
    /// The shell hook
    Hook,
    /// Allowing the tools that only read
    Readers,
    /// Raising tmux's history limit
    History,
}

pub struct Task {
    pub part: Part,
    /// The program whose file it is.
    pub owner: &'static str,
    pub file: PathBuf,
    /// What it does, a line each.
    pub description: Vec<String>,
    /// An error says why the file must be left alone.
    pub edits: Result<Vec<Edit>, String>,
}

/// A file as it would be, and the changes that would make it so.
type Rehearsal = (Vec<u8>, Vec<Change>);

impl Task {
    /// Whether there is anything to change. An error says why it cannot be done.
    pub fn is_needed(&self) -> Result<bool, String> {
        Ok(self.rehearse()?.is_some())
    }

    /// Reads the file anew, since a running client may have rewritten it while the person read the plan.
    pub fn perform(&self, journal: &mut Journal) -> Result<(), String> {
        let Some((contents, changes)) = self.rehearse()? else { return Ok(()) };
        let note = |journal: &mut Journal| journal.changes.entry(self.file.clone()).or_default().extend(changes);
        journal.write_ahead(note, &self.file, &contents, files::PRIVATE)
    }

    fn rehearse(&self) -> Result<Option<Rehearsal>, String> {
        let (mut contents, mut changes) = (files::read(&self.file)?, Vec::new());
        for edit in self.edits.as_ref()? {
            if let Some((edited, change)) = edit.apply(contents.as_deref())? {
                contents = Some(edited);
                changes.push(change);
            }
        }
        if changes.is_empty() {
            return Ok(None);
        }
        files::check_writable(&self.file)?;
        Ok(contents.map(|contents| (contents, changes)))
    }
}
