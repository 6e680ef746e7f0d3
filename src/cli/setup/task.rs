//! One item of the plan: some edits to one file, for one purpose.

use std::path::PathBuf;

use super::edit::{self, Edit, Edited};
use super::files::{self, Revision};
use super::journal::Journal;

/// What the person can leave out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Part {
    ClaudeCode,
    ClaudeDesktop,
    Codex,
    Gemini,
    Cursor,
    Vscode,
    Opencode,
    Copilot,
    Antigravity,
    /// The shell hook
    Hook,
    /// Allowing the tools that only read
    Readers,
    /// The hooks that tell an agent of its project's watchers
    Feedback,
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

impl Task {
    /// Whether there is anything to change. An error says why it cannot be done.
    pub fn is_needed(&self) -> Result<bool, String> {
        Ok(self.rehearse()?.0.is_some())
    }

    /// Reads the file anew, and starts again if a running client rewrites it before we do.
    pub fn perform(&self, journal: &mut Journal) -> Result<(), String> {
        files::retry(|| {
            let (Some((contents, changes)), revision) = self.rehearse()? else { return Ok(Some(())) };
            let note = |journal: &mut Journal| journal.changes.entry(self.file.clone()).or_default().extend(changes);
            Ok(journal.write_ahead(note, &self.file, &contents, files::PRIVATE, Some(revision))?.then_some(()))
        })
    }

    fn rehearse(&self) -> Result<(Option<Edited>, Revision), String> {
        let edits = self.edits.as_ref()?;
        let (rehearsal, revision) = files::read_whole(&self.file, |contents| edit::apply(edits, contents))?;
        if rehearsal.is_some() {
            files::check_writable(&self.file)?;
        }
        Ok((rehearsal, revision))
    }
}
